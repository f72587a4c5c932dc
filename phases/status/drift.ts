import { kubeletConfig } from '../../componentconfigs/kubelet.js';
import { controlPlaneComponents } from '../../lib/components/control-plane.js';
import { kubeletDifferences, podDifferences } from '../../lib/components/differences.js';
import { etcdComponent } from '../../lib/components/etcd.js';
import { staticPod } from '../../lib/components/static-pod.js';
import { gatherSurroundings } from '../../lib/components/surroundings.js';
import { readKubeletFile } from '../../lib/kubelet/files.js';
import { KUBELET_CONFIG, manifestPath } from '../../lib/node/paths.js';
import { applyPatches } from '../../lib/patches/apply.js';
import { readPatches } from '../../lib/patches/read.js';
import { type Finding, type StatusContext, warning } from './check.js';

/** Compares the manifests and the kubelet's config with what the cluster's stored config makes of them. It names no value. */
export async function driftStatus(context: StatusContext): Promise<Finding> {
  const { config, host, pods } = context;
  const patches = await readPatches(host, config);
  const components =
    config.node.role === 'worker'
      ? []
      : [
          ...(config.cluster.etcd.local ? [etcdComponent(config)] : []),
          ...(config.node.role === 'etcd'
            ? []
            : controlPlaneComponents(config, await gatherSurroundings(host, config.cluster))),
        ];
  const files = components.flatMap((component) => {
    const present = pods.get(component.name);
    const wanted = applyPatches(component.name, staticPod(component), patches);
    return present ? [{ path: manifestPath(component.name), differences: podDifferences(present, wanted) }] : [];
  });
  const stored = await kubeletConfig.read(context);
  if (stored.status === 'found') {
    const wanted = applyPatches('kubeletconfiguration', stored.config, patches);
    const differences = kubeletDifferences(await readKubeletFile(host), wanted);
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
