// From the manifests that a control plane has to those that a config wants.

import type { V1Pod } from '@kubernetes/client-node';
import { TkadmError } from '../../base/errors/error.js';
import { etcdVersionIn } from '../../base/versions/etcd.js';
import type { PhaseContext } from '../../engine/phase.js';
import { tagOf } from '../../model/components/images.js';
import { hostPathOfFlag, podFlag } from '../../model/components/pods.js';
import type { ResolvedCluster } from '../../model/config/resolved.js';
import { manifestPath } from '../../model/paths.js';
import type { Step } from '../../model/steps.js';
import { ensureManifest } from '../../ports/files/manifests.js';
import { runChecks } from '../checks/check.js';
import { imagePull } from '../checks/runtime.js';
import { stage } from '../rollout/step.js';
import { refuseStrayManifests } from '../rollout/strays.js';
import { compareWithConfig, warnOfLostEdits } from './compare.js';
import { warnOfOldPatch } from './etcd-minor.js';

type Context = Pick<PhaseContext, 'config' | 'host' | 'report'>;

/** `same` keeps the images that run. In an upgrade, `release` moves etcd to the release's version and `leave` skips it. */
export type EtcdChoice = 'release' | 'same' | 'leave';

export interface ManifestStep extends Step {
  readonly image: string;
}

/**
 * A step for each manifest that does not mean what the config says. It warns of what will be lost, and writes nothing.
 * @param stored the cluster's config before this change
 */
export async function manifestSteps(
  context: Context,
  stored: ResolvedCluster,
  etcd: EtcdChoice,
): Promise<ManifestStep[]> {
  const { host, report } = context;
  const { observed, wanted, files } = await compareWithConfig(context, { stored, isUpgrade: etcd !== 'same' });
  const steps: ManifestStep[] = [];
  for (const { name, pod } of wanted.components) {
    const [present, file] = [observed.manifests.get(name), files.find((other) => other.name === name)];
    if (!present || !file?.differences.length || (name === 'etcd' && etcd === 'leave')) continue;
    refuseUnsafe(name, present, pod);
    if (name === 'etcd') warnOfOldPatch(report, tagOf(present), tagOf(pod));
    warnOfLostEdits(report, file);
    steps.push({
      name,
      image: pod.spec?.containers[0]?.image ?? '',
      files: await stage(host, (staging) => ensureManifest(staging, name, pod)),
      isOneWay: name === 'etcd' && minorOf(pod) !== minorOf(present),
    });
  }
  // The rollout would refuse too, but only after certificates have been renewed.
  await refuseStrayManifests(host, steps);
  return steps;
}

/** Pulls what is missing, so that nothing is stopped for an image that cannot be had. */
export async function pullMissing(
  context: Context & Pick<PhaseContext, 'signal'>,
  steps: readonly ManifestStep[],
): Promise<void> {
  const {
    config: { node },
    host,
    report,
    signal,
  } = context;
  if (steps.length === 0 || node.imagePullPolicy === 'Never') return;
  const check = imagePull(
    host,
    { ...node, imagePullPolicy: 'IfNotPresent' },
    steps.map(({ image }) => image),
  );
  await runChecks([check], report, node.ignorePreflightErrors, signal);
}

function minorOf(pod: V1Pod): number | undefined {
  return etcdVersionIn(tagOf(pod))?.minor;
}

/** Each of these can come about through extraArgs, a patch or an edit by hand. */
function refuseUnsafe(name: string, present: V1Pod, wanted: V1Pod): void {
  const dataFolder = (pod: V1Pod): string | undefined =>
    pod.spec?.volumes?.find((volume) => volume.name === 'etcd-data')?.hostPath?.path;
  const flag =
    (key: string) =>
    (pod: V1Pod): string | undefined =>
      podFlag(pod, key);
  const fixed = {
    etcd: {
      '--data-dir': flag('data-dir'),
      'data folder': dataFolder,
      '--wal-dir': flag('wal-dir'),
      'log folder': (pod: V1Pod): string | undefined => hostPathOfFlag(pod, 'wal-dir'),
    },
    'kube-apiserver': { '--service-cluster-ip-range': flag('service-cluster-ip-range') },
  }[name];
  for (const [what, read] of Object.entries(fixed ?? {})) {
    if (read(present) === read(wanted)) continue;
    const hint = `Make the config and the patches agree with ${manifestPath(name)}.`;
    throw unsafeChange(
      `${name}'s ${what} would go from ${read(present) ?? 'unset'} to ${read(wanted) ?? 'unset'}`,
      hint,
    );
  }
  const leap = name === 'etcd' ? (minorOf(wanted) ?? Number.NaN) - (minorOf(present) ?? Number.NaN) : 0;
  if (leap < 0 || leap > 1) {
    const hint = 'etcd moves up one minor version at a time, and never down. Correct etcd.local.imageTag.';
    throw unsafeChange(`etcd would go from ${tagOf(present)} to ${tagOf(wanted)}`, hint);
  }
}

export function unsafeChange(reason: string, hint: string): TkadmError {
  return new TkadmError({ code: 'unsafe-change', message: `Nothing was changed: ${reason}`, hint });
}
