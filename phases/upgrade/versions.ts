// Which version runs where, and which may follow.

import type { V1Pod } from '@kubernetes/client-node';
import compare from 'semver/functions/compare.js';
import prerelease from 'semver/functions/prerelease.js';
import { together } from '../../lib/base/effects/together.js';
import { type Problem, TkadmError } from '../../lib/base/errors/error.js';
import { someOf } from '../../lib/base/errors/names.js';
import { kubeletSkewProblem } from '../../lib/base/versions/skew.js';
import { parseVersion, tryParseVersion } from '../../lib/base/versions/version.js';
import { COMPONENT_NAMES } from '../../lib/model/components/catalog.js';
import { tagOf } from '../../lib/model/components/images.js';
import { NODES, SYSTEM_NAMESPACE } from '../../lib/model/objects/refs.js';
import { collect } from '../../lib/ports/cluster/pages.js';
import type { ClusterPort } from '../../lib/ports/cluster/port.js';
import { readManifest } from '../../lib/ports/files/manifests.js';
import type { HostPort } from '../../lib/ports/host/port.js';

/** One program on one node. */
export interface Running {
  readonly name: string;
  readonly nodeName: string;
  readonly version: string;
}

/** Every kubelet and control-plane pod. */
export async function runningVersions(host: HostPort, cluster: ClusterPort, ownName: string): Promise<Running[]> {
  const [nodes, components] = await together([collect(cluster.rows(NODES)), runningComponents(host, cluster, ownName)]);
  return [
    ...nodes.map(({ Name = '', Version = '' }) => ({ name: 'kubelet', nodeName: Name, version: Version })),
    ...components,
  ];
}

/** Every control-plane pod. This node's manifests count over its mirror pods, which lag behind. */
export async function runningComponents(host: HostPort, cluster: ClusterPort, ownName: string): Promise<Running[]> {
  const mirrors = await cluster.list<V1Pod>({
    apiVersion: 'v1',
    kind: 'Pod',
    namespace: SYSTEM_NAMESPACE,
    labelSelector: 'tier=control-plane',
  });
  const running: Running[] = [];
  for (const name of COMPONENT_NAMES) {
    const own = await readManifest(host, name);
    const others = mirrors.filter(
      ({ metadata, spec }) => metadata?.labels?.component === name && spec?.nodeName !== ownName,
    );
    for (const pod of [...(own ? [own] : []), ...others])
      running.push({ name, nodeName: pod.spec?.nodeName ?? ownName, version: tagOf(pod).replace('_', '+') });
  }
  return running;
}

/** The nodes whose API server is at another version. */
export function controlPlanesBehind(running: readonly Running[], target: string): string[] {
  const behind = running.filter(
    ({ name, version }) => name === 'kube-apiserver' && tryParseVersion(version) && version !== target,
  );
  return [...new Set(behind.map(({ nodeName }) => nodeName))].sort();
}

/** What the user has allowed. */
export interface Allowances {
  readonly forceUpgrade?: boolean;
  readonly allowRCUpgrades?: boolean;
  readonly allowExperimentalUpgrades?: boolean;
}

/**
 * Refuses a version that may not follow those that the control plane and the kubelets have.
 * @returns what only `forceUpgrade` let through
 */
export function checkTarget(
  target: string,
  present: { readonly controlPlane: readonly string[]; readonly kubelets?: readonly Running[] },
  allowed: Allowances,
): Problem[] {
  const known = present.controlPlane.filter(tryParseVersion).sort(compare);
  const [oldest = target, newest = target] = [known[0], known.at(-1)];
  const [to, low, high] = [parseVersion(target), parseVersion(oldest), parseVersion(newest)];
  if (to.major !== low.major || to.minor < high.minor)
    refuse(
      `${newest} cannot be ${compare(target, newest) < 0 ? 'downgraded' : 'upgraded'} to ${target}`,
      'Name a later version. To go back, restore a backup from before the upgrade.',
    );
  if (to.minor > low.minor + 1)
    refuse(
      `going from ${oldest} to ${target} would skip a minor version`,
      `Upgrade every control plane to ${low.major}.${low.minor + 1} first.`,
    );

  const stage = prerelease(target)?.[0];
  const option = stage === 'rc' ? 'allowRCUpgrades' : 'allowExperimentalUpgrades';
  const isAllowed =
    allowed.allowExperimentalUpgrades || (stage === 'rc' && allowed.allowRCUpgrades) || known.includes(target);
  const risks: Problem[] = [
    ...(compare(target, newest) < 0 ? [{ message: `${target} is older than ${newest}` }] : []),
    ...(/^(alpha|beta|rc)$/.test(`${stage}`) && !isAllowed
      ? [{ message: `${target} is not a stable release`, hint: `Pass the config field \`${option}\`.` }]
      : []),
    ...[...new Set(present.kubelets?.map(({ version }) => version))].flatMap((version) => {
      const problem = tryParseVersion(version) && kubeletSkewProblem({ kubelet: version, controlPlane: target });
      const names = (present.kubelets ?? []).filter((one) => one.version === version).map(({ nodeName }) => nodeName);
      return problem ? [{ ...problem, subject: someOf(names) }] : [];
    }),
  ];
  if (risks.length > 0 && !allowed.forceUpgrade)
    refuse(
      `going to ${target} is not safe`,
      'Mend that, or go on at your own risk with the config field `forceUpgrade`.',
      risks,
    );
  return risks;
}

function refuse(reason: string, hint: string, problems?: readonly Problem[]): never {
  throw new TkadmError({ code: 'version-skew', message: `Nothing was changed: ${reason}`, hint, problems });
}
