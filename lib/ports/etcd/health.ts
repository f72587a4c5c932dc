import { messageOf, type Problem } from '../../base/errors/error.js';
import { ANSWER_WITHIN, type EtcdClient } from './client.js';
import {
  type EtcdAlarm,
  type EtcdHealth,
  type EtcdMember,
  type EtcdMemberHealth,
  isQuorum,
  nameOf,
  votersOf,
} from './members.js';
import { STATUS, type Status } from './messages.js';

/** Asks every member how it is doing. */
export async function readHealth(client: EtcdClient, signal: AbortSignal): Promise<EtcdHealth> {
  const view = await client.view(signal);
  const endpoints = view.members.map(({ clientUrls }) => clientUrls[0]);
  // Behind a load balancer, the members' own addresses may be out of reach, and the alarms must still be seen.
  if (!endpoints.includes(view.endpoint)) endpoints.push(view.endpoint);
  const statuses = await Promise.all(endpoints.map((endpoint) => statusAt(client, endpoint, signal)));
  const members = view.members.map((member, index) => judge(member, statuses[index] ?? ''));
  const errors = new Set(statuses.flatMap((status) => (typeof status === 'string' ? [] : status.errors)));
  return {
    members,
    leader: members.find(({ isLeader }) => isLeader)?.name,
    // A member may vote although this host cannot reach it.
    hasQuorum: view.isCurrent || isQuorum(members),
    alarms: [...errors].flatMap((error) => alarmIn(error, members) ?? []),
  };
}

export async function healthOf(client: EtcdClient, member: EtcdMember, signal: AbortSignal): Promise<EtcdMemberHealth> {
  return judge(member, await statusAt(client, member.clientUrls[0], signal));
}

/** Its status, or else why there is none. */
async function statusAt(
  client: EtcdClient,
  endpoint: string | undefined,
  signal: AbortSignal,
): Promise<Status | string> {
  if (!endpoint) return 'it has never started';
  return client.call({ endpoint, within: ANSWER_WITHIN, signal }, STATUS).catch(messageOf);
}

function judge(member: EtcdMember, status: Status | string): EtcdMemberHealth {
  const silent = { ...member, isHealthy: false, isLeader: false };
  if (typeof status === 'string') return { ...silent, problem: status };
  if (status.id !== member.id) return { ...silent, problem: 'another etcd has its address' };
  const { leader, version, size, sizeInUse, quota, revision } = status;
  return {
    ...member,
    isHealthy: leader !== '0',
    problem: leader === '0' ? 'it has no leader' : undefined,
    isLeader: leader === member.id,
    version,
    size,
    sizeInUse,
    quota: quota || undefined,
    revision,
  };
}

function alarmIn(error: string, members: readonly EtcdMember[]): EtcdAlarm | undefined {
  const kind = /alarm:\s*([A-Z]+)/.exec(error)?.[1];
  if (!kind) return undefined;
  const memberId = BigInt(/memberID:\s*(\d+)/.exec(error)?.[1] ?? 0).toString(16);
  return { kind, memberId, member: members.find(({ id }) => id === memberId)?.name || memberId };
}

/** All that is wrong with an etcd cluster, the gravest first, each with its remedy. A learner is never a problem. */
export function etcdProblems({ members, hasQuorum, alarms }: EtcdHealth): Problem[] {
  const voters = votersOf(members);
  const down = voters.filter(({ isHealthy }) => !isHealthy);
  const lostQuorum = {
    message: `etcd has no quorum: ${voters.length - down.length} of its ${voters.length} voters are healthy, and it needs ${Math.floor(voters.length / 2) + 1}`,
    hint: 'Bring the others back. If they are gone for good, rebuild from a backup with `tkadm restore`.',
  };
  return [
    ...(hasQuorum ? [] : [lostQuorum]),
    ...alarms.map(alarmProblem),
    ...down.map((member) => ({
      message: `The etcd member ${nameOf(member)} is not healthy: ${member.problem}`,
      hint: hasQuorum
        ? `Bring it back. If it is gone for good, run \`tkadm etcd member remove ${member.name || member.id}\` on a control plane.`
        : undefined,
    })),
  ];
}

export function alarmProblem({ kind, member }: EtcdAlarm): Problem {
  const message = `etcd refuses writes, since ${member} raised the alarm ${kind}`;
  return kind === 'NOSPACE'
    ? {
        message: `${message}: its database has reached its quota`,
        hint: 'Run `tkadm etcd alarm disarm` on a control plane. It compacts and defragments first.',
      }
    : {
        message: `${message}: its data differs from the others'`,
        hint: `Replace that member: \`tkadm reset\` there, \`tkadm etcd alarm disarm ${kind}\` on another control plane, and join it again.`,
      };
}

/** A missing quorum, which may come back by itself. With an alarm there is nothing to wait for. */
export function lackOfQuorum(health: EtcdHealth): Problem | undefined {
  return health.hasQuorum || health.alarms.length > 0 ? undefined : etcdProblems(health)[0];
}
