import { messageOf } from '../../../lib/base/errors/error.js';
import { callersConnection } from '../../../lib/engine/session.js';
import type { PrepareContext, Prepared } from '../../../lib/engine/workflow.js';
import type { Config } from '../../../lib/model/config/config.js';
import { locate } from '../../../lib/model/config/locate.js';
import { invalidConfig } from '../../../lib/model/config/report.js';
import type { LocalEtcd } from '../../../lib/model/config/resolved.js';
import { resolveReset } from '../../../lib/model/documents/maintenance.js';
import { kubeconfigPath, RETIRED_ETCD } from '../../../lib/model/paths.js';
import { requireRoot } from '../../../lib/node/checks/root.js';
import { reportWarnings, requireLinux } from '../../../lib/node/defaults/found.js';
import { observeNode } from '../../../lib/node/observe/observe.js';
import { nodeSettingsOf } from '../../../lib/node/observe/settings.js';
import { readClusterConfiguration } from '../../../lib/node/stored/cluster-config.js';
import { readManifest } from '../../../lib/ports/files/manifests.js';

/** A node is often reset because its API server is down. */
const API_PATIENCE = 1_500;

/**
 * Describes the node from its own files, however damaged.
 * The config has a local etcd only if this node has a member, and this run is to remove it.
 */
export async function prepareReset(context: PrepareContext): Promise<Prepared> {
  const { given, host, report, phases } = context;
  await requireLinux(host);
  const { reset, warnings } = resolveReset(given);
  reportWarnings(report, warnings);
  refuseExpiry(given);
  const { ignorePreflightErrors = [], timeouts, certificatesDir } = reset;
  if (phases.includes('preflight')) await requireRoot(host, report, ignorePreflightErrors);

  const seen = await observeNode(host);
  const observed = { ...seen, criSocket: given.reset?.criSocket ?? seen.criSocket };
  const node = await nodeSettingsOf(host, observed, { timeouts, ignorePreflightErrors });
  const local = phases.includes('remove-etcd-member') ? await findLocalEtcd(context, node.role) : undefined;
  const cluster = { ...observed.cluster, certificatesDir, etcd: { local } };
  return { config: { cluster, node, given: { ...given, reset } } };
}

function refuseExpiry(given: Config): void {
  if (!given.reset?.unmountFlags?.includes('MNT_EXPIRE')) return;
  const message = 'has MNT_EXPIRE, which the umount program cannot pass on';
  const hint = 'Leave it out: a plain unmount also leaves alone what is in use.';
  throw invalidConfig([{ subject: 'unmountFlags', location: locate(given, 'reset.unmountFlags'), message, hint }]);
}

/** The manifest says what really runs here. It never guesses: the usual folder may be another etcd's. */
async function findLocalEtcd(context: PrepareContext, role: string): Promise<LocalEtcd | undefined> {
  const { host, cluster, options } = context;
  const fromManifest = await orWarn(context, async () => {
    const volumes = ((await readManifest(host, 'etcd')) ?? (await readManifest(host, RETIRED_ETCD)))?.spec?.volumes;
    return volumes?.find(({ name }) => name === 'etcd-data')?.hostPath?.path;
  });
  if (fromManifest) return { dataDir: fromManifest };
  if (role !== 'control-plane') return undefined;
  const connection = callersConnection(options, host) ?? { kubeconfig: kubeconfigPath('admin') };
  const stored = await orWarn(context, () =>
    readClusterConfiguration(cluster.using({ ...connection, timeout: API_PATIENCE, awaitsAnswer: true })),
  );
  return stored?.etcd.local;
}

async function orWarn<T>({ report, signal }: PrepareContext, read: () => Promise<T>): Promise<T | undefined> {
  try {
    return await read();
  } catch (error) {
    signal.throwIfAborted();
    report.warn(`While looking for etcd's data folder: ${messageOf(error)}`, { hint: 'The reset goes on without it.' });
    return undefined;
  }
}
