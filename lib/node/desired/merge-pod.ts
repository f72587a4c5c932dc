import type { V1Pod } from '@kubernetes/client-node';
import {
  type Difference,
  type Merged,
  type MergeOptions,
  mapVersions,
  mergeFields,
  type Outcome,
  type Standing,
  usualOutcome,
  type Versions,
} from './difference.js';
import { type Field, type Fields, keyOf, meanTheSame } from './fields.js';
import { type MountedVolume, namesProbePort, podFields, podOf } from './pod-fields.js';

/** etcd's first members are a matter of history, and the number of tries comes from a timeout that is not stored. */
const OWN_FIELDS = ['--initial-cluster', '--initial-cluster-state', 'startupProbe.failureThreshold'];

/** The wanted pod with the present one's edits. */
export function mergePod(pods: Versions<V1Pod>, options: MergeOptions = {}): Merged<V1Pod> {
  const versions = mapVersions(pods, podFields);
  const displaced = displacedVolumes(versions, options);
  const { document, differences, keepsAny } = mergeFields(versions, options, (standing) =>
    displaced.includes(standing.name) ? 'replaced' : outcomeOf(standing, options),
  );
  const namesPort = namesProbePort(pods.wanted) && (options.isUpgrade === true || namesProbePort(pods.present));
  if (!keepsAny && namesPort === namesProbePort(pods.wanted)) return { document: pods.wanted, differences };

  const pod = podOf(document, namesPort);
  // A probe that was removed or given another kind of check has no place for the config's address.
  const result = podFields(pod);
  const asDone = (difference: Difference): Difference =>
    difference.name.includes('Probe.') && meanTheSame(result.get(keyOf(difference.path)), difference.present)
      ? { ...difference, outcome: 'kept' }
      : difference;
  return { document: pod, differences: differences.map(asDone) };
}

function outcomeOf(standing: Standing, options: MergeOptions): Outcome {
  const { name, present, isSet } = standing;
  // It is for one start. Left in place, the next restart would throw every other member out.
  if (name === '--force-new-cluster' && present) return standing.isEdit ? 'replaced' : 'outdated';
  if (name === "the image's version" && options.isUpgrade) return 'outdated';
  if (isSet) return usualOutcome(standing, options);
  if (OWN_FIELDS.includes(name) && standing.isEdit) return 'own';
  // Earlier releases of kubeadm probed /healthz, and etcd's /health.
  const isEarlierProbe = name.endsWith('Probe.httpGet.path') && `${present?.value}`.startsWith('/health');
  if (isEarlierProbe && standing.isEdit && standing.wanted) return options.isUpgrade ? 'outdated' : 'own';
  return usualOutcome(standing, options);
}

/** The volumes whose place one of the config's is to take. The kubelet ignores a pod that mounts one path twice. */
function displacedVolumes(versions: Versions<Fields>, options: MergeOptions): string[] {
  const { document } = mergeFields(versions, options, (standing) => outcomeOf(standing, options));
  const volumes = document.filter(({ path }) => path[0] === 'volumes');
  const isWanted = (volume: Field): boolean => meanTheSame(volume, versions.wanted.get(keyOf(volume.path)));
  const taken = volumes.filter(isWanted).flatMap(mountPathsOf);
  return volumes
    .filter((volume) => !isWanted(volume) && mountPathsOf(volume).some((path) => taken.includes(path)))
    .map(({ name }) => name);
}

function mountPathsOf({ value }: Field): string[] {
  const [, ...mounts] = value as MountedVolume;
  return mounts.map(({ mountPath = '' }) => mountPath.replace(/\/+$/, ''));
}
