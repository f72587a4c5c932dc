import { TkadmError } from '../../base/errors/error.js';
import { type ConfirmOptions, requireConsent } from '../../engine/confirm.js';
import { type SessionOptions, withSession } from '../../engine/session.js';
import { etcdProblems } from '../../ports/etcd/health.js';
import { type EtcdHealth, type EtcdMember, nameOf, survivesRemoval, votersOf } from '../../ports/etcd/members.js';
import { onlyVoterMustStay } from '../../ports/etcd/refusals.js';

/** Which member to remove. */
export interface RemoveEtcdMemberOptions extends SessionOptions, ConfirmOptions {
  /** Its name, or its ID in hexadecimal. */
  readonly member: string;
}

/** Takes a member out of etcd, dead or alive, and returns it. It refuses if the others would have no quorum. */
export function removeEtcdMember({ member: word, ...options }: RemoveEtcdMemberOptions): Promise<EtcdMember> {
  return withSession(options, async ({ etcd }) => {
    let member = removable(word, await etcd.health());
    if (options.confirm) {
      const question = `${nameOf(member)} can come back only by joining anew. Remove it from etcd?`;
      await requireConsent(options, { question });
      // Another member may have failed while the question was open.
      member = removable(member.id, await etcd.health());
    }
    await etcd.remove(member);
    const { id, name, peerUrls, clientUrls, isLearner } = member;
    return { id, name, peerUrls, clientUrls, isLearner };
  });
}

function removable(word: string, health: EtcdHealth): EtcdMember {
  const member = memberCalled(word, health.members);
  const obstacle = removalObstacle(health, member);
  if (obstacle) throw obstacle;
  return member;
}

function memberCalled(word: string, members: readonly EtcdMember[]): EtcdMember {
  const [member, ...others] = members.filter(({ id, name }) => word !== '' && (word === name || word === id));
  if (member && others.length === 0) return member;
  throw new TkadmError({
    code: 'unknown-etcd-member',
    message: `etcd has ${member ? 'more than one' : 'no'} member called ${JSON.stringify(word)}`,
    hint: `Give the name or the ID of one of these: ${members.map(({ id, name }) => `${name || 'unnamed'} (${id})`).join(', ')}.`,
  });
}

/** Why this member must stay, if it must. */
export function removalObstacle(health: EtcdHealth, member: EtcdMember): TkadmError | undefined {
  if (health.hasQuorum && (member.isLearner || survivesRemoval(health, member.id))) return undefined;
  const problems = etcdProblems({ ...health, alarms: [] });
  if (!health.hasQuorum)
    return new TkadmError({ code: 'etcd-unhealthy', message: 'Without quorum, etcd cannot remove a member', problems });
  if (votersOf(health.members).length === 1) return onlyVoterMustStay(member, problems);
  return new TkadmError({
    code: 'etcd-quorum-at-risk',
    message: `Without ${nameOf(member)}, etcd would have no quorum`,
    problems,
    hint: 'Bring the others back or remove them first.',
  });
}
