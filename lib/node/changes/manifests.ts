// From the manifests that a control plane has to those that a config wants.

import type { V1Pod } from '@kubernetes/client-node';
import { TkadmError } from '../../base/errors/error.js';
import { etcdVersionIn } from '../../base/versions/etcd.js';
import { isSupported } from '../../base/versions/table.js';
import type { PhaseContext } from '../../engine/phase.js';
import { apiServerComponent } from '../../model/components/api-server.js';
import type { Component } from '../../model/components/component.js';
import { controllerManagerComponent, schedulerComponent } from '../../model/components/controllers.js';
import { etcdComponent } from '../../model/components/etcd.js';
import { etcdImageTag, pinnedTagOf, tagOf } from '../../model/components/images.js';
import { hostPathOfFlag } from '../../model/components/pods.js';
import { staticPod } from '../../model/components/static-pod.js';
import { gatherSurroundings } from '../../model/components/surroundings.js';
import type { ResolvedCluster, ResolvedConfig } from '../../model/config/resolved.js';
import { applyPatches } from '../../model/patches/apply.js';
import type { Patch } from '../../model/patches/patch.js';
import { manifestPath } from '../../model/paths.js';
import { initialMembersOf, podFlag } from '../../ports/etcd/access.js';
import { ensureManifest } from '../../ports/executor/static-pods.js';
import { readPatches } from '../../ports/files/patches.js';
import { runChecks } from '../checks/check.js';
import { imagePull } from '../checks/runtime.js';
import { allPodDifferences } from '../desired/differences.js';
import { CONTROL_PLANE_PODS } from '../diagnosis/wait.js';
import { type Step, stage } from '../rollout/step.js';
import { refuseStrayManifests } from '../rollout/strays.js';
import { readManifest } from '../stored/cluster-config.js';
import { warnOfOldPatch } from './etcd-minor.js';
import { proxyVariablesOf, versionOf } from './node.js';

type Context = Pick<PhaseContext, 'config' | 'host' | 'report'>;

/** `release` moves etcd to the version of the Kubernetes release, `same` keeps the one that runs, `leave` skips it. */
export type EtcdChoice = 'release' | 'same' | 'leave';

export interface ManifestStep extends Step {
  readonly image: string;
}

const CONTROLLERS = {
  'kube-apiserver': { describe: apiServerComponent, field: 'apiServer' },
  'kube-controller-manager': { describe: controllerManagerComponent, field: 'controllerManager' },
  'kube-scheduler': { describe: schedulerComponent, field: 'scheduler' },
} as const;

/**
 * A step for each manifest that does not mean what the config says. It warns of what will be lost, and writes nothing.
 * @param stored the cluster's config before this change
 */
export async function manifestSteps(
  context: Context,
  stored: ResolvedCluster,
  etcd: EtcdChoice,
): Promise<ManifestStep[]> {
  const { config, host, report } = context;
  const patches = await readPatches(host, config, report);
  const steps: ManifestStep[] = [];
  for (const name of CONTROL_PLANE_PODS) {
    const present = await readManifest(host, name);
    if (!present || (name === 'etcd' && (etcd === 'leave' || !config.cluster.etcd.local))) continue;
    const render = (cluster: ResolvedCluster, applied: readonly Patch[]): Promise<V1Pod> =>
      renderPod({ ...context, config: { ...config, cluster } }, name, { present, stored, patches: applied });
    const wanted = await render(name === 'etcd' ? withEtcdTag(config.cluster, present, etcd) : config.cluster, patches);
    const differences = allPodDifferences(present, wanted);
    if (differences.length === 0) continue;
    refuseUnsafe(name, present, wanted);
    if (name === 'etcd') warnOfOldPatch(report, tagOf(present), tagOf(wanted));

    const unexplained = allPodDifferences(
      present,
      await render(asItRuns(stored, name, present), config.node.rememberedPatches ?? []),
    );
    const lost = differences.filter((key) => unexplained.includes(key) && hasOwn(present, key));
    if (lost.length > 0) {
      const hint = 'To keep an edit that was made by hand, put it in the config or in a patch.';
      report.warn(
        `This overwrites what ${manifestPath(name)} has apart from the cluster's config: ${lost.join(', ')}`,
        { hint },
      );
    }
    steps.push({
      name,
      image: wanted.spec?.containers[0]?.image ?? '',
      files: await stage(host, (staging) => ensureManifest(staging, name, wanted)),
      isOneWay: name === 'etcd' && minorOf(wanted) !== minorOf(present),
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

async function renderPod(
  { config, host }: Context,
  name: string,
  { present, stored, patches }: { present: V1Pod; stored: ResolvedCluster; patches: readonly Patch[] },
): Promise<V1Pod> {
  const [, controller] = Object.entries(CONTROLLERS).find(([known]) => known === name) ?? [];
  if (!controller) return applyPatches(name, staticPod(sameMember(config, present)), patches);
  const configured = stored[controller.field].extraEnvs ?? [];
  const inherited = proxyVariablesOf(present).filter(
    (variable) => !configured.some((other) => other.name === variable.name),
  );
  const component = controller.describe(config, await gatherSurroundings(host, config.cluster, inherited));
  return applyPatches(name, staticPod(component), patches);
}

/** A member that joined keeps the flags that say so. Without them it would found a cluster if it lost its data. */
function sameMember(config: ResolvedConfig, present: V1Pod): Component {
  return etcdComponent(
    config,
    podFlag(present, 'initial-cluster-state') === 'existing' ? initialMembersOf(present) : [],
  );
}

/** The config with the etcd that is to run. Unless the user names a tag, that is never older than the one that runs. */
export function withEtcdTag(cluster: ResolvedCluster, present: V1Pod, choice: EtcdChoice): ResolvedCluster {
  const { local } = cluster.etcd;
  const isNewer = etcdVersionIn(tagOf(present))?.compare(etcdVersionIn(etcdImageTag(cluster)) ?? '0.0.0') === 1;
  if (!local || (choice !== 'leave' && local.imageTag) || (choice === 'release' && !isNewer)) return cluster;
  return { ...cluster, etcd: { local: { ...local, imageTag: pinnedTagOf(present) } } };
}

/** The stored config at the versions that this node runs, which is what its manifests were made from. */
function asItRuns(stored: ResolvedCluster, name: string, present: V1Pod): ResolvedCluster {
  if (name === 'etcd') return withEtcdTag(stored, present, 'leave');
  const version = versionOf(present);
  return version && isSupported(version) ? { ...stored, kubernetesVersion: version } : stored;
}

/** What a manifest only lacks is no edit to lose: another node may have changed the cluster's config first. */
function hasOwn(pod: V1Pod, key: string): boolean {
  return allPodDifferences(pod, {}).includes(key);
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
