// From the manifests that a control plane has to those that a config wants.

import type { V1Pod } from '@kubernetes/client-node';
import { TkadmError } from '../../base/errors/error.js';
import { etcdVersionIn } from '../../base/versions/etcd.js';
import type { PhaseContext } from '../../engine/phase.js';
import { tagOf } from '../../model/components/images.js';
import { hostPathOfFlag, podFlag } from '../../model/components/pods.js';
import type { ResolvedCluster } from '../../model/config/resolved.js';
import { commandOf, mainContainer } from '../../model/objects/containers.js';
import { manifestPath } from '../../model/paths.js';
import type { Step } from '../../model/steps.js';
import { ensureManifest } from '../../ports/files/manifests.js';
import { runChecks } from '../checks/check.js';
import { imagePull } from '../checks/runtime.js';
import { isChanging } from '../desired/difference.js';
import { stage } from '../rollout/step.js';
import { refuseStrayManifests } from '../rollout/strays.js';
import { compareManifests } from './compare.js';
import { reportKeptEdits, withSafeguards } from './edits.js';
import { warnOfOldPatch } from './etcd-minor.js';

type Context = Pick<PhaseContext, 'config' | 'host' | 'cluster' | 'report'>;

/** `same` keeps the images that run. In an upgrade, `release` moves etcd to the release's version and `leave` skips it. */
export type EtcdChoice = 'release' | 'same' | 'leave';

export interface ManifestStep extends Step {
  readonly image: string;
}

/**
 * A step for each manifest that is to change. It says what happens to edits, and writes nothing.
 * @param stored the cluster's config before this change
 */
export async function manifestSteps(
  context: Context,
  stored: ResolvedCluster,
  etcd: EtcdChoice,
  { prune }: { readonly prune?: boolean } = {},
): Promise<ManifestStep[]> {
  const { host, report } = context;
  const steps: ManifestStep[] = [];
  for (const file of await compareManifests(context, { stored, isUpgrade: etcd !== 'same', prune })) {
    const { name, present, document: pod } = file;
    if (name === 'etcd' && etcd === 'leave') continue;
    reportKeptEdits(report, file);
    if (!isChanging(file)) continue;
    refuseUnsafe(name, present, pod);
    if (name === 'etcd') warnOfOldPatch(report, tagOf(present), tagOf(pod));
    steps.push({
      name,
      image: mainContainer(pod)?.image ?? '',
      files: await withSafeguards(context, file, await stage(host, (staging) => ensureManifest(staging, name, pod))),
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
  const [before, after] = [present, wanted].map((pod) => commandOf(mainContainer(pod)));
  // Flags that are put after a shell's script would be ignored without a word.
  if (!after?.flags && after?.program.length !== before?.program.length) {
    const hint = `In ${manifestPath(name)}, make ${name} and each of its flags an item of the command.`;
    throw unsafeChange(`${name} is started by a script, whose flags tkadm cannot change`, hint);
  }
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
