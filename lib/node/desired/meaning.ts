// How two pods or configs differ in meaning, whichever tool or release wrote them. Values are never named.

import { isDeepStrictEqual } from 'node:util';
import type { V1Container, V1Pod, V1Probe } from '@kubernetes/client-node';
import { tryParseDuration } from '../../base/time/duration.js';
import type { RawDocument } from '../../base/yaml/value.js';
import { isRecord } from '../../base/yaml/value.js';
import { withZeroValues } from '../../model/schema/component-types.js';

/** What differs from node to node by design. */
const OWN_FLAGS = /^--initial-cluster(-state)?$/;
/** In a probe, Kubernetes cannot tell 0 from no value. */
const PROBE = /^(liveness|readiness|startup)Probe\./;

/** The top-level fields that do not mean the same. */
export function differingKeys(first: RawDocument, second: RawDocument): string[] {
  // A component's config means the same with and without the zero values that kubeadm writes.
  const kind = first.kind ?? second.kind;
  const [a, b] = [withZeroValues(first, kind), withZeroValues(second, kind)];
  return [...new Set([...Object.keys(a), ...Object.keys(b)])]
    .filter((key) => !isDeepStrictEqual(meaningOf(a[key], key), meaningOf(b[key], key)))
    .sort();
}

/** A kubelet's config without its socket, which is in this file or in the flags, depending on the release. */
export function kubeletFacts({ containerRuntimeEndpoint, ...fields }: RawDocument): RawDocument {
  return fields;
}

/** A pod's settings, each under the name that a user knows it by. */
export function podFacts({ metadata, spec }: V1Pod): RawDocument {
  const { containers: [first = { name: '' }, ...others] = [], volumes = [], ...podFields } = spec ?? {};
  const { image, command = [], args = [], env = [], volumeMounts = [], ports, ...fields } = first;
  const flags = new Map<string, string[]>();
  for (const word of [...command.slice(1), ...args]) {
    const [name = ''] = word.split('=', 1);
    if (!OWN_FLAGS.test(name)) flags.set(name, [...(flags.get(name) ?? []), word]);
  }
  const variables = env.map((variable) => [`the variable ${variable.name}`, variable]);
  const mounted = volumes.map((volume) => [
    `the volume ${volume.name}`,
    { ...volume, mount: volumeMounts.find(({ name }) => name === volume.name) },
  ]);
  return {
    ...podFields,
    ...fields,
    labels: metadata?.labels,
    annotations: metadata?.annotations,
    securityContext: { pod: spec?.securityContext, container: fields.securityContext },
    livenessProbe: withPortNumber(fields.livenessProbe, first),
    readinessProbe: withPortNumber(fields.readinessProbe, first),
    // Its number of tries comes from a timeout that the cluster does not store.
    startupProbe: { ...withPortNumber(fields.startupProbe, first), failureThreshold: undefined },
    'its image': image,
    'its other containers': others.length > 0 ? others : undefined,
    ...Object.fromEntries([...flags, ...variables, ...mounted]),
  };
}

/** Before 1.34, kubeadm gave a probe's port by number. */
export function withPortNumber(probe: V1Probe | undefined, { ports }: V1Container): V1Probe | undefined {
  const port = ports?.find(({ name }) => name === probe?.httpGet?.port)?.containerPort;
  return port === undefined ? probe : { ...probe, httpGet: { ...probe?.httpGet, port } };
}

/** kubeadm writes out empty texts and sections, which mean the same as no value, and spells durations in full. */
function meaningOf(value: unknown, path: string): unknown {
  if (isRecord(value)) {
    const fields = Object.entries(value)
      .map(([key, field]) => [key, meaningOf(field, `${path}.${key}`)])
      .filter(([, meaning]) => meaning !== undefined);
    return fields.length > 0 ? Object.fromEntries(fields) : undefined;
  }
  // An empty resolvConf gives pods no resolver of the host's.
  if (value === null || (value === '' && path !== 'resolvConf')) return undefined;
  const meaning = typeof value === 'string' ? (tryParseDuration(value) ?? value) : value;
  return meaning === 0 && PROBE.test(path) ? undefined : meaning;
}
