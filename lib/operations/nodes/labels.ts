import type { V1Node, V1Taint } from '@kubernetes/client-node';
import type { InventoryHost } from '../../model/config/config.js';
import { nodeRef } from '../../model/objects/refs.js';
import { hasControlPlaneLabel, isChosenLabel, isChosenTaint, isControlPlaneTaint } from './chosen.js';
import type { NodeContext } from './context.js';
import { readRecord, recordPatch } from './label-record.js';

type LabelsAndTaints = Pick<InventoryHost, 'labels' | 'taints'>;
type Taint = NonNullable<InventoryHost['taints']>[number];

interface Labelling extends LabelsAndTaints {
  readonly isControlPlane: boolean;
  /** Removes what an earlier call wanted and this one does not. */
  readonly prune?: boolean;
}

/**
 * Gives a Node these labels and taints, beside those it has. A control plane loses its usual taint if `taints` is given
 * and lacks it. A Node that matches already is not written to.
 */
export async function labelNode({ cluster, report }: NodeContext, name: string, wanted: Labelling): Promise<void> {
  let kept: readonly string[] = [];
  await cluster.update<V1Node>(nodeRef(name), (node) => {
    const plan = planLabels(node, wanted);
    kept = plan.kept;
    return plan.patch;
  });
  if (kept.length === 0) return;
  const message = `${name} keeps ${kept.join(', ')}, which the inventory no longer lists. To remove that, use the option \`prune\`.`;
  report.info(message, { topic: 'kept' });
}

/** The labels and taints that a person chose, as an inventory lists them. Taints that are the role's default are absent. */
export function ownLabelsAndTaints(node: V1Node): LabelsAndTaints {
  const labels = Object.entries(node.metadata?.labels ?? {}).filter(([key]) => isChosenLabel(node, key));
  const taints = (node.spec?.taints ?? [])
    .filter(isChosenTaint)
    .map(({ key, value, effect }) => ({ key, ...(value && { value }), effect }) as Taint);
  const isDefault = hasControlPlaneLabel(node)
    ? taints.length === 1 && taints.every((taint) => isControlPlaneTaint(plain(taint)) && !taint.value)
    : taints.length === 0;
  return { ...(labels.length > 0 && { labels: Object.fromEntries(labels) }), ...(!isDefault && { taints }) };
}

/** The merge patch that makes a Node match, and what stays only for want of `prune`. */
function planLabels(node: V1Node, wanted: Labelling): { patch: object; kept: string[] } {
  const { isControlPlane, prune } = wanted;
  const labels = new Map(Object.entries(wanted.labels ?? {}));
  const taints = new Map((wanted.taints ?? []).map(plain).map((taint) => [idOf(taint), taint]));
  const presentLabels = new Map(Object.entries(node.metadata?.labels ?? {}));
  const presentTaints = new Map((node.spec?.taints ?? []).map((taint) => [idOf(taint), taint]));
  const isRoleTaint = (taint: V1Taint): boolean => isControlPlane && isControlPlaneTaint(taint);

  const record = readRecord(node);
  const unlisted = [...presentTaints.values()].filter((taint) => !taints.has(idOf(taint)));
  const formerLabels = record.labels.filter(
    (key) => presentLabels.has(key) && !labels.has(key) && isChosenLabel(node, key),
  );
  const formerTaints = unlisted
    .filter((taint) => record.taints.includes(idOf(taint)) && isChosenTaint(taint) && !isRoleTaint(taint))
    .map(idOf);
  const [keptLabels, keptTaints] = prune ? [[], []] : [formerLabels, formerTaints];
  const kept = [...keptLabels.map((key) => `the label ${key}`), ...keptTaints.map((id) => `the taint ${id}`)];

  const labelChanges = [
    ...[...labels].filter(([key, value]) => presentLabels.get(key) !== value),
    ...(prune ? formerLabels.map((key) => [key, null]) : []),
  ];
  const removed = [...(prune ? formerTaints : []), ...(wanted.taints ? unlisted.filter(isRoleTaint).map(idOf) : [])];
  const changed = [...taints].filter(([id, { value = '' }]) => {
    const present = presentTaints.get(id);
    return !present || (present.value ?? '') !== value;
  });
  const changesTaints = removed.length + changed.length > 0;
  if (labelChanges.length === 0 && !changesTaints) return { patch: {}, kept };

  const after = new Map(presentTaints);
  for (const id of removed) after.delete(id);
  // To the port, a value that is left out matches any, so one that goes away is written as empty.
  for (const [id, taint] of changed) after.set(id, presentTaints.has(id) ? { value: '', ...taint } : taint);
  const stored = recordPatch({ labels: [...labels.keys(), ...keptLabels], taints: [...taints.keys(), ...keptTaints] });
  const metadata = { ...stored, labels: { ...Object.fromEntries(labelChanges), ...stored.labels } };
  return { patch: { metadata, ...(changesTaints && { spec: { taints: [...after.values()] } }) }, kept };
}

function plain({ key, value, effect }: Taint): V1Taint {
  return { key, ...(value && { value }), effect };
}

/** A Node has at most one taint with each key and effect. */
function idOf({ key, effect }: V1Taint): string {
  return `${key}:${effect}`;
}
