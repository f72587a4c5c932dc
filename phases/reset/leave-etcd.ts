import { messageOf, TkadmError } from '../../lib/base/errors/error.js';
import type { PhaseContext } from '../../lib/engine/phase.js';
import { etcdPeerUrl } from '../../lib/model/components/etcd.js';
import { podFlag } from '../../lib/model/components/pods.js';
import { ignoring } from '../../lib/node/checks/check.js';
import { acceptsOutage } from '../../lib/node/rollout/etcd.js';
import { removalObstacle } from '../../lib/operations/etcd/remove.js';
import { etcdProblems } from '../../lib/ports/etcd/health.js';
import {
  type EtcdHealth,
  type EtcdMember,
  hasPeerUrl,
  nameOf,
  survivesStop,
  votersOf,
  withMemberRunning,
} from '../../lib/ports/etcd/members.js';
import { storedEndpoints } from '../../lib/ports/etcd/stored-members.js';
import { readManifest } from '../../lib/ports/files/manifests.js';

const GIVE_UP = `To give up the cluster, pass ${ignoring(['EtcdQuorum'])}.`;

/**
 * Takes this node's member out of etcd. Reset is for broken nodes too, so it fails for one reason only: the member is
 * still in, and the others have no quorum without its data.
 */
export async function leaveEtcd(context: PhaseContext): Promise<void> {
  const { config, host, signal } = context;
  let { etcd } = context;
  const manifest = await readManifest(host, 'etcd').catch(() => undefined);
  const [peerUrl = etcdPeerUrl(config.node)] = podFlag(manifest, 'initial-advertise-peer-urls')?.split(',') ?? [];
  const isOwn = (member: EtcdMember): boolean => hasPeerUrl(member, peerUrl);
  /** The only voter has nobody to leave. */
  const leaverIn = ({ members }: EtcdHealth): EtcdMember | undefined =>
    votersOf(members).every(isOwn) ? undefined : members.find(isOwn);
  // Another node that is being reset at the same moment looks like a dead one until it has left.
  const look = (): Promise<EtcdHealth> =>
    etcd.using({ timeout: 0 }).health(({ members }) => members.every((member) => member.isHealthy || isOwn(member)));
  // With this member and the API down, only etcd's data names the members that joined later.
  async function lookFurther(error: unknown): Promise<EtcdHealth> {
    const endpoints = await storedEndpoints(host, `${config.cluster.etcd.local?.dataDir}`).catch(() => []);
    if (endpoints.length < 2) throw error;
    etcd = etcd.using({ endpoints });
    return look();
  }

  const health = await look()
    .catch(lookFurther)
    .catch((error) => warnOfStaying(context, error));
  const own = health && leaverIn(health);
  if (!health || !own) return;
  const obstacle = removalObstacle(health, own);
  if (obstacle) {
    if (await mustStay(context, health, own)) throw refusal(health, own, obstacle);
    return warnOfStaying(context, obstacle, health);
  }
  try {
    await etcd.remove(own);
  } catch (cause) {
    signal.throwIfAborted();
    // Meanwhile the removal may have taken effect, or the others may have left or died.
    const now = await look().catch(() => undefined);
    if (now && !leaverIn(now)) return;
    if (now && (await mustStay(context, now, own))) throw notRemoved(own, cause);
    warnOfStaying(context, cause, now);
  }
}

/** Whether deleting this member's data would cost etcd the quorum that it has, or that it would have with it. */
async function mustStay({ config, host }: PhaseContext, health: EtcdHealth, own: EtcdMember): Promise<boolean> {
  if (acceptsOutage({ config }) || own.isLearner) return false;
  if (health.hasQuorum) return !survivesStop(health, own.id);
  const mended = withMemberRunning(health, own.id);
  if (!mended.hasQuorum || survivesStop(mended, own.id)) return false;
  return (await host.stat(`${config.cluster.etcd.local?.dataDir}/member/wal`)) !== undefined;
}

function refusal(health: EtcdHealth, own: EtcdMember, obstacle: TkadmError): TkadmError {
  if (health.hasQuorum) return new TkadmError({ ...obstacle.toJSON(), hint: `${obstacle.hint} ${GIVE_UP}` });
  return new TkadmError({
    code: 'etcd-quorum-at-risk',
    message: `etcd has no quorum, and needs the data of ${nameOf(own)} to get it back`,
    problems: etcdProblems({ ...health, alarms: [] }).map(({ message }) => ({ message })),
    hint: `Have this node's etcd run and reach the others, and then reset again. ${GIVE_UP}`,
  });
}

function notRemoved(own: EtcdMember, cause: unknown): TkadmError {
  return new TkadmError({
    code: 'etcd-quorum-at-risk',
    message: `${nameOf(own)} is still a voter, and etcd would have no quorum without its data. ${messageOf(cause)}`,
    hint: `See how the members are doing with \`tkadm etcd member list\`, and reset again. ${GIVE_UP}`,
    cause,
  });
}

function warnOfStaying({ config, report, signal }: PhaseContext, reason: unknown, health?: EtcdHealth): undefined {
  signal.throwIfAborted();
  const remove = `run \`tkadm etcd member remove ${config.node.name}\``;
  report.warn(`This node was not taken out of etcd. ${messageOf(reason)}`, {
    hint: health
      ? `Once the other members have quorum, ${remove} on one of them. If they cannot get it, rebuild from a backup with \`tkadm restore\`.`
      : `If the cluster has other control planes, ${remove} on one of them.`,
  });
  return undefined;
}
