import type { PhaseContext } from '../lib/engine/phase.js';
/** The `when` of a phase that only a control plane has. */
export function onControlPlane({ config: { node } }: Pick<PhaseContext, 'config'>): true | string {
  return node.role === 'control-plane' || `this node is ${node.role === 'etcd' ? 'an etcd node' : 'a worker'}`;
}

/** The `when` of a phase that only a control plane with its own etcd member has. */
export function withLocalEtcd(context: Pick<PhaseContext, 'config'>): true | string {
  return context.config.cluster.etcd.external ? 'etcd is external' : onControlPlane(context);
}
