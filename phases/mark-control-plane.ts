import type { V1Node } from '@kubernetes/client-node';
import { definePhase, type Phase, type PhaseContext } from '../lib/engine/phase.js';
import { CONTROL_PLANE_LABEL, nodeRef } from '../lib/model/objects/refs.js';
import { waitForNode } from '../lib/node/kubelet/node-object.js';
import { needsKubelet } from '../lib/ports/executor/port.js';

/** Gives the Node a control plane's labels, and the config's taints beside those it has. */
export const markControlPlane: Phase = definePhase({
  name: 'mark-control-plane',
  summary: 'Label and taint this Node as a control plane',
  when: needsKubelet,
  needs: 'node',
  usesCluster: (context) => needsKubelet(context) === true,
  rerun: 'skip',
  run: (context) => markNode(context, CONTROL_PLANE_LABEL),
});

/** Gives the Node the label of a role that serves no workloads, and the config's taints. */
export async function markNode({ config: { node }, cluster }: PhaseContext, role: string): Promise<void> {
  const labels = { [role]: '', 'node.kubernetes.io/exclude-from-external-load-balancers': '' };
  await waitForNode(cluster, node.name, node.timeouts.kubernetesAPICall);
  await cluster.update<V1Node>(nodeRef(node.name), ({ spec }) => {
    const present = spec?.taints ?? [];
    const missing = node.taints.filter(
      (taint) =>
        !present.some(
          ({ key, effect, value }) =>
            key === taint.key && effect === taint.effect && (value ?? '') === (taint.value ?? ''),
        ),
    );
    const others = present.filter(
      (taint) => !missing.some(({ key, effect }) => key === taint.key && effect === taint.effect),
    );
    return { metadata: { labels }, spec: { taints: [...missing, ...others] } };
  });
}
