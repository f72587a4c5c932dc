// The names and addresses that each kubelet may have in its certificate: one ConfigMap each, which goes when its Node does.

import type { V1ConfigMap, V1Node } from '@kubernetes/client-node';
import { canonicalName } from '../../base/addresses/address.js';
import { configMapRef, type ObjectRef } from '../../model/objects/refs.js';
import type { ClusterPort } from '../../ports/cluster/port.js';

export const ADDRESSES = 'tkadm-node-addresses';
const FORMAT_VERSION = '1';

export function addressRecordRef(nodeName: string): ObjectRef {
  return configMapRef(nodeName, ADDRESSES);
}

export async function ensureAddressNamespace(cluster: ClusterPort): Promise<void> {
  await cluster.ensure({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: ADDRESSES } });
}

/** A record in a later format allows nothing. */
export function pinnedIn({ data = {} }: V1ConfigMap): string[] {
  return data.formatVersion === FORMAT_VERSION
    ? (data.names ?? '')
        .split(/[\s,]+/)
        .filter(Boolean)
        .map(canonicalName)
    : [];
}

/** @param node absent for one that has yet to register */
export function addressRecord(nodeName: string, names: readonly string[], node?: V1Node): V1ConfigMap {
  const uid = node?.metadata?.uid;
  const ownerReferences = uid === undefined ? undefined : [{ apiVersion: 'v1', kind: 'Node', name: nodeName, uid }];
  return {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: nodeName, namespace: ADDRESSES, ownerReferences },
    data: { formatVersion: FORMAT_VERSION, names: names.join('\n') },
  };
}
