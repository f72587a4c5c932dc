// Which password holds which name: one ConfigMap each, owned by its Node so that it goes when the Node does.

import type { V1ConfigMap, V1Node } from '@kubernetes/client-node';
import { configMapRef, nodeRef, type ObjectRef } from '../../model/objects/refs.js';
import type { ClusterPort } from '../../ports/cluster/port.js';
import type { Claim } from './request.js';

export const NAMESPACE = 'tkadm-node-passwords';
const FORMAT_VERSION = '1';
/** On a record whose Node has not registered yet. */
const UNOWNED = 'tkadm/awaits-node';

export function recordRef(nodeName: string): ObjectRef {
  return configMapRef(nodeName, NAMESPACE);
}

/** Records a claim unless the name has one, and returns whether the name is now this password's. Creating is atomic. */
export async function recordClaim(cluster: ClusterPort, claim: Claim): Promise<boolean> {
  const record: V1ConfigMap = {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: claim.nodeName, namespace: NAMESPACE, labels: { [UNOWNED]: '' } },
    data: { formatVersion: FORMAT_VERSION, verifier: claim.verifier },
  };
  return isRecordOf(await cluster.ensure(record, { policy: 'create' }), claim);
}

/** A record that is damaged, or in a later format, is nobody's and keeps the name closed. */
export function isRecordOf({ data }: V1ConfigMap, { verifier }: Claim): boolean {
  return data?.formatVersion === FORMAT_VERSION && data.verifier === verifier;
}

/** Whether its Node has been deleted, and only the garbage collector has yet to come. */
export function isOrphaned(record: V1ConfigMap, node: V1Node | undefined): boolean {
  const [owner] = record.metadata?.ownerReferences ?? [];
  return owner !== undefined && owner.uid !== node?.metadata?.uid;
}

/** Gives each record whose Node has registered to that Node. Returns those that still wait. */
export async function adoptRecords(cluster: ClusterPort): Promise<V1ConfigMap[]> {
  const waiting: V1ConfigMap[] = [];
  const query = { apiVersion: 'v1', kind: 'ConfigMap', namespace: NAMESPACE, labelSelector: UNOWNED };
  for (const record of await cluster.list<V1ConfigMap>(query)) {
    const { name = '' } = record.metadata ?? {};
    const uid = (await cluster.get<V1Node>(nodeRef(name)))?.metadata?.uid;
    if (uid === undefined) {
      waiting.push(record);
      continue;
    }
    const metadata = { labels: { [UNOWNED]: null }, ownerReferences: [{ apiVersion: 'v1', kind: 'Node', name, uid }] };
    await cluster.update<V1ConfigMap>(recordRef(name), (now) =>
      now.metadata?.uid === record.metadata?.uid ? { metadata } : {},
    );
  }
  return waiting;
}
