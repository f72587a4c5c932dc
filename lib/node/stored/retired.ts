// The values that `apply` has taken out of the cluster's config. A node that kubeadm made has no record of what was
// written on it, and without this list would keep such a value as an edit.

import { createHash } from 'node:crypto';
import type { V1ConfigMap } from '@kubernetes/client-node';
import * as z from 'zod/mini';
import type { ClusterPort } from '../../ports/cluster/port.js';
import { tryParseJson } from '../../ports/host/records.js';
import { KUBEADM_CONFIG } from './cluster-config.js';

const ANNOTATION = 'tkadm/retired-values';
const FORMAT_VERSION = 1;
const MOST_KEPT = 500;

export interface RetiredValue {
  /** A component, `kubelet`, or a certificate. */
  readonly owner: string;
  readonly field: string;
  readonly value: unknown;
}

/** Whether a value left the config after a file that has it was last written. If the file is newer, it may be an edit. */
export type RetiredCheck = (value: RetiredValue, writtenAt: number | undefined) => boolean;

export async function readRetired(cluster: ClusterPort): Promise<RetiredCheck> {
  const times = timesIn(await cluster.get<V1ConfigMap>(KUBEADM_CONFIG));
  return (value, writtenAt = Number.POSITIVE_INFINITY) => (times[digestOf(value)] ?? 0) > writtenAt;
}

export async function retire(cluster: ClusterPort, values: readonly RetiredValue[], now: Date): Promise<void> {
  if (values.length === 0) return;
  await cluster.update<V1ConfigMap>(KUBEADM_CONFIG, (configMap) => {
    const all = { ...timesIn(configMap), ...Object.fromEntries(values.map((one) => [digestOf(one), now.getTime()])) };
    const newest = Object.entries(all).sort(([, first], [, second]) => second - first);
    const record = { formatVersion: FORMAT_VERSION, times: Object.fromEntries(newest.slice(0, MOST_KEPT)) };
    return { metadata: { annotations: { [ANNOTATION]: JSON.stringify(record) } } };
  });
}

function timesIn(configMap: V1ConfigMap | undefined): Record<string, number> {
  const schema = z.object({ formatVersion: z.literal(FORMAT_VERSION), times: z.record(z.string(), z.number()) });
  return schema.safeParse(tryParseJson(configMap?.metadata?.annotations?.[ANNOTATION] ?? '')).data?.times ?? {};
}

/** A value that was removed may be a password, so only its digest stays. */
function digestOf({ owner, field, value }: RetiredValue): string {
  const hash = createHash('sha256').update(JSON.stringify([owner, field, value]));
  return hash.digest('hex').slice(0, 16);
}
