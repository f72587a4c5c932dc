import { type ConfirmOptions, type Preview, requireConsent } from '../../../lib/engine/confirm.js';
import { type SessionOptions, withSession } from '../../../lib/engine/session.js';
import { requireLinux } from '../../../lib/node/defaults/found.js';
import type { ArchiveSource } from '../../../lib/operations/archive/open.js';
import { type BackupSummary, summaryOf } from '../../../lib/operations/backup/summary.js';
import { openBackup } from '../../../lib/operations/backup/verify.js';
import { type Plan, unfinishedRestore } from '../../restore/record.js';
import { type RunSummary, run } from '../run/run.js';
import { type NodeChoices, restoredConfig } from './node.js';
import { type Restored, restoreWorkflow } from './workflow.js';

/** What to restore, and as which node. `confirm` is asked once the archive has been checked. */
export interface RestoreOptions
  extends Omit<SessionOptions, 'root' | 'kubeconfig'>,
    ArchiveSource,
    NodeChoices,
    ConfirmOptions<BackupSummary & Preview> {}

/** What `restore` returns. It is plain JSON. */
export interface RestoreResult extends Restored, RunSummary {}

/**
 * Makes this host the only control plane of the cluster in an archive. It checks the whole archive first, and moves
 * aside the data and keys that are here. After a failure or a kill, the same call goes on where it stopped.
 */
export async function restore(options: RestoreOptions): Promise<RestoreResult> {
  const workflow = await withSession(options, async ({ host, gate }) => {
    await requireLinux(host);
    const backup = await openBackup(host, options);
    const config = await restoredConfig(host, gate.report, backup, options);
    const stamp = gate.clock
      .now()
      .toISOString()
      .replace(/[-:]|\.\d+/g, '');
    const aside = (await unfinishedRestore(host))?.restore?.aside ?? `before-restore-${stamp}`;
    const plan: Plan = { ...backup, config, aside };
    const planned = restoreWorkflow(plan);
    const summary = summaryOf(backup.archive, backup.cluster);
    const { clusterName, kubernetesVersion, nodeName, createdAt } = summary;
    const question = `This brings back the cluster "${clusterName}" (${kubernetesVersion}) as ${nodeName} had it at ${createdAt}.
Every change since then is undone. Restore it?`;
    await requireConsent(options, { ...summary, question });
    return planned;
  });
  return run(workflow, { ...options, confirm: undefined });
}
