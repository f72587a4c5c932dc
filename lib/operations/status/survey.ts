import { callersConnection, contextFor, type Session } from '../../engine/session.js';
import type { ResolvedCluster } from '../../model/config/resolved.js';
import { kubeconfigPath } from '../../model/paths.js';
import type { ObservedNode } from '../../node/observe/observe.js';
import { clusterOn, nodeSettingsOf, ownConnection } from '../../node/observe/settings.js';
import { readClusterConfiguration } from '../../node/stored/cluster-config.js';
import type { ClusterPort } from '../../ports/cluster/port.js';
import { check, PATIENCE, type StatusCheck, type StatusContext } from './check.js';
import { registrationStatus } from './cluster.js';

/** What is down must not hold up the report on it. */
const BRIEFLY = 1_000;

/** Adds the cluster's config to what is observed of the node, if the API answers. */
export async function survey(
  session: Session,
  observed: ObservedNode,
): Promise<{ context: StatusContext; api: StatusCheck }> {
  const { host, options, signal } = session;
  const { isUnregistered } = observed;
  const hasAdmin = (await host.stat(kubeconfigPath('admin'))) !== undefined;
  const connection = callersConnection(options, host) ?? ownConnection(hasAdmin ? observed : { role: 'worker' });
  const isDown = isUnregistered || (await failsAtOnce(session.cluster.using(connection), signal));
  const cluster = session.cluster.using({ ...connection, timeout: isDown ? BRIEFLY : PATIENCE });

  let stored: ResolvedCluster | undefined;
  const api = await check(isUnregistered ? 'registration' : 'cluster API', async () => {
    if (isUnregistered) return registrationStatus(host);
    stored = clusterOn(observed, await readClusterConfiguration(cluster));
    return { detail: 'answers' };
  });
  const config = { cluster: stored ?? observed.cluster, node: await nodeSettingsOf(host, observed), given: {} };
  const etcd = session.etcd.using({ cluster, timeout: BRIEFLY });
  const hasStoredConfig = stored !== undefined;
  return {
    api,
    context: { ...contextFor({ ...session, cluster, etcd }, config), observed, hasStoredConfig },
  };
}

/** Tells an API server that refuses connections from one that is only slow. */
async function failsAtOnce(cluster: ClusterPort, signal: AbortSignal): Promise<boolean> {
  const soon = AbortSignal.timeout(BRIEFLY);
  return cluster.probe('/livez', AbortSignal.any([signal, soon])).then(
    () => false,
    () => !soon.aborted,
  );
}
