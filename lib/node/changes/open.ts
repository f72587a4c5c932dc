// The start of a command that changes a node which is set up and running, whichever tool made it.

import { TkadmError } from '../../base/errors/error.js';
import { callersConnection } from '../../engine/session.js';
import type { PrepareContext } from '../../engine/workflow.js';
import { COMPONENT_NAMES } from '../../model/components/catalog.js';
import type { ResolvedCluster, ResolvedNode } from '../../model/config/resolved.js';
import { KUBELET_FLAGS, kubeconfigPath, manifestPath } from '../../model/paths.js';
import type { ClusterConnection, ClusterPort } from '../../ports/cluster/port.js';
import { requireRoot } from '../checks/root.js';
import { requireLinux } from '../defaults/found.js';
import type { ObservedNode } from '../observe/observe.js';
import { observeNode, requireIntact } from '../observe/observe.js';
import type { RunChoices } from '../observe/settings.js';
import { clusterOn, nodeSettingsOf, ownConnection } from '../observe/settings.js';
import { PATCHES_FILE } from '../store/patches.js';
import { PLAN_RECORD } from '../store/plan.js';
import { readClusterConfiguration } from '../stored/cluster-config.js';
export interface RunningNode {
  readonly observed: ObservedNode;
  readonly node: ResolvedNode;
  /** The cluster's config, as it holds for this node. */
  readonly stored: ResolvedCluster;
  readonly connection: ClusterConnection;
  readonly cluster: ClusterPort;
}

/** Observes the node, and refuses a host that is none or whose files cannot be trusted. It needs no API server. */
export async function requireNode(
  { host, report }: Pick<PrepareContext, 'host' | 'report'>,
  choices: RunChoices,
): Promise<Pick<RunningNode, 'observed' | 'node'>> {
  await requireLinux(host);
  await requireRoot(host, report, choices.ignorePreflightErrors ?? []);
  const observed = await observeNode(host);
  // The kubelet's config is not among them: writing it again is how a damaged one is fixed.
  requireIntact(observed, [...COMPONENT_NAMES.map(manifestPath), KUBELET_FLAGS, PATCHES_FILE, PLAN_RECORD]);
  if (!observed.kubelet.hasKubeconfig) {
    const message = `This host is not a node of a cluster: it has no ${kubeconfigPath('kubelet')}`;
    throw new TkadmError({ code: 'not-a-node', message, hint: 'Run this on a host that init or join has set up.' });
  }
  return { observed, node: await nodeSettingsOf(host, observed, choices) };
}

/** Observes the node, and reads the cluster's config. */
export async function openNode(
  context: Pick<PrepareContext, 'host' | 'cluster' | 'report' | 'options'>,
  choices: RunChoices,
): Promise<RunningNode> {
  const { observed, node } = await requireNode(context, choices);
  // Writing it anew would silently drop what was added by hand, such as the flag that decrypts Secrets.
  if (observed.role === 'control-plane' && !observed.manifests.has('kube-apiserver')) {
    throw new TkadmError({
      code: 'missing-manifest',
      message: `Nothing was changed: this node is a control plane, and has no ${manifestPath('kube-apiserver')}`,
      hint: "Put it back, or write it again with `tkadm init phase control-plane apiserver --config FILE`, where FILE has the cluster's ClusterConfiguration.",
    });
  }
  const connection = callersConnection(context.options, context.host) ?? ownConnection(observed);
  const cluster = context.cluster.using({ ...connection, timeout: node.timeouts.kubernetesAPICall });
  return { observed, node, connection, cluster, stored: clusterOn(observed, await readClusterConfiguration(cluster)) };
}
