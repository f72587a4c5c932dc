import type { Phase, PhaseContext } from '../../lib/engine/phase.js';
import { etcdIdentity, hasData } from '../../lib/node/etcd/member.js';
import { borrowedAccess } from '../../lib/node/join/etcd-access.js';
import { removalObstacle } from '../../lib/operations/etcd/remove.js';
import { hasPeerUrl } from '../../lib/ports/etcd/members.js';
import type { EtcdPort } from '../../lib/ports/etcd/port.js';
import { withLocalEtcd } from '../on-control-plane.js';

/**
 * Takes out of etcd the member that this host was before it was wiped. One with this host's name and address, whose
 * data is not here, can be nobody else and can never start again. Returns whether there was one.
 */
export async function removeFormerSelf(context: PhaseContext, etcd: EtcdPort): Promise<boolean> {
  if (await hasData(context)) return false;
  const { name, peerUrl } = etcdIdentity(context);
  const isSelf = (member: Parameters<typeof hasPeerUrl>[0]): boolean =>
    member.name === name && !member.isLearner && hasPeerUrl(member, peerUrl);
  if (!(await etcd.members()).some(isSelf)) return false;
  const health = await etcd.health(({ hasQuorum }) => hasQuorum);
  const former = health.members.find((member) => isSelf(member) && !member.isHealthy);
  if (!former) return false;
  const obstacle = removalObstacle(health, former);
  if (obstacle) throw obstacle;
  await etcd.remove(former);
  return true;
}

export const replaceEtcdMember: Phase = {
  name: 'replace-etcd-member',
  summary: 'Remove the etcd member that this host was before it was wiped',
  rerun: 'skip',
  when: withLocalEtcd,
  async run(context): Promise<void> {
    await removeFormerSelf(context, context.etcd.using(await borrowedAccess(context)));
  },
};
