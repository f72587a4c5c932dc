import { type Problem, TkadmError } from '../../base/errors/error.js';
import { NotYet } from '../../base/time/retry.js';
import { type EtcdMember, nameOf } from './members.js';

export function placeIsTaken(learner: EtcdMember): NotYet {
  return new NotYet(`it takes one at a time, and the host at ${learner.peerUrls.join(', ')} is still joining`, {
    code: 'etcd-learner-in-the-way',
    hint: `Finish that join by running it again. If it was given up, run \`tkadm etcd member remove ${learner.id}\` on a control plane.`,
  });
}

export function wasRemoved(peerUrl: string): TkadmError {
  const message = `The etcd learner at ${peerUrl} was removed before it became a voter`;
  return new TkadmError({ code: 'etcd-member-removed', message, hint: 'Run the same command again.' });
}

export function onlyVoterMustStay(member: EtcdMember, problems?: readonly Problem[]): TkadmError {
  const message = `${nameOf(member)} is etcd's only voter, and holds all of the cluster's data`;
  return new TkadmError({ code: 'etcd-quorum-at-risk', message, problems, hint: 'Join another control plane first.' });
}
