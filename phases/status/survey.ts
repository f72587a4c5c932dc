import { posix } from 'node:path';
import type { V1Pod } from '@kubernetes/client-node';
import { tagOf } from '../../lib/components/images.js';
import { resolveCluster, resolveInit } from '../../lib/config/resolve.js';
import type { ResolvedCluster } from '../../lib/config/resolved.js';
import { CONTROL_PLANE_PODS } from '../../lib/diagnosis/wait.js';
import { podFlag } from '../../lib/etcd/access.js';
import { findNodeDefaults } from '../../lib/node/found-defaults.js';
import { kubeconfigPath } from '../../lib/node/paths.js';
import { describeNode, readClusterConfiguration, readManifest } from '../../lib/node/stored-config.js';
import { recallPatches } from '../../lib/patches/remembered.js';
import { DEFERRED_JOIN, etcdNodeRecord } from '../../lib/plan/record.js';
import { isSupported } from '../../lib/versions/table.js';
import { tryParseVersion } from '../../lib/versions/version.js';
import { callersConnection, type Session, type SessionOptions } from '../../lib/workflow/session.js';
import { check, type StatusCheck, type StatusContext } from './check.js';
import { registrationStatus } from './cluster.js';

/** What is down must not hold up the report on it. */
const BRIEFLY = 1_000;

/** Learns what this node is from its own files and, if the API answers, from the cluster. */
export async function survey(
  session: Session,
  options: SessionOptions,
): Promise<{ context: StatusContext; api: StatusCheck }> {
  const { host, gate } = session;
  const pods = new Map<string, V1Pod>();
  for (const name of CONTROL_PLANE_PODS) {
    const pod = await readManifest(host, name).catch(() => undefined);
    if (pod) pods.set(name, pod);
  }
  const record = await etcdNodeRecord(host).catch(() => undefined);
  const isUnregistered = record !== undefined && (await host.stat(DEFERRED_JOIN)) !== undefined;
  const isControlPlane = pods.size > 0 && !record;
  const own = {
    kubeconfig: kubeconfigPath(isControlPlane && (await host.stat(kubeconfigPath('admin'))) ? 'admin' : 'kubelet'),
  };
  const cluster = session.cluster.using({ ...(callersConnection(options, host) ?? own), timeout: BRIEFLY });

  let stored: ResolvedCluster | undefined;
  const api = await check(isUnregistered ? 'registration' : 'cluster API', async () => {
    if (isUnregistered) return registrationStatus(host);
    stored = await readClusterConfiguration(cluster);
    return { detail: 'answers' };
  });
  const init = record?.init ?? (await describeNode(host));
  const found = await findNodeDefaults(host, { ...init, isControlPlane: true });
  // A worker advertises no address, but the resolver wants one.
  const { node } = resolveInit({ init }, { ...found, advertiseAddress: found.advertiseAddress ?? '127.0.0.1' }).config;
  const rememberedPatches = await recallPatches(host).catch(() => undefined);
  const recorded = record && resolveCluster(record.cluster);
  const config = {
    cluster: recorded ? { ...(stored ?? recorded), etcd: recorded.etcd } : (stored ?? clusterFrom(pods)),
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
      pods,
      isUnregistered,
      hasStoredConfig: stored !== undefined,
    },
  };
}

/** As much of the cluster's config as finding this node's certificates and version takes. */
function clusterFrom(pods: ReadonlyMap<string, V1Pod>): ResolvedCluster {
  const api = pods.get('kube-apiserver');
  const tag = api && tagOf(api).replace('_', '+');
  const ca = podFlag(api, 'client-ca-file');
  const endpoints = podFlag(api, 'etcd-servers')?.split(',');
  return resolveCluster({
    kubernetesVersion: tag && tryParseVersion(tag) && isSupported(tag) ? tag : undefined,
    certificatesDir: ca && posix.dirname(ca),
    etcd: endpoints && !pods.has('etcd') ? { external: { endpoints } } : undefined,
  });
}
