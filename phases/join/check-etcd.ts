import { codeOf, messageOf, type Problem, TkadmError } from '../../lib/base/errors/error.js';
import { definePhase, type Phase, type PhaseContext } from '../../lib/engine/phase.js';
import type { ExternalEtcd } from '../../lib/model/config/resolved.js';
import { hasEtcdNodes } from '../../lib/model/plan/nodes.js';
import { etcdIdentity, ownMember } from '../../lib/node/etcd/member.js';
import { borrowedAccess, withSharedFiles } from '../../lib/node/join/etcd-access.js';
import { gatherSharedFiles } from '../../lib/node/join/shared-files.js';
import { readTls } from '../../lib/ports/etcd/access.js';
import { etcdProblems, lackOfQuorum } from '../../lib/ports/etcd/health.js';
import { type EtcdHealth, hasPeerUrl, withMemberRunning } from '../../lib/ports/etcd/members.js';
import { onControlPlane } from '../on-control-plane.js';
import { refuseLackOfEncryption } from './own-files.js';

/** Stops the join, before anything is written, unless etcd is fit to take this node. */
export const checkEtcd: Phase = definePhase({
  name: 'check-etcd',
  summary: 'Check that etcd is fit for another control plane',
  rerun: 'skip',
  when: onControlPlane,
  async run(context): Promise<void> {
    const { external } = context.config.cluster.etcd;
    const problems = await (external ? externalProblems(context, external) : localProblems(context));
    if (problems.length === 0) return;
    const message = `etcd is not fit to take a new ${external ? 'control plane' : 'member'}`;
    const hint = 'Mend that, and run the same command again.';
    throw new TkadmError({ code: 'etcd-unhealthy', message, problems, hint });
  },
});

async function localProblems(context: PhaseContext): Promise<Problem[]> {
  const { peerUrl } = etcdIdentity(context);
  const problemsIn = (health: EtcdHealth): Problem[] => {
    const own = health.members.find((member) => hasPeerUrl(member, peerUrl));
    // If this node's own member is down, starting it is what the run is for.
    return etcdProblems(own ? withMemberRunning(health, own.id) : health);
  };
  const etcd = context.etcd.using(await borrowedAccess(context));
  const health = await etcd.awaitHealth(async (now) => {
    await ownMember(context, now.members);
    // A member that is down may be restarting, but an alarm stays until someone clears it.
    return now.alarms.length > 0 ? undefined : problemsIn(now)[0];
  });
  if (health.hasQuorum && problemsIn(health).length === 0) await refuseLackOfEncryption(context, etcd);
  return problemsIn(health);
}

/** No member is added, so a dead one is no obstacle. */
async function externalProblems(context: PhaseContext, external: ExternalEtcd): Promise<Problem[]> {
  // With a plan's own etcd nodes, this node has yet to issue its client certificate.
  const tls = hasEtcdNodes(context.config.given)
    ? (await borrowedAccess(context)).tls
    : await readTls(withSharedFiles(context, await gatherSharedFiles(context)), external);
  const etcd = context.etcd.using({ tls });
  try {
    const health = await etcd.awaitHealth(lackOfQuorum);
    if (!health.hasQuorum || health.alarms.length > 0) return etcdProblems(health);
    await refuseLackOfEncryption(context, etcd);
    return [];
  } catch (error) {
    // An etcd with users of its own may let the API server's read keys, and nothing more.
    if (codeOf(error) !== 'etcd-refused') throw error;
    context.report.warn(`The health of the external etcd was not checked. ${messageOf(error)}`);
    return [];
  }
}
