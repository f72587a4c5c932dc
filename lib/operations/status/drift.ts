import { type ComparedFile, compareManifests } from '../../node/changes/compare.js';
import { comparedKubelet } from '../../node/changes/kubelet.js';
import { type Finding, type StatusContext, type StatusProblem, warning } from './check.js';

const KEPT =
  'tkadm keeps these edits, but an upgrade by kubeadm would not. To make them part of the config, run `tkadm config export > cluster.yaml` and `tkadm apply --config cluster.yaml`.';

/** Compares the manifests and the kubelet's config with what the cluster's stored config makes of them. It names no value. */
export async function driftStatus(context: StatusContext): Promise<Finding> {
  const files = [
    ...(await compareManifests(context, { stored: context.config.cluster })),
    await comparedKubelet(context),
  ];
  const differing = files.filter(({ differences }) => differences.length > 0).length;
  return {
    detail: differing > 0 ? `${differing} of ${files.length} differ` : "as the cluster's config makes them",
    problems: files.flatMap(problemsOf),
  };
}

function problemsOf({ path, differences }: ComparedFile): StatusProblem[] {
  return [false, true].flatMap((isKept) => {
    const names = differences.filter(({ outcome }) => (outcome === 'kept') === isKept).map(({ name }) => name);
    const message = `${path} differs from the cluster's config in ${names.join(', ')}`;
    return names.length > 0 ? [warning(message, isKept ? KEPT : '`tkadm apply` brings it in line.')] : [];
  });
}
