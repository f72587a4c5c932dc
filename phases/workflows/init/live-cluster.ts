// Init must not take a cluster that is in use for its own unfinished work, whatever the node's record says.

import type { Problem } from '../../../lib/base/errors/error.js';
import type { PrepareContext } from '../../../lib/engine/workflow.js';
import type { ResolvedCluster, ResolvedConfig } from '../../../lib/model/config/resolved.js';
import { dumpClusterConfiguration, parseClusterConfiguration } from '../../../lib/model/documents/stored.js';
import { NODES, type ObjectRef, SYSTEM_NAMESPACE } from '../../../lib/model/objects/refs.js';
import { kubeconfigPath } from '../../../lib/model/paths.js';
import { alreadySetUp, unlessUnreadable } from '../../../lib/node/history/earlier-run.js';
import { rotatedCertificatePath } from '../../../lib/node/kubelet/certificate.js';
import type { ObservedNode } from '../../../lib/node/observe/observe.js';
import { apiServerAddress } from '../../../lib/node/observe/observe.js';
import { clusterSettings, differences, type Settings } from '../../../lib/node/store/settings.js';
import type { NodeState } from '../../../lib/node/store/state.js';
import { readClusterConfiguration } from '../../../lib/node/stored/cluster-config.js';
import type { ClusterPort } from '../../../lib/ports/cluster/port.js';

const APPS = { apiVersion: 'apps/v1', namespace: SYSTEM_NAMESPACE };
const COREDNS: ObjectRef = { ...APPS, kind: 'Deployment', name: 'coredns' };
const KUBE_PROXY: ObjectRef = { ...APPS, kind: 'DaemonSet', name: 'kube-proxy' };

/** What init is about to do, on a node whose manifest has its API server at `api`. */
export interface Intent {
  readonly config: ResolvedConfig;
  readonly settings: Settings;
  readonly api: string | undefined;
}

/** Refuses a node that is in a cluster, although it has no record of init. */
export async function refuseMember(
  context: PrepareContext,
  config: ResolvedConfig,
  observed: ObservedNode,
): Promise<void> {
  const { host, phases } = context;
  const [api, server] = [apiServerAddress(observed), observed.kubelet.memberOf];
  if (api === undefined) {
    if (server !== undefined) throw alreadySetUp(`this node is a member of the cluster at ${server}`);
    return;
  }
  // A script that ran the phases one by one may go on with those that it has not run.
  if (server === undefined && !phases.some((path) => /^(control-plane|etcd|upload-config)$/.test(path))) return;
  const stored = await readClusterConfiguration(ownApi(context, api)).catch(() => undefined);
  if (server === undefined && !stored && !(await unlessUnreadable(host.stat(rotatedCertificatePath(config))))) return;
  const problems = stored && storedDifferences(stored, config);
  throw alreadySetUp(`this node is a control plane at ${api} that \`tkadm init\` did not make`, problems);
}

/** Refuses to change the cluster of an unfinished init once other nodes have joined, or single phases completed it. */
export async function refuseChangeInUse(context: PrepareContext, intent: Intent, earlier: NodeState): Promise<void> {
  const { config, settings, api } = intent;
  if (api === undefined) return;
  const stored = await readClusterConfiguration(ownApi(context, api)).catch(() => undefined);
  if (!stored) return;
  const corrections = differences(earlier.settings, settings);
  const problems = corrections.length > 0 ? corrections : storedDifferences(stored, config);
  // It has answered once, so it is only slow if it takes longer now.
  if (problems.length > 0 && (await isInUse(ownApi(context, api, 10_000), stored)))
    throw alreadySetUp('the cluster of an unfinished init has gone into use, with another config', problems);
}

function ownApi({ cluster, options }: PrepareContext, api: string, timeout = 1_000): ClusterPort {
  const kubeconfig = kubeconfigPath('admin', options.kubeconfigDirectory);
  return cluster.using({ kubeconfig, server: `https://${api}`, timeout, awaitsAnswer: true });
}

async function isInUse(cluster: ClusterPort, { dns, proxy }: ResolvedCluster): Promise<boolean> {
  let nodes = 0;
  for await (const _ of cluster.rows(NODES)) if (++nodes > 1) return true;
  const addons = [...(dns.disabled ? [] : [COREDNS]), ...(proxy.disabled ? [] : [KUBE_PROXY])];
  const found = await Promise.all(addons.map((ref) => cluster.get(ref)));
  return found.length > 0 && found.every(Boolean);
}

function storedDifferences(stored: ResolvedCluster, { cluster }: ResolvedConfig): Problem[] {
  const asStored = parseClusterConfiguration(dumpClusterConfiguration(cluster));
  return differences(
    clusterSettings({ cluster: stored, given: {} }),
    clusterSettings({ cluster: asStored, given: {} }),
  );
}
