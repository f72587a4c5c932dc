// Upgrading the whole cluster. No kubelet may be newer than an API server, so all control planes' components go first.

import type { V1Node, V1Pod } from '@kubernetes/client-node';
import { inPool } from '../../../../lib/base/effects/pool.js';
import { codeOf, TkadmError } from '../../../../lib/base/errors/error.js';
import { withSession } from '../../../../lib/engine/session.js';
import { resolveTimeouts } from '../../../../lib/model/config/node-defaults.js';
import { SYSTEM_NAMESPACE } from '../../../../lib/model/objects/refs.js';
import { isReady } from '../../../../lib/node/kubelet/node-object.js';
import { closeUpgrade, recordUpgrade, strikeOff } from '../../../../lib/node/stored/upgrade-record.js';
import { cordon, isCordonedByTkadm, uncordon } from '../../../../lib/operations/nodes/cordon.js';
import { evictPods } from '../../../../lib/operations/nodes/evict.js';
import { waitForKubeletVersion } from '../../../../lib/operations/nodes/ready.js';
import { readManifest } from '../../../../lib/ports/files/manifests.js';
import { replaceKubelet } from '../../kubelet/index.js';
import { run } from '../../run/run.js';
import { upgradeApply, upgradeNode } from '../../upgrade/index.js';
import { DRAIN_TIMEOUT, isDown } from '../drain.js';
import { waitUntilAllHealthy } from '../health.js';
import { type Member, versionOn } from '../member.js';
import type { Pass } from '../pass.js';
import { fetchEverywhere, needsKubelet, upgradeConfig } from './fetch.js';
import { batchSizeOf, nodesOf, PREVIEWS_AT_ONCE } from './groups.js';
import type { Plan } from './plan.js';

/** With these, a worker is as it was before, so the next may be tried. After any other failure it stays cordoned. */
const HARMLESS: readonly unknown[] = ['host-unreachable', 'drain-blocked'];

/** @param keepTurn is called before each control plane is touched */
export async function upgradeCluster(pass: Pass, plan: Plan, keepTurn: () => Promise<void>): Promise<void> {
  const { lead, version, toUpgrade } = plan;
  const all = nodesOf(pass, plan);
  const isDue = ({ name }: Member): boolean => toUpgrade.includes(name) && !pass.ledger.failureOf(name);
  const vital = [...all.controlPlanes, ...all.etcdNodes];
  for (const member of all.workers.filter(isDue)) await pass.tolerating(member, async () => refuseIfDown(plan, member));
  if (![...vital, ...all.workers].some(isDue)) return;
  async function inGoodHealth(work: () => Promise<void>): Promise<void> {
    await keepTurn();
    if (!pass.dryRun) await waitUntilAllHealthy(pass.fleet, vital);
    await work();
  }

  if (pass.dryRun) await waitUntilAllHealthy(pass.fleet, vital);
  await fetchEverywhere(pass, plan, [...vital, ...all.workers].filter(isDue));
  await pass.onCluster(lead, { action: 'upgrade' }, ({ cluster }) =>
    recordUpgrade(cluster, { kubernetesVersion: version, nodes: toUpgrade }),
  );
  // One that a killed run took to the new version has yet to store it.
  const isAhead = (member: Member): number => Number(versionOn(member) === version);
  const ordered = all.controlPlanes.some(isDue) ? all.controlPlanes.toSorted((a, b) => isAhead(b) - isAhead(a)) : [];
  for (const member of [...ordered, ...all.etcdNodes.filter(isDue)])
    await inGoodHealth(() => upgradeFiles(pass, plan, member, member === ordered[0]));
  for (const member of vital.filter(isDue))
    await inGoodHealth(() => upgradeKubelet(pass, plan, member, async () => {}));

  const workers = all.workers.filter(isDue);
  await inPool(pass.dryRun ? PREVIEWS_AT_ONCE : batchSizeOf(plan, all.workers), workers, (member) =>
    upgradeKubelet(pass, plan, member, () => upgradeFiles(pass, plan, member, false)).catch((failure: unknown) => {
      if (!pass.dryRun && !HARMLESS.includes(codeOf(failure))) throw failure;
      return pass.tolerating(member, () => Promise.reject(failure));
    }),
  );
  await pass.onCluster(lead, { action: 'upgrade' }, ({ cluster }) => closeUpgrade(cluster));
}

