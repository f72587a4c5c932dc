import type { Config, InitConfiguration } from '../../lib/config/config.js';
import { locate } from '../../lib/config/locate.js';
import { resolveReset } from '../../lib/config/maintenance.js';
import { completeInitNode } from '../../lib/config/node-defaults.js';
import { invalidConfig } from '../../lib/config/report.js';
import { resolveCluster } from '../../lib/config/resolve.js';
import type { LocalEtcd } from '../../lib/config/resolved.js';
import { messageOf } from '../../lib/errors/error.js';
import { findNodeDefaults, reportWarnings, requireLinux } from '../../lib/node/found-defaults.js';
import { kubeconfigPath, manifestPath } from '../../lib/node/paths.js';
import { describeNode, readClusterConfiguration, readManifest } from '../../lib/node/stored-config.js';
import { requireRoot } from '../../lib/preflight/root.js';
import { callersConnection } from '../../lib/workflow/session.js';
import type { PrepareContext, Prepared } from '../../lib/workflow/workflow.js';

/** A node is often reset because its API server is down. */
const API_PATIENCE = 1_500;
/** The name of etcd's manifest while its data is deleted. The kubelet ignores it, and a later run still finds the folder. */
export const RETIRED_ETCD = '.etcd-retired';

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

  const own = await describeNode(host).catch((): InitConfiguration => ({}));
  const criSocket = given.reset?.criSocket ?? own.nodeRegistration?.criSocket;
  const init = { ...own, timeouts, nodeRegistration: { ...own.nodeRegistration, criSocket, ignorePreflightErrors } };
  const node = completeInitNode(init, await findNodeDefaults(host, { ...init, isControlPlane: false }));
  const role = (await host.stat(manifestPath('kube-apiserver')).catch(() => undefined)) ? 'control-plane' : 'worker';
  const local = phases.includes('remove-etcd-member') ? await findLocalEtcd(context, role) : undefined;
  const cluster = { ...resolveCluster({}), certificatesDir, etcd: { local } };
  return { config: { cluster, node: { ...node, role, bootstrapTokens: [] }, given: { ...given, reset } } };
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
  if (role === 'worker') return undefined;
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
