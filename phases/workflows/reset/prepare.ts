import { messageOf } from '../../../lib/base/errors/error.js';
import { callersConnection } from '../../../lib/engine/session.js';
import type { PrepareContext, Prepared } from '../../../lib/engine/workflow.js';
import type { Config, InitConfiguration } from '../../../lib/model/config/config.js';
import { locate } from '../../../lib/model/config/locate.js';
import { completeInitNode } from '../../../lib/model/config/node-defaults.js';
import { invalidConfig } from '../../../lib/model/config/report.js';
import type { LocalEtcd } from '../../../lib/model/config/resolved.js';
import { resolveReset } from '../../../lib/model/documents/maintenance.js';
import { resolveCluster } from '../../../lib/model/documents/resolve.js';
import { kubeconfigPath, manifestPath } from '../../../lib/model/paths.js';
import { requireRoot } from '../../../lib/node/checks/root.js';
import { findNodeDefaults, reportWarnings, requireLinux } from '../../../lib/node/defaults/found.js';
import { describeNode, readClusterConfiguration, readManifest } from '../../../lib/node/stored/cluster-config.js';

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
