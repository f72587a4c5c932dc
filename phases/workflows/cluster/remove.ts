import { trySplitHostPort } from '../../../lib/base/addresses/address.js';
import { codeOf, TkadmError } from '../../../lib/base/errors/error.js';
import { nearest } from '../../../lib/base/errors/nearest.js';
import type { Context } from '../../../lib/engine/session.js';
import type { InventoryHost } from '../../../lib/model/config/config.js';
import { CONTROL_PLANE_LABEL, configMapRef, nodeRef } from '../../../lib/model/objects/refs.js';
import { NAMESPACE as PASSWORDS } from '../../../lib/node/passwords/records.js';
import { addressRecordRef } from '../../../lib/node/serving/records.js';
import { closeUpgrade, strikeOff } from '../../../lib/node/stored/upgrade-record.js';
import { removalObstacle } from '../../../lib/operations/etcd/remove.js';
import { cordon, uncordon } from '../../../lib/operations/nodes/cordon.js';
import { evictPods } from '../../../lib/operations/nodes/evict.js';
import type { EtcdHealth, EtcdMember } from '../../../lib/ports/etcd/members.js';
import { reset } from '../reset/index.js';
import { run } from '../run/run.js';
import { isSameCluster, refuseProblems, severalClusters } from './checks.js';
import { DRAIN_TIMEOUT, isDown } from './drain.js';
import { type Fleet, withFleet } from './fleet.js';
import { type ClusterFacts, chooseLead, controlPlanesOf, readClusterFacts, throughLead, withLease } from './lead.js';
import type { Member } from './member.js';
import { askAbout, createPass, type Pass } from './pass.js';
import { type ClusterChangeOptions, type ClusterResult, unlessFailed } from './result.js';

/** What {@link removeFromCluster} takes. */
export interface RemoveFromClusterOptions extends ClusterChangeOptions {
  /** The node's name. The file need not list it, but only a listed host can be reset. */
  readonly name: string;
  /** How long its pods may take to be evicted, in milliseconds. Five minutes by default. */
  readonly drainTimeout?: number;
}

interface Removal extends Pick<InventoryHost, 'name' | 'role'> {
  readonly lead: Member;
  readonly cluster: ClusterFacts;
  /** The host, if it answers and still has something of this cluster. */
  readonly member: Member | undefined;
  /** Those that its etcd member may have. */
  readonly addresses: readonly string[];
  readonly drainTimeout: number;
}

/** Takes a node out of its cluster: it evicts its pods, takes it out of etcd, resets the host and deletes the Node. The host may be dead. */
export function removeFromCluster(options: RemoveFromClusterOptions): Promise<ClusterResult> {
  return withFleet(options, async (fleet) => {
    const removal = await planRemoval(fleet, options);
    const { name, member } = removal;
    const preview = createPass(fleet, { dryRun: true, isPreview: !options.dryRun, hosts: [removal] });
    await remove(preview, removal);
    if (!preview.ledger.has(['shown']) && !fleet.file.hosts.some((host) => host.name === name))
      throw unknownNode(name, removal.cluster);
    if (options.dryRun || !preview.ledger.has(['shown']))
      return unlessFailed(preview.ledger.result(options.dryRun === true));

    await askAbout(
      options,
      `Remove ${name} from the cluster${member ? ', and delete its keys, pods and etcd data' : ''}?`,
      preview.ledger.result(true),
    );
    const real = createPass(fleet, { dryRun: false, hosts: [removal] });
    await withLease(fleet, removal.lead, () => remove(real, removal));
    return unlessFailed(real.ledger.result(false));
  });
}

