import type { Problem } from '../../base/errors/error.js';
import { TkadmError } from '../../base/errors/error.js';
import { type Session, type SessionOptions, withSession } from '../../engine/session.js';
import { podFlag } from '../../model/components/pods.js';
import { alarmProblem, etcdProblems } from '../../ports/etcd/health.js';
import { type EtcdAlarm, type EtcdHealth, type EtcdMemberHealth, nameOf, votersOf } from '../../ports/etcd/members.js';
import { readManifest } from '../../ports/files/manifests.js';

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

/** What `checkEtcd` returns. */
export interface EtcdReport extends EtcdHealth {
  /** All that is wrong, the gravest first, each with its remedy. */
  readonly problems: readonly Problem[];
  /** What to do about each kind of alarm that is raised. */
  readonly remedies: Readonly<Record<string, string | undefined>>;
}

/** etcd's members, how each is doing, and its alarms. It needs neither the API server nor quorum. */
export async function checkEtcd(options: SessionOptions = {}): Promise<EtcdReport> {
  const health = await withSession(options, ({ etcd }) => etcd.using({ timeout: 0 }).health());
  const remedies = Object.fromEntries(health.alarms.map((alarm) => [alarm.kind, alarmProblem(alarm).hint]));
  return { ...health, problems: etcdProblems(health), remedies };
}

/** Gives each member's free space back to its disk, one at a time and the leader last. It needs quorum, and no CORRUPT. */
export function defragmentEtcd(options: SessionOptions = {}): Promise<Defragmented[]> {
  return withSession(options, async (session) => {
    const health = await session.etcd.health(({ hasQuorum }) => hasQuorum);
    refuseCorrupt(health);
    requireQuorum(health, 'Without quorum, etcd is not defragmented');
    return defragmentAll(session, health);
  });
}

/** Clears alarms, and returns those that it cleared. For NOSPACE it first drops etcd's history and defragments. */
export function disarmEtcdAlarms(options: DisarmEtcdAlarmsOptions = {}): Promise<EtcdAlarm[]> {
  return withSession(options, async (session) => {
    const { etcd } = session;
    const kinds = (options.kinds?.length ? options.kinds : ['NOSPACE']).map(alarmKind);
    const look = async (): Promise<EtcdHealth> => {
      const now = await etcd.health();
      if (!kinds.includes('CORRUPT')) refuseCorrupt(now);
      return now;
    };
    const asked = ({ alarms }: EtcdHealth, kind: string): EtcdAlarm[] =>
      alarms.filter((alarm) => alarm.kind === kind && kinds.includes(kind));
    const health = await look();
    if (health.alarms.length > 0) requireQuorum(health, 'Without quorum, etcd cannot clear an alarm');
    // First, since etcd refuses to compact until then.
    const corrupt = asked(health, 'CORRUPT');
    for (const alarm of corrupt) await etcd.disarm(alarm);
    if (asked(health, 'NOSPACE').length === 0) return corrupt;
    await makeRoom(session, health);
    // That may have taken minutes, in which other members raised theirs.
    const full = asked(await look(), 'NOSPACE');
    for (const alarm of full) await etcd.disarm(alarm);
    return [...corrupt, ...full];
  });
}

function refuseCorrupt({ alarms }: EtcdHealth): void {
  const corrupt = alarms.find(({ kind }) => kind === 'CORRUPT');
  if (corrupt) throw new TkadmError({ code: 'etcd-corrupt', ...alarmProblem(corrupt) });
}

function requireQuorum(health: EtcdHealth, message: string): void {
  if (health.hasQuorum) return;
  throw new TkadmError({ code: 'etcd-unhealthy', message, problems: etcdProblems({ ...health, alarms: [] }) });
}

function alarmKind(word: string): string {
  if (ALARM_KINDS.includes(word.toUpperCase())) return word.toUpperCase();
  const message = `etcd has no alarm called ${JSON.stringify(word)}`;
  throw new TkadmError({ code: 'unknown-etcd-alarm', message, hint: `Give ${ALARM_KINDS.join(' or ')}.` });
}

async function makeRoom(session: Session, health: EtcdHealth): Promise<void> {
  const { etcd, host, gate } = session;
  const revision = (
    health.members.find(({ isLeader }) => isLeader) ?? health.members.find(({ isHealthy }) => isHealthy)
  )?.revision;
  if (revision) await etcd.compact(revision);
  const sizes = await defragmentAll(session, health);
  const pod = await readManifest(host, 'etcd');
  // Before 3.6 a member does not tell its quota, and this node's is the best guess.
  const ownQuota = pod && (Number(podFlag(pod, 'quota-backend-bytes')) || DEFAULT_QUOTA);
  const [full] = sizes
    .map((size) => ({
      ...size,
      quota: health.members.find(({ name }) => name === size.member)?.quota ?? ownQuota ?? 0,
    }))
    .filter(({ after, quota }) => quota > 0 && after >= quota * NEARLY_FULL)
    .sort((first, second) => second.after / second.quota - first.after / first.quota);
  if (!full || gate.dryRun) return;
  const { quota } = full;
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
  for (const member of voters.filter(({ isHealthy }) => !isHealthy)) {
    gate.report.warn(`${nameOf(member)} is not healthy, and will not be defragmented: ${member.problem}`, {
      hint: 'If quorum needs all the others, etcd takes no writes while one of them is at work.',
    });
  }
  const sizes: Defragmented[] = [];
  for (const member of voters.filter(({ isHealthy }) => isHealthy)) {
    await etcd.defragment(member);
    const itself = (health: EtcdHealth): EtcdMemberHealth | undefined =>
      health.members.find(({ id }) => id === member.id);
    const now = itself(await etcd.health((health) => itself(health)?.isHealthy === true));
    if (!now?.isHealthy) {
      const message = `${nameOf(member)} is not healthy after defragmenting, so the others were left alone: ${now?.problem ?? 'it was removed'}`;
      throw new TkadmError({ code: 'etcd-unhealthy', message, hint: 'Run `tkadm status` on its node.' });
    }
    sizes.push({ member: member.name, before: member.size ?? 0, after: (gate.dryRun ? now.sizeInUse : now.size) ?? 0 });
  }
  return sizes;
}
