import { isDeepStrictEqual } from 'node:util';
import type { V1Pod } from '@kubernetes/client-node';
import { kubeletConfig } from '../../componentconfigs/kubelet.js';
import { controlPlaneComponents } from '../../lib/components/control-plane.js';
import { etcdComponent } from '../../lib/components/etcd.js';
import { staticPod } from '../../lib/components/static-pod.js';
import { gatherSurroundings } from '../../lib/components/surroundings.js';
import type { RawDocument } from '../../lib/config/config.js';
import { readKubeletFile } from '../../lib/kubelet/files.js';
import { KUBELET_CONFIG, manifestPath } from '../../lib/node/paths.js';
import { applyPatches } from '../../lib/patches/apply.js';
import { readPatches } from '../../lib/patches/read.js';
import { tryParseDuration } from '../../lib/time/duration.js';
import { isRecord } from '../../lib/yaml/value.js';
import { type Finding, type StatusContext, warning } from './check.js';

/** What differs from node to node by design. */
const OWN_FLAGS = /^--initial-cluster(-state)?$/;
const OWN_KUBELET_FIELDS = ['containerRuntimeEndpoint', 'resolvConf'];

/** Compares the manifests and the kubelet's config with what the cluster's stored config makes of them. It names no value. */
export async function driftStatus(context: StatusContext): Promise<Finding> {
  const { config, host, pods } = context;
  const patches = await readPatches(host, config);
  const components =
    config.node.role === 'worker'
      ? []
      : [
          ...(config.cluster.etcd.local ? [etcdComponent(config)] : []),
          ...controlPlaneComponents(config, await gatherSurroundings(host, config.cluster)),
        ];
  const files = components.flatMap((component) => {
    const present = pods.get(component.name);
    const wanted = applyPatches(component.name, staticPod(component), patches);
    return present
      ? [{ path: manifestPath(component.name), differences: differingKeys(podFacts(present), podFacts(wanted)) }]
      : [];
  });
  const stored = await kubeletConfig.read(context);
  if (stored.status === 'found') {
    const wanted = applyPatches('kubeletconfiguration', stored.config, patches);
    const differences = differingKeys(await readKubeletFile(host), wanted).filter(
      (field) => !OWN_KUBELET_FIELDS.includes(field),
    );
    files.push({ path: KUBELET_CONFIG, differences });
  }

  const hint =
    'If that is not a patch or an edit you mean to keep, `tkadm apply` brings it in line. An upgrade would overwrite it.';
  const problems = files
    .filter(({ differences }) => differences.length > 0)
    .map(({ path, differences }) =>
      warning(`${path} differs from the cluster's config in ${differences.join(', ')}`, hint),
    );
  return {
    detail: problems.length > 0 ? `${problems.length} of ${files.length} differ` : "as the cluster's config makes them",
    problems,
  };
}

/** What a config decides about a pod, each under the name that a user knows it by. */
function podFacts({ spec }: V1Pod): RawDocument {
  const { image, command = [], args = [], env = [] } = spec?.containers[0] ?? {};
  const flags = new Map<string, string[]>();
  for (const word of [...command.slice(1), ...args]) {
    const [name = ''] = word.split('=', 1);
    if (!OWN_FLAGS.test(name)) flags.set(name, [...(flags.get(name) ?? []), word]);
  }
  const variables = env
    .filter(({ name }) => !/_proxy$/i.test(name))
    .map((variable) => [`the variable ${variable.name}`, variable]);
  const volumes = (spec?.volumes ?? []).map(({ name, hostPath }) => [`the volume ${name}`, hostPath?.path]);
  return Object.fromEntries([['its image', image], ...flags, ...variables, ...volumes]);
}

function differingKeys(a: RawDocument, b: RawDocument): string[] {
  return [...new Set([...Object.keys(a), ...Object.keys(b)])]
    .filter((key) => !isDeepStrictEqual(meaningOf(a[key]), meaningOf(b[key])))
    .sort();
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
