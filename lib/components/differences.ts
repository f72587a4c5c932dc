// How two pods or configs differ in meaning, whichever tool or release wrote them. Values are never named.

import { isDeepStrictEqual } from 'node:util';
import type { V1Container, V1Pod, V1Probe } from '@kubernetes/client-node';
import type { RawDocument } from '../config/config.js';
import { tryParseDuration } from '../time/duration.js';
import { isRecord } from '../yaml/value.js';

/** What differs from node to node by design. */
const OWN_FLAGS = /^--initial-cluster(-state)?$/;
const OWN_KUBELET_FIELDS = ['containerRuntimeEndpoint', 'resolvConf'];

/** What is not the same in two static pods, each under the name that a user knows it by. */
export function podDifferences(a: V1Pod, b: V1Pod): string[] {
  return differingKeys(podFacts(a), podFacts(b));
}

/** The fields that are not the same in two kubelet configs, apart from those that are each node's own. */
export function kubeletDifferences(a: RawDocument, b: RawDocument): string[] {
  return differingKeys(a, b).filter((field) => !OWN_KUBELET_FIELDS.includes(field));
}

/** The top-level fields that do not mean the same. */
export function differingKeys(a: RawDocument, b: RawDocument): string[] {
  return [...new Set([...Object.keys(a), ...Object.keys(b)])]
    .filter((key) => !isDeepStrictEqual(meaningOf(a[key]), meaningOf(b[key])))
    .sort();
}

function podFacts({ metadata, spec }: V1Pod): RawDocument {
  const { containers: [first = { name: '' }, ...others] = [], volumes = [], ...podFields } = spec ?? {};
  const { image, command = [], args = [], env = [], volumeMounts = [], ports, ...fields } = first;
  const flags = new Map<string, string[]>();
  for (const word of [...command.slice(1), ...args]) {
    const [name = ''] = word.split('=', 1);
    if (!OWN_FLAGS.test(name)) flags.set(name, [...(flags.get(name) ?? []), word]);
  }
  const variables = env
    .filter(({ name }) => !/_proxy$/i.test(name))
    .map((variable) => [`the variable ${variable.name}`, variable]);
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
function withPortNumber(probe: V1Probe | undefined, { ports }: V1Container): V1Probe | undefined {
  const port = ports?.find(({ name }) => name === probe?.httpGet?.port)?.containerPort;
  return port === undefined ? probe : { ...probe, httpGet: { ...probe?.httpGet, port } };
}

/** kubeadm writes out Go's zero values, which mean the same as no value, and spells durations in full. */
function meaningOf(value: unknown): unknown {
  if (typeof value === 'string') return /^(0s?)?$/.test(value) ? undefined : (tryParseDuration(value) ?? value);
  if (!isRecord(value)) return value === null || value === 0 ? undefined : value;
  const fields = Object.entries(value).flatMap(([key, field]) =>
    meaningOf(field) === undefined ? [] : [[key, meaningOf(field)]],
  );
  return fields.length > 0 ? Object.fromEntries(fields) : undefined;
}
