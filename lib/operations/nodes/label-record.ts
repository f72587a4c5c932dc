// Which of a Node's labels and taints came from the inventory.
//
// A kubelet can write its Node's annotations, and could list there a taint that it may not remove itself. So the record
// counts only with its hash in a label that NodeRestriction keeps kubelets from changing.

import { createHash } from 'node:crypto';
import type { V1Node } from '@kubernetes/client-node';
import * as z from 'zod/mini';
import { SEAL } from './chosen.js';

const ANNOTATION = 'tkadm/labels-and-taints';
const schema = z.object({ version: z.literal(1), labels: z.array(z.string()), taints: z.array(z.string()) });

/** The keys of labels, and `key:effect` of taints. */
export interface LabelRecord {
  readonly labels: readonly string[];
  readonly taints: readonly string[];
}

const EMPTY: LabelRecord = { labels: [], taints: [] };

/** A record that was changed, or has another version, is empty. So nothing is removed on its word. */
export function readRecord({ metadata }: V1Node): LabelRecord {
  const text = metadata?.annotations?.[ANNOTATION];
  if (text === undefined || metadata?.labels?.[SEAL] !== hashOf(text)) return EMPTY;
  try {
    return schema.parse(JSON.parse(text));
  } catch {
    return EMPTY;
  }
}

/** The parts of a merge patch that store the record, or remove an empty one. */
export function recordPatch({
  labels,
  taints,
}: LabelRecord): Record<'labels' | 'annotations', Record<string, string | null>> {
  const sorted = (keys: readonly string[]): string[] => [...new Set(keys)].sort();
  const isEmpty = labels.length + taints.length === 0;
  const text = isEmpty ? null : JSON.stringify({ version: 1, labels: sorted(labels), taints: sorted(taints) });
  return { annotations: { [ANNOTATION]: text }, labels: { [SEAL]: text && hashOf(text) } };
}

/** A label's value has at most 63 characters. */
function hashOf(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 40);
}
