import type { V1Node } from '@kubernetes/client-node';
import { featureGate } from '../../model/config/derived.js';
import type { ResolvedConfig } from '../../model/config/resolved.js';
import { nodeRef } from '../../model/objects/refs.js';
import type { ClusterPort } from '../../ports/cluster/port.js';

/** Waits until the kubelet has registered its Node. */
export function waitForNode(cluster: ClusterPort, name: string, timeout: number): Promise<void> {
  return cluster.waitFor<V1Node>(nodeRef(name), {
    what: `the Node ${name}`,
    timeout,
    hint: "Check that the node's name is the one that the kubelet uses, and read `journalctl -u kubelet`.",
    until: (node) => node !== undefined || 'the kubelet has not registered it yet',
  });
}

export function isReady(node: V1Node): boolean {
  return node.status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True') ?? false;
}

/** Without the NodeLocalCRISocket gate, the Node is where later commands find the runtime's socket. */
export async function recordCriSocket(cluster: ClusterPort, config: ResolvedConfig): Promise<void> {
  if (featureGate(config.cluster, 'NodeLocalCRISocket')) return;
  const { name, criSocket, timeouts } = config.node;
  await waitForNode(cluster, name, timeouts.kubernetesAPICall);
  await cluster.update(nodeRef(name), () => ({
    metadata: { annotations: { 'kubeadm.alpha.kubernetes.io/cri-socket': criSocket } },
  }));
}
