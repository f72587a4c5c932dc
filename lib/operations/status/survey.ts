import { callersConnection, type Session, type SessionOptions } from '../../engine/session.js';
import type { InitConfiguration } from '../../model/config/config.js';
import type { ResolvedCluster } from '../../model/config/resolved.js';
import { resolveCluster, resolveInit } from '../../model/documents/resolve.js';
import { KUBELET_FLAGS, kubeconfigPath } from '../../model/paths.js';
import { findNodeDefaults } from '../../node/defaults/found.js';
import { recallPatches } from '../../node/store/patches.js';
import { DEFERRED_JOIN, etcdNodeRecord } from '../../node/store/plan.js';
import { describeNode, readClusterConfiguration } from '../../node/stored/cluster-config.js';
import { preloadClient } from '../../ports/cluster/credentials.js';
import type { ClusterPort } from '../../ports/cluster/port.js';
import type { HostPort } from '../../ports/host/port.js';
import { check, PATIENCE, type StatusCheck, type StatusContext } from './check.js';
import { registrationStatus } from './cluster.js';
import { clusterFrom, readManifests } from './manifests.js';

/** What is down must not hold up the report on it. */
const BRIEFLY = 1_000;

/** Learns what this node is from its own files and, if the API answers, from the cluster. */
export async function survey(
  session: Session,
  options: SessionOptions,
): Promise<{ context: StatusContext; api: StatusCheck }> {
  const { host, gate } = session;
  const manifests = await readManifests(host);
  const record = await etcdNodeRecord(host).catch(() => undefined);
  const isUnregistered = record !== undefined && (await host.stat(DEFERRED_JOIN)) !== undefined;
  const isControlPlane = manifests.pods.size + manifests.damaged.size > 0 && !record;
  const own = {
    kubeconfig: kubeconfigPath(isControlPlane && (await host.stat(kubeconfigPath('admin'))) ? 'admin' : 'kubelet'),
  };
  const connection = callersConnection(options, host) ?? own;
  const isDown = isUnregistered || (await failsAtOnce(session.cluster.using(connection), gate.signal));
  const cluster = session.cluster.using({ ...connection, timeout: isDown ? BRIEFLY : PATIENCE });

  let stored: ResolvedCluster | undefined;
  const api = await check(isUnregistered ? 'registration' : 'cluster API', async () => {
    if (isUnregistered) return registrationStatus(host);
    stored = await readClusterConfiguration(cluster);
    return { detail: 'answers' };
  });
  const init = record?.init ?? (await describeOwn(host));
  const found = await findNodeDefaults(host, { ...init, isControlPlane: true });
  // A worker advertises no address, but the resolver wants one.
  const { node } = resolveInit({ init }, { ...found, advertiseAddress: found.advertiseAddress ?? '127.0.0.1' }).config;
  const rememberedPatches = await recallPatches(host).catch(() => undefined);
  const recorded = record && resolveCluster(record.cluster);
  const config = {
    cluster: recorded
      ? { ...(stored ?? recorded), etcd: recorded.etcd }
      : (stored ?? (await clusterFrom(host, manifests))),
    node: { ...node, rememberedPatches, role: record ? 'etcd' : isControlPlane ? 'control-plane' : 'worker' },
    given: {},
  } as const;
  const { report, clock, signal } = gate;
  const etcd = session.etcd.using({ cluster, timeout: BRIEFLY });
  return {
    api,
    context: {
      config,
      options: {},
      host,
      cluster,
      etcd,
      report,
      clock,
      signal,
      ...manifests,
      isUnregistered,
      hasStoredConfig: stored !== undefined,
    },
  };
}

/** Tells an API server that refuses connections from one that is only slow. */
async function failsAtOnce(cluster: ClusterPort, signal: AbortSignal): Promise<boolean> {
  await preloadClient();
  const soon = AbortSignal.timeout(BRIEFLY);
  return cluster.probe('/livez', AbortSignal.any([signal, soon])).then(
    () => false,
    () => !soon.aborted,
  );
}

/** Without the kubelet's certificate, its flags still have a name that is not the host's. */
async function describeOwn(host: HostPort): Promise<InitConfiguration> {
  const init = await describeNode(host);
  const flags = await host.readText(KUBELET_FLAGS).catch(() => undefined);
  const name = init.nodeRegistration?.name ?? /--hostname-override=([^\s"]+)/.exec(flags ?? '')?.[1];
  return { ...init, nodeRegistration: { ...init.nodeRegistration, name } };
}
