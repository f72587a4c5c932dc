import type { V1Node } from '@kubernetes/client-node';
import { valueAt } from '../../base/yaml/value.js';
import { nodeRef } from '../../model/objects/refs.js';
import type { NodeContext } from './context.js';

const MARK = 'tkadm/cordoned';
/** A kubelet can write its Node's annotations, so the mark holds only its version, and is never parsed or shown. */
const VERSION = 'v1';

/** Keeps new pods off a node. One that is cordoned already is left as it is, so that {@link uncordon} leaves it too. */
export function cordon({ cluster }: NodeContext, name: string): Promise<void> {
  return cluster.update<V1Node>(nodeRef(name), ({ spec }) =>
    spec?.unschedulable ? {} : { metadata: { annotations: { [MARK]: VERSION } }, spec: { unschedulable: true } },
  );
}

/** Undoes {@link cordon}, also that of an earlier run, and no one else's. */
export function uncordon({ cluster }: NodeContext, name: string): Promise<void> {
  return cluster.update<V1Node>(nodeRef(name), (node) => {
    if (node.metadata?.annotations?.[MARK] !== VERSION) return {};
    const metadata = { annotations: { [MARK]: null } };
    return isCordonedByTkadm(node) ? { metadata, spec: { unschedulable: null } } : { metadata };
  });
}

/** Whether the node is cordoned, and by {@link cordon}. */
export function isCordonedByTkadm({ metadata, spec }: V1Node): boolean {
  // The mark outlasts `kubectl uncordon`, and a kubelet can add it. The server knows who set the field itself.
  const isAnothers = metadata?.managedFields?.some(
    ({ manager, fieldsV1 }) => manager !== 'tkadm' && valueAt(fieldsV1, ['f:spec', 'f:unschedulable']) !== undefined,
  );
  return spec?.unschedulable === true && metadata?.annotations?.[MARK] === VERSION && !isAnothers;
}
