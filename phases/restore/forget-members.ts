import type { V1Pod } from '@kubernetes/client-node';
import type { Phase } from '../../lib/engine/phase.js';
import { COMPONENT_NAMES } from '../../lib/model/components/catalog.js';
import { nodeRef, refOf, SYSTEM_NAMESPACE } from '../../lib/model/objects/refs.js';
import type { Plan } from './record.js';

/** The control planes of the backup, other than this node. An etcd member has its Node's name. */
export function lostControlPlanes({ archive, config }: Plan): string[] {
  const names = [archive.node.name, ...archive.etcd.members.map(({ name }) => name)];
  return [...new Set(names)].filter((name) => name !== '' && name !== config.node.name);
}

/** Joins find etcd by its mirror pods, and refuse a name whose Node looks alive. No kubelet is left to clear either. */
export function forgetMembers(plan: Plan): Phase {
  return {
    name: 'forget-members',
    summary: 'Delete the Nodes and mirror pods of the other control planes',
    when: () => lostControlPlanes(plan).length > 0 || 'there were none',
    async run({ cluster, etcd }): Promise<void> {
      const labelSelector = `tier=control-plane,component in (${COMPONENT_NAMES.join(',')})`;
      const pods = await cluster.list<V1Pod>({
        apiVersion: 'v1',
        kind: 'Pod',
        namespace: SYSTEM_NAMESPACE,
        labelSelector,
      });
      // One may have joined again since an earlier try stopped.
      const members = pods.length > 0 ? (await etcd.members()).map(({ name }) => name) : [];
      for (const name of lostControlPlanes(plan).filter((lost) => !members.includes(lost))) {
        for (const pod of pods.filter(({ spec }) => spec?.nodeName === name))
          await cluster.remove(refOf(pod), { atOnce: true });
        await cluster.remove(nodeRef(name));
      }
    },
  };
}
