import { compareWithConfig } from '../../node/changes/compare.js';
import { storedKubeletConfig } from '../../node/changes/kubelet.js';
import { type Finding, type StatusContext, warning } from './check.js';

/** Compares the manifests and the kubelet's config with what the cluster's stored config makes of them. It names no value. */
export async function driftStatus(context: StatusContext): Promise<Finding> {
  const shared = await storedKubeletConfig(context);
  const { files } = await compareWithConfig(context, {
    stored: context.config.cluster,
    kubelet: { stored: shared, wanted: shared },
  });
  const hint =
    'If that is not a patch or an edit you mean to keep, `tkadm apply` brings it in line. An upgrade would overwrite it.';
  const problems = files
    .filter(({ differences }) => differences.length > 0)
    .map(({ path, differences }) =>
      warning(`${path} differs from the cluster's config in ${differences.map(({ field }) => field).join(', ')}`, hint),
    );
  return {
    detail: problems.length > 0 ? `${problems.length} of ${files.length} differ` : "as the cluster's config makes them",
    problems,
  };
}
