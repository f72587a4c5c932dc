// The nodes that an upgrade of the whole cluster has yet to reach. A kubelet that is behind for another reason is not among them.

import type { V1ConfigMap } from '@kubernetes/client-node';
import { TkadmError } from '../../base/errors/error.js';
import { configMapRef, describeRef, type ObjectRef } from '../../model/objects/refs.js';
import type { ClusterPort } from '../../ports/cluster/port.js';

export const UPGRADE_RECORD: ObjectRef = configMapRef('tkadm-upgrade');
const FORMAT_VERSION = '1';

export interface UpgradeRecord {
  readonly kubernetesVersion: string;
  readonly nodes: readonly string[];
}

export async function readUpgradeRecord(cluster: ClusterPort): Promise<UpgradeRecord | undefined> {
  const { data } = (await cluster.get<V1ConfigMap>(UPGRADE_RECORD)) ?? {};
  if (!data) return undefined;
  if (data.formatVersion === FORMAT_VERSION)
    return { kubernetesVersion: data.kubernetesVersion ?? '', nodes: nodesIn(data) };
  const message = `The ${describeRef(UPGRADE_RECORD)} has the format ${data.formatVersion}, which this tkadm cannot read`;
  throw new TkadmError({ code: 'newer-format', message, hint: 'Finish the upgrade with the tkadm that began it.' });
}

export async function recordUpgrade(cluster: ClusterPort, { kubernetesVersion, nodes }: UpgradeRecord): Promise<void> {
  const { apiVersion, kind, name, namespace } = UPGRADE_RECORD;
  const data = { formatVersion: FORMAT_VERSION, kubernetesVersion, nodes: nodes.join('\n') };
  await cluster.ensure<V1ConfigMap>({ apiVersion, kind, metadata: { name, namespace }, data });
}

/** Takes a node off the record. */
export async function strikeOff(cluster: ClusterPort, name: string): Promise<void> {
  if (!(await readUpgradeRecord(cluster))?.nodes.includes(name)) return;
  await cluster.update<V1ConfigMap>(UPGRADE_RECORD, ({ data = {} }) => ({
    data: {
      nodes: nodesIn(data)
        .filter((other) => other !== name)
        .join('\n'),
    },
  }));
}

/** Removes the record once it has no node left. */
export async function closeUpgrade(cluster: ClusterPort): Promise<void> {
  if ((await readUpgradeRecord(cluster))?.nodes.length === 0) await cluster.remove(UPGRADE_RECORD);
}

function nodesIn({ nodes = '' }: Readonly<Record<string, string>>): string[] {
  return nodes.split('\n').filter(Boolean);
}
