// Which nodes have yet to follow a change of the stored config. The change is noted once, on `kubeadm-config`, and each node
// notes on its own Node which change it has followed. So a change costs one write, however many nodes there are.

import { randomBytes } from 'node:crypto';
import type { V1ConfigMap, V1Node } from '@kubernetes/client-node';
import * as z from 'zod/mini';
import { CONTROL_PLANE_LABEL, nodeRef } from '../../model/objects/refs.js';
import type { ClusterPort } from '../../ports/cluster/port.js';
import { tryParseJson } from '../../ports/host/records.js';
import { KUBEADM_CONFIG } from './cluster-config.js';

const CHANGED = 'tkadm/changed';
const FOLLOWED = 'tkadm/followed';
/** tkadm 0.1.0 put this on each Node that had yet to follow. */
const PENDING = 'tkadm/apply-pending';
const FORMAT_VERSION = 1;

/** The latest change for each kind of node: its time, a space, and a few random characters. */
interface Changes {
  readonly controlPlanes?: string;
  readonly others?: string;
}

function changesIn(configMap: V1ConfigMap | undefined): Changes {
  const text = z.optional(z.string());
  const schema = z.object({ formatVersion: z.literal(FORMAT_VERSION), controlPlanes: text, others: text });
  return schema.safeParse(tryParseJson(configMap?.metadata?.annotations?.[CHANGED] ?? '')).data ?? {};
}

function latestFor({ metadata }: V1Node, changes: Changes): string | undefined {
  return metadata?.labels?.[CONTROL_PLANE_LABEL] === undefined ? changes.others : changes.controlPlanes;
}

export async function noteChange(
  cluster: ClusterPort,
  concerns: 'control planes' | 'all nodes',
  now: Date,
): Promise<void> {
  // It is compared with the Nodes' times, which are the API server's too.
  const told = await cluster.probe('/version').then(
    ({ headers }) => Date.parse(headers.date ?? ''),
    () => Number.NaN,
  );
  const change = `${new Date(told || now).toISOString()} ${randomBytes(3).toString('hex')}`;
  await cluster.update<V1ConfigMap>(KUBEADM_CONFIG, (configMap) => {
    const others = concerns === 'all nodes' ? change : changesIn(configMap).others;
    const record = { formatVersion: FORMAT_VERSION, controlPlanes: change, others };
    return { metadata: { annotations: { [CHANGED]: JSON.stringify(record) } } };
  });
}

/** A test for Nodes, of which it needs only the metadata. One that has joined since the change has it already. */
export async function readPending(cluster: ClusterPort): Promise<(node: V1Node) => boolean> {
  const changes = changesIn(await cluster.get<V1ConfigMap>(KUBEADM_CONFIG));
  return (node) => Boolean(node.metadata?.annotations?.[PENDING]) || isBehind(node, changes);
}

function isBehind(node: V1Node, changes: Changes): boolean {
  const { annotations, creationTimestamp = 0 } = node.metadata ?? {};
  const change = latestFor(node, changes);
  if (change === undefined || annotations?.[FOLLOWED] === change) return false;
  return new Date(creationTimestamp) <= new Date(change.replace(/ .*/, ''));
}

export async function noteFollowed(cluster: ClusterPort, nodeName: string): Promise<void> {
  const changes = changesIn(await cluster.get<V1ConfigMap>(KUBEADM_CONFIG));
  await cluster.update<V1Node>(nodeRef(nodeName), (node) => ({
    metadata: {
      annotations: { [PENDING]: null, ...(isBehind(node, changes) && { [FOLLOWED]: latestFor(node, changes) }) },
    },
  }));
}