async function planRemoval(
  fleet: Fleet,
  { name: given, drainTimeout = DRAIN_TIMEOUT }: RemoveFromClusterOptions,
): Promise<Removal> {
  const name = `${given}`.toLowerCase();
  const others = { ...fleet, members: fleet.members.filter((member) => member.name !== name) };
  refuseProblems(severalClusters(others));
  if (controlPlanesOf(others).length === 0 && controlPlanesOf(fleet).length > 0) {
    const message = `Nothing was changed: ${name} is the only listed control plane that answers`;
    throw new TkadmError({
      code: 'unsafe-change',
      message,
      hint: 'Add another first. To end the whole cluster, run `tkadm cluster reset`.',
    });
  }
  const lead = await chooseLead(fleet, controlPlanesOf(others));
  const cluster = await throughLead(fleet.on(lead), lead, readClusterFacts);
  const [listed, node] = [fleet.file.hosts.find((host) => host.name === name), cluster.nodes.get(name)];
  const found = fleet.members.find((member) => member.name === name);
  const member = found && isToReset(fleet, found, lead) ? found : undefined;
  if (!found) {
    const why = fleet.absent.find((absent) => absent.listed === listed)?.error.message ?? 'the file does not list it';
    if (node)
      fleet.local.report.warn(`${name} is not reset: ${why}`, {
        hint: "It may still hold the cluster's keys. If it comes back, run `tkadm reset` there.",
      });
  }
  const addresses = [
    listed?.address,
    member?.observed.endpoint?.advertiseAddress,
    ...(node?.status?.addresses ?? []).map(({ address }) => address),
  ].filter((address) => address !== undefined);
  const endpoint = trySplitHostPort(cluster.stored.controlPlaneEndpoint ?? '')?.host;
  if (endpoint !== undefined && addresses.includes(endpoint)) {
    const message = `Nothing was changed: every node reaches the cluster at ${endpoint}, which is ${name} itself`;
    throw new TkadmError({
      code: 'unsafe-change',
      message,
      hint: 'To replace this host, give the new one that address, and restore a backup there.',
    });
  }
  const role =
    listed?.role ?? (node?.metadata?.labels?.[CONTROL_PLANE_LABEL] === undefined ? 'worker' : 'control-plane');
  return { name, role, lead, cluster, member, addresses, drainTimeout };
}

/** Another machine may have got the address since. One without a CA may be halfway through its reset. */
function isToReset({ local }: Fleet, member: Member, lead: Member): boolean {
  const { name, caPins, observed, state } = member;
  const isOther = (caPins.length > 0 && !isSameCluster(member, lead)) || (state === 'node' && observed.name !== name);
  if (isOther)
    local.report.warn(
      `${name} is not reset: the host that answers there is ${state === 'node' ? `the node ${observed.name}` : 'one'}${isSameCluster(member, lead) ? '' : ' of another cluster'}`,
    );
  return !isOther && (state !== 'new' || caPins.length > 0 || observed.kubelet.flags !== undefined);
}

async function remove(pass: Pass, removal: Removal): Promise<void> {
  const { name, lead, member, cluster, drainTimeout } = removal;
  const node = cluster.nodes.get(name);
  // Before the drain, so that a member that must stay costs no pod.
  if (pass.dryRun)
    await pass.onCluster(lead, { host: name, action: 'remove' }, (context) => leaveEtcd(context, removal));
  // The Node of a host that has only just died, or has been wiped, still looks alive.
  const runs = member?.state === 'node' || !pass.fleet.file.hosts.some((host) => host.name === name);
  if (node && runs && !isDown(node)) {
    await pass.onCluster(lead, { host: name, action: 'drain', title: 'Evicting its pods' }, async (context) => {
      await cordon(context, name);
      await evictPods(context, name, { timeout: drainTimeout }).catch(async (error: unknown) => {
        if (codeOf(error) === 'drain-blocked') await uncordon(context, name);
        throw error;
      });
    });
  }
  if (!pass.dryRun)
    await pass.onCluster(lead, { host: name, action: 'remove' }, (context) => leaveEtcd(context, removal));
  if (member)
    await pass.onHost(member, { action: 'reset', title: 'Resetting the host' }, (session) =>
      run(reset, { ...session, config: { reset: pass.fleet.file.config.reset } }),
    );
  await pass.onCluster(lead, { host: name, action: 'remove', title: 'Deleting its Node' }, async ({ cluster: api }) => {
    if (cluster.protections.nodePasswords) await api.remove(configMapRef(name, PASSWORDS));
    if (cluster.protections.kubeletServingCertificates) await api.remove(addressRecordRef(name));
    await strikeOff(api, name);
    await closeUpgrade(api);
    await api.remove(nodeRef(name));
  });
}

async function leaveEtcd({ etcd }: Context, { name, role, cluster, addresses }: Removal): Promise<void> {
  if (role === 'worker' || (role === 'control-plane' && cluster.stored.etcd.external)) return;
  const isOwn = (member: EtcdMember): boolean =>
    member.name === name ||
    member.peerUrls.some((url) => addresses.includes(new URL(url).hostname.replace(/^\[|\]$/g, '')));
  const health: EtcdHealth = await etcd.health();
  for (const member of health.members.filter(isOwn)) {
    const obstacle = removalObstacle(health, member);
    if (obstacle) throw obstacle;
    await etcd.remove(member);
  }
}

function unknownNode(name: string, { nodes }: ClusterFacts): TkadmError {
  const guess = nearest(name, [...nodes.keys()]);
  const hint = guess ? `Did you mean ${guess}?` : '`tkadm cluster status` lists the nodes.';
  return new TkadmError({ code: 'not-found', message: `Neither the cluster nor the file has a node ${name}`, hint });
}