function refuseIfDown({ cluster }: Plan, { name }: Member): void {
  const node = cluster?.nodes.get(name);
  if (!node || !isDown(node) || isCordonedByTkadm(node)) return;
  const message = 'Its kubelet does not report to the cluster, so its pods could not be evicted';
  throw new TkadmError({ code: 'kubelet-failed', message, hint: '`tkadm cluster status` says what to fix.' });
}

async function upgradeFiles(pass: Pass, plan: Plan, member: Member, isFirst: boolean): Promise<void> {
  const config = upgradeConfig(pass, plan);
  const pod = await pass.onHost(
    member,
    { action: 'upgrade', title: `Upgrading to ${plan.version}` },
    async (session) => {
      await run(isFirst ? upgradeApply : upgradeNode, { ...session, config });
      return pass.dryRun && withSession(session, ({ host }) => readManifest(host, 'kube-apiserver'));
    },
  );
  if (!pod) return;
  // The last control plane upgrades the addons, and learns from the mirror pods that it is the last.
  const mirror = { apiVersion: 'v1', kind: 'Pod', namespace: SYSTEM_NAMESPACE, name: `kube-apiserver-${member.name}` };
  await pass.onHost(plan.lead, { action: 'upgrade' }, (session) =>
    withSession({ ...session, onEvent: undefined }, ({ cluster }) =>
      cluster.update<V1Pod>(mirror, () => ({ spec: { containers: pod.spec?.containers } })),
    ),
  );
}

/** Drains the node, does the work, gives it the new kubelet, and lets pods back. With that kubelet running, it only does the work. */
async function upgradeKubelet(pass: Pass, plan: Plan, member: Member, work: () => Promise<void>): Promise<void> {
  const { lead, version, options } = plan;
  const { name } = member;
  const nodes = [...(plan.cluster?.nodes.values() ?? [])];
  const node = plan.cluster?.nodes.get(name) as V1Node;
  const drain = { host: name, action: 'drain' };
  const letPodsBack = (): Promise<void> => pass.onCluster(lead, drain, (context) => uncordon(context, name));
  // The pods of a cluster's only node have nowhere to go.
  if (needsKubelet(plan, member) && nodes.length > 1) {
    await pass
      .onCluster(lead, { ...drain, title: 'Evicting its pods' }, async (context) => {
        await cordon(context, name);
        await evictPods(context, name, { timeout: options.drainTimeout ?? DRAIN_TIMEOUT });
      })
      .catch(async (error: unknown) => {
        if (codeOf(error) === 'drain-blocked') await letPodsBack();
        throw error;
      });
  }
  await work();
  const config = { ...upgradeConfig(pass, plan), cluster: { kubernetesVersion: version } };
  // A killed run may have left it stopped.
  if (needsKubelet(plan, member) || isDown(node))
    await pass.onHost(member, { action: 'kubelet', title: 'Replacing the kubelet' }, (session) =>
      run(replaceKubelet, { ...session, config, programs: pass.fleet.file.programs }),
    );
  // Without a pod network no node is Ready, and an upgrade does not change that.
  const mustBeReady = isCordonedByTkadm(node) ? nodes.some(isReady) : isReady(node);
  const timeout = resolveTimeouts(config.upgrade?.timeouts).kubeletHealthCheck;
  await pass.onCluster(lead, { host: name, action: 'kubelet' }, (context) =>
    waitForKubeletVersion(context, name, { version, mustBeReady, timeout }),
  );
  await letPodsBack();
  await pass.onCluster(lead, { action: 'upgrade' }, ({ cluster }) => strikeOff(cluster, name));
}
