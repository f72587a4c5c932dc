import type { PhaseContext } from '../../lib/engine/phase.js';
import { NODES } from '../../lib/model/objects/refs.js';
import { readPending } from '../../lib/node/stored/pending.js';

/** The other Nodes that have yet to follow the stored config. A worker may not list Nodes, and names none. */
export async function nodesToDo({ config, cluster }: PhaseContext): Promise<string[]> {
  if (config.node.role !== 'control-plane') return [];
  const [isPending, names] = [await readPending(cluster), [] as string[]];
  for await (const node of cluster.each({ ...NODES, isMetadataOnly: true }))
    if (isPending(node) && node.metadata?.name !== config.node.name) names.push(`${node.metadata?.name}`);
  return names;
}
