// The quorum checks and the snapshot that come before a restart of this node's etcd member.

import { posix } from 'node:path';
import { TkadmError } from '../../base/errors/error.js';
import type { PhaseContext } from '../../engine/phase.js';
import { podFlag } from '../../model/components/pods.js';
import { TMP_DIRECTORY } from '../../model/paths.js';
import { etcdProblems } from '../../ports/etcd/health.js';
import { type EtcdHealth, hasPeerUrl, survivesStop, votersOf } from '../../ports/etcd/members.js';
import { readManifest } from '../../ports/files/manifests.js';
import { nameOfDraft } from '../../ports/host/host.js';
import { ignoring } from '../checks/check.js';
import { containersOf } from './containers.js';
import type { RolloutContext } from './step.js';
import { inTurn } from './turn.js';

const SNAPSHOT_NAME = /^tkadm-etcd-[\dT-]+\.db$/;
const SNAPSHOTS_KEPT = 3;
/** The path prefix of the backup taken before etcd's minor version changes. Only the next such upgrade replaces it. */
export const WAY_BACK: string = `${TMP_DIRECTORY}/tkadm-before-etcd-upgrade`;

/** Whether a file in the tmp folder is one that tkadm saved of its own accord, or the draft of one. */
export function isAutomaticBackup(file: string): boolean {
  const name = nameOfDraft(file) ?? file;
  return (
    SNAPSHOT_NAME.test(name) || ['backup', 'db', 'yaml'].some((end) => name === `${posix.basename(WAY_BACK)}.${end}`)
  );
}

/** Whether the other voters would lose their quorum without this node's. A lone member has no others. */
export async function quorumNeedsThisNode({ host }: Pick<PhaseContext, 'host'>, health: EtcdHealth): Promise<boolean> {
  const peerUrls = podFlag(await readManifest(host, 'etcd'), 'initial-advertise-peer-urls')?.split(',') ?? [];
  const voters = votersOf(health.members);
  const own = voters.find((member) => peerUrls.some((url) => hasPeerUrl(member, url)));
  return voters.length > 1 && own?.isHealthy === true && !survivesStop(health, own.id);
}

/** Only ignoring `EtcdQuorum` by name accepts an outage. `all` does not, since it is often left over from init. */
export function acceptsOutage({ config }: Pick<RolloutContext, 'config'>): boolean {
  return config.node.ignorePreflightErrors.includes('etcdquorum');
}

/**
 * Whether a restart here would end the quorum of a cluster that has a member down. With all members healthy, one or two
 * of them cannot avoid a pause, and are back when the restart is over.
 */
async function wouldLoseQuorum(context: RolloutContext, health: EtcdHealth): Promise<boolean> {
  return votersOf(health.members).some(({ isHealthy }) => !isHealthy) && quorumNeedsThisNode(context, health);
}

/** Whether one more restart would stop the whole cluster. If this member is down or no member answers, it cannot. */
export async function isTooRiskyToRestart(context: RolloutContext): Promise<boolean> {
  if (acceptsOutage(context) || (await containersOf(context, 'etcd'))[0]?.state !== 'running') return false;
  const health = await context.etcd.health().catch(() => undefined);
  return health !== undefined && wouldLoseQuorum(context, health);
}

/** Refuses early what the rollout would refuse. A member that is down for another node's rollout is waited for. */
export async function requireSpareMember(context: RolloutContext): Promise<void> {
  const health = await context.etcd.health();
  if (acceptsOutage(context) || !(await wouldLoseQuorum(context, health))) return judgeQuorum(context, health);
  await inTurn(context, { isRepair: true }, () => checkQuorum(context));
}

/** Refuses to go on if another member is down and the quorum depends on this one. Call it during the node's turn. */
export async function checkQuorum(context: RolloutContext): Promise<void> {
  // A member that has only just been restarted may need a moment.
  await judgeQuorum(
    context,
    await context.etcd.health(({ members }) => votersOf(members).every(({ isHealthy }) => isHealthy)),
  );
}

async function judgeQuorum(context: RolloutContext, health: EtcdHealth): Promise<void> {
  if (!(await quorumNeedsThisNode(context, health))) return;
  if (acceptsOutage(context) || !(await wouldLoseQuorum(context, health)))
    return context.report.warn(
      "etcd loses its quorum while this node's member restarts, and the API is away meanwhile",
    );
  throw new TkadmError({
    code: 'etcd-quorum-at-risk',
    message: "etcd was not restarted: it would lose its quorum while this node's member is down",
    problems: etcdProblems(health),
    hint: `Bring the other members back first, or accept a short outage with ${ignoring(['EtcdQuorum'])}.`,
  });
}

/** Saves a snapshot of etcd, and deletes all but the newest few. */
export async function snapshotEtcd({
  host,
  etcd,
  clock,
}: Pick<PhaseContext, 'host' | 'etcd' | 'clock'>): Promise<void> {
  const name = `tkadm-etcd-${clock.now().toISOString().slice(0, 19).replaceAll(':', '-')}.db`;
  await host.ensureDirectory({ path: TMP_DIRECTORY, mode: 0o700 });
  await host.writeStream({ path: posix.join(TMP_DIRECTORY, name), mode: 0o600, content: () => etcd.snapshot() });
  const names = (await host.list(TMP_DIRECTORY)) ?? [];
  const older = names.filter((other) => SNAPSHOT_NAME.test(other) && other !== name).slice(0, 1 - SNAPSHOTS_KEPT);
  const drafts = names.filter((other) => nameOfDraft(other) && isAutomaticBackup(other));
  for (const old of [...older, ...drafts]) await host.remove(posix.join(TMP_DIRECTORY, old));
}
