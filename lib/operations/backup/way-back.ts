// What is saved of etcd before a rollout.

import { codeOf, messageOf } from '../../base/errors/error.js';
import type { PhaseContext } from '../../engine/phase.js';
import type { ResolvedCluster } from '../../model/config/resolved.js';
import { manifestPath, TMP_DIRECTORY } from '../../model/paths.js';
import type { Step } from '../../model/steps.js';
import { snapshotEtcd, WAY_BACK } from '../../node/rollout/etcd.js';
import { saveNode } from './save.js';
import { registeredTaints } from './source.js';

type Context = Pick<PhaseContext, 'config' | 'host' | 'cluster' | 'etcd' | 'report' | 'clock'>;

/**
 * Takes a snapshot. Before a step that no rollback can undo, it takes a whole backup instead, for `tkadm restore`.
 * @param stored the cluster's config before this change
 */
export async function saveWayBack(context: Context, steps: readonly Step[], stored: ResolvedCluster): Promise<void> {
  const { config, host, etcd } = context;
  if (!steps.some(({ isOneWay }) => isOneWay)) return snapshotEtcd(context);
  await host.ensureDirectory({ path: TMP_DIRECTORY, mode: 0o700 });
  if (config.node.role === 'control-plane' && (await tryBackup(context, stored))) {
    for (const ending of ['db', 'yaml']) await host.remove(`${WAY_BACK}.${ending}`);
    return;
  }
  await host.writeStream({ path: `${WAY_BACK}.db`, mode: 0o600, content: () => etcd.snapshot() });
  const content = (await host.readFile(manifestPath('etcd'))) ?? '';
  await host.ensureFile({ path: `${WAY_BACK}.yaml`, content, mode: 0o600 });
  await host.remove(`${WAY_BACK}.backup`);
}

/** Files that no archive can be made of are no reason to refuse an upgrade. */
async function tryBackup(context: Context, stored: ResolvedCluster): Promise<boolean> {
  const config = { ...context.config, cluster: stored };
  const taints = (await registeredTaints(context.cluster, config.node.name)) ?? config.node.taints;
  try {
    await saveNode(context, { config, taints, file: `${WAY_BACK}.backup`, overwrite: true });
    return true;
  } catch (error) {
    if (!['incomplete-node', 'backup-too-large', 'encryption-in-use'].includes(codeOf(error) ?? '')) throw error;
    context.report.warn(`Only a snapshot of etcd is saved, which \`tkadm restore\` does not take. ${messageOf(error)}`);
    return false;
  }
}
