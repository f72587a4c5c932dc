import { TkadmError } from '../errors/error.js';
import { readManifest } from '../node/stored-config.js';
import { type Session, type SessionOptions, withSession } from '../workflow/session.js';
import { podFlag } from './access.js';
import { alarmProblem, etcdProblems } from './health.js';
import { type EtcdAlarm, type EtcdHealth, nameOf, votersOf } from './members.js';

/** How one member's database shrank, in bytes. */
export interface Defragmented {
  readonly member: string;
  readonly before: number;
  /** In a dry run, an estimate. */
  readonly after: number;
}

/** Which alarms to clear. */
export interface DisarmEtcdAlarmsOptions extends SessionOptions {
  /** `NOSPACE` by default. `CORRUPT` is cleared only if it is named here. */
  readonly kinds?: readonly string[];
}

const ALARM_KINDS = ['NOSPACE', 'CORRUPT'];
const NEARLY_FULL = 0.8;
const DEFAULT_QUOTA = 2 * 2 ** 30;

/** etcd's members, how each is doing, and its alarms. It needs neither the API server nor quorum. */
export function checkEtcd(options: SessionOptions = {}): Promise<EtcdHealth> {
  return withSession(options, ({ etcd }) => etcd.using({ timeout: 0 }).health());
}

/** Gives each member's free space back to its disk, one at a time and the leader last. */
export function defragmentEtcd(options: SessionOptions = {}): Promise<Defragmented[]> {
  return withSession(options, async (session) => defragmentAll(session, await session.etcd.health()));
}

/** Clears alarms, and returns those that it cleared. For NOSPACE it first drops etcd's history and defragments. */
export function disarmEtcdAlarms(options: DisarmEtcdAlarmsOptions = {}): Promise<EtcdAlarm[]> {
  return withSession(options, async (session) => {
    const { etcd } = session;
    const kinds = (options.kinds?.length ? options.kinds : ['NOSPACE']).map(alarmKind);
    const health = await etcd.health();
    const asked = (kind: string): EtcdAlarm[] =>
      health.alarms.filter((alarm) => alarm.kind === kind && kinds.includes(kind));
    const corrupt = health.alarms.find(({ kind }) => kind === 'CORRUPT');
    if (corrupt && !kinds.includes('CORRUPT')) throw new TkadmError({ code: 'etcd-corrupt', ...alarmProblem(corrupt) });
    if (!health.hasQuorum && health.alarms.length > 0) {
      const message = 'Without quorum, etcd cannot clear an alarm';
      throw new TkadmError({ code: 'etcd-unhealthy', message, problems: etcdProblems({ ...health, alarms: [] }) });
    }
    // First, since etcd refuses to compact until then.
    for (const alarm of asked('CORRUPT')) await etcd.disarm(alarm);
    if (asked('NOSPACE').length > 0) await makeRoom(session, health);
    for (const alarm of asked('NOSPACE')) await etcd.disarm(alarm);
    return [...asked('CORRUPT'), ...asked('NOSPACE')];
  });
}

function alarmKind(word: string): string {
  if (ALARM_KINDS.includes(word.toUpperCase())) return word.toUpperCase();
  const message = `etcd has no alarm called ${JSON.stringify(word)}`;
  throw new TkadmError({ code: 'unknown-etcd-alarm', message, hint: `Give ${ALARM_KINDS.join(' or ')}.` });
}

async function makeRoom(session: Session, health: EtcdHealth): Promise<void> {
  const { etcd, host, gate } = session;
  const leader = health.members.find(({ isLeader }) => isLeader);
  if (leader?.revision) await etcd.compact(leader.revision);
  const sizes = await defragmentAll(session, health);
  const pod = await readManifest(host, 'etcd');
  const quota = leader?.quota ?? (pod && (Number(podFlag(pod, 'quota-backend-bytes')) || DEFAULT_QUOTA));
  const [full] = sizes.sort((first, second) => second.after - first.after);
  if (!full || !quota || quota < 0 || gate.dryRun || full.after < quota * NEARLY_FULL) return;
  const message = `Even without its history, ${full.member} holds ${full.after} bytes, and its quota is ${quota}`;
  const hint = 'Delete objects that you do not need, or raise quota-backend-bytes in `etcd.local.extraArgs`.';
  if (full.after < quota) return gate.report.warn(`${message}, so the alarm will soon be back`, { hint });
  throw new TkadmError({
    code: 'etcd-still-full',
    message: `${message}. The alarm was left raised`,
    hint: `${hint} Then run the same command again.`,
  });
}

async function defragmentAll({ etcd, gate }: Session, { members }: EtcdHealth): Promise<Defragmented[]> {
  const voters = votersOf(members).sort((first, second) => Number(first.isLeader) - Number(second.isLeader));
  const sizes: Defragmented[] = [];
  for (const member of voters) {
    if (member.size === undefined) {
      gate.report.warn(`${nameOf(member)} was not defragmented: ${member.problem}`);
      continue;
    }
    await etcd.defragment(member);
    const now = (await etcd.health()).members.find(({ id }) => id === member.id);
    if (now?.size === undefined) {
      const message = `${nameOf(member)} does not answer after defragmenting, so the others were left alone`;
      throw new TkadmError({ code: 'etcd-unhealthy', message, hint: 'Run `tkadm status` on its node.' });
    }
    sizes.push({ member: member.name, before: member.size, after: (gate.dryRun && now.sizeInUse) || now.size });
  }
  return sizes;
}
