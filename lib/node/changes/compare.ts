// How a running node differs from a config. `status` reports it, and `apply` and upgrades act on it.

import type { Reporter } from '../../base/effects/events.js';
import type { RawDocument } from '../../base/yaml/value.js';
import type { PhaseContext } from '../../engine/phase.js';
import type { ResolvedCluster } from '../../model/config/resolved.js';
import { readPatches } from '../../ports/files/patches.js';
import type { DesiredNode } from '../desired/desired.js';
import { desiredNode } from '../desired/desired.js';
import type { FileDifference } from '../desired/difference.js';
import { compareNode } from '../desired/difference.js';
import type { ObservedNode } from '../observe/observe.js';
import { observeNode } from '../observe/observe.js';
export interface Comparison {
  readonly observed: ObservedNode;
  readonly wanted: DesiredNode;
  /** Every file that was compared, whether or not it differs. */
  readonly files: readonly FileDifference[];
}

/** The cluster's configs before the change, and the kubelets' after it. */
export interface ConfigChange {
  readonly stored: ResolvedCluster;
  /** Without these the kubelet's config is not compared. */
  readonly kubelet?: { readonly stored: RawDocument; readonly wanted: RawDocument };
  readonly isUpgrade?: boolean;
}

export async function compareWithConfig(
  { config, host, report }: Pick<PhaseContext, 'config' | 'host' | 'report'>,
  { stored, kubelet, isUpgrade }: ConfigChange,
): Promise<Comparison> {
  const observed = { ...(await observeNode(host)), patches: config.node.rememberedPatches ?? [] };
  const aim = { patches: await readPatches(host, config, report), stored, isUpgrade };
  const wanted = desiredNode({ ...config, given: { kubelet: kubelet?.wanted } }, observed, aim);
  // Another control plane may have stored a new tag that this node has yet to follow.
  const etcd = stored.etcd.local ? { local: { ...stored.etcd.local, imageTag: undefined } } : stored.etcd;
  const before = { ...config, cluster: { ...stored, etcd }, given: { kubelet: kubelet?.stored } };
  return { observed, wanted, files: compareNode(observed, { written: desiredNode(before, observed), wanted }) };
}

export function warnOfLostEdits(report: Reporter, { path, differences }: FileDifference): void {
  const lost = differences.filter(({ isEdit }) => isEdit).map(({ field }) => field);
  if (lost.length === 0) return;
  const hint = 'To keep an edit that was made by hand, put it in the config or in a patch.';
  report.warn(`This overwrites what ${path} has apart from the cluster's config: ${lost.join(', ')}`, { hint });
}
