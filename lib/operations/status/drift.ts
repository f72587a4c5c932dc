import { kubeletConfig } from '../../../componentconfigs/kubelet.js';
import { controlPlaneComponents } from '../../model/components/control-plane.js';
import { etcdComponent } from '../../model/components/etcd.js';
import { staticPod } from '../../model/components/static-pod.js';
import { gatherSurroundings } from '../../model/components/surroundings.js';
import { applyPatches } from '../../model/patches/apply.js';
import { KUBELET_CONFIG, manifestPath } from '../../model/paths.js';
import { kubeletDifferences, podDifferences } from '../../node/desired/differences.js';
import { readKubeletFile } from '../../node/kubelet/files.js';
import { readPatches } from '../../ports/files/patches.js';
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
