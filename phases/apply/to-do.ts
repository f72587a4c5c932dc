// The Nodes that have yet to follow a change of the stored config. Each carries a mark until it does.

import type { V1Node } from '@kubernetes/client-node';
import { together } from '../../lib/base/effects/together.js';
import type { PhaseContext } from '../../lib/engine/phase.js';
import { APPLY_PENDING, nodeRef } from '../../lib/model/objects/refs.js';

const NODES = { apiVersion: 'v1', kind: 'Node' };
const AT_ONCE = 20;

/** Marks the other Nodes that have this label, or all of them. */
export async function markOthers({ config, cluster }: PhaseContext, labelSelector?: string): Promise<void> {
  const names = namesOf(await cluster.list<V1Node>({ ...NODES, labelSelector })).filter(
    (name) => name !== config.node.name,
  );
  const mark = (name: string): Promise<void> =>
    cluster.update(nodeRef(name), () => ({ metadata: { annotations: { [APPLY_PENDING]: 'true' } } }));
  for (let start = 0; start < names.length; start += AT_ONCE)
    await together(names.slice(start, start + AT_ONCE).map(mark));
}

export function unmarkSelf({ config, cluster }: PhaseContext): Promise<void> {
  return cluster.update(nodeRef(config.node.name), () => ({ metadata: { annotations: { [APPLY_PENDING]: null } } }));
}

/** A worker may not list Nodes, and names none. */
export async function nodesToDo({ config, cluster }: PhaseContext): Promise<string[]> {
  const nodes = config.node.role !== 'control-plane' ? [] : await cluster.list<V1Node>(NODES);
  return namesOf(nodes.filter(({ metadata }) => metadata?.annotations?.[APPLY_PENDING])).filter(
    (name) => name !== config.node.name,
  );
}

function namesOf(nodes: readonly V1Node[]): string[] {
  return nodes.flatMap(({ metadata }) => metadata?.name ?? []);
}
