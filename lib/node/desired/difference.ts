// The three-way difference: among what was last written, what is there and what is wanted. It tells a value that is
// only out of date from an edit, such as a flag added by hand, by a patch that nothing remembers, or by another tool.

import { isDeepStrictEqual } from 'node:util';
import type { V1Pod } from '@kubernetes/client-node';
import type { RawDocument } from '../../base/yaml/value.js';
import { isRecord } from '../../base/yaml/value.js';
import { KUBELET_CONFIG, manifestPath } from '../../model/paths.js';
import type { ObservedNode } from '../observe/observe.js';
import type { DesiredNode } from './desired.js';
import { differingKeys, kubeletFacts, podFacts } from './meaning.js';

/** Three states of one document. */
export interface Versions<Value> {
  /** What the config made when the document was last written. */
  readonly written: Value;
  readonly present: Value;
  /** What the config makes now. */
  readonly wanted: Value;
}

/** A field whose present value does not mean what is wanted. It has no values, since they may be secret. */
export interface Difference {
  /** As a user knows it, such as `--audit-log-path` or `the volume audit`. */
  readonly field: string;
  /** The present value is not what was written either, so writing the wanted one loses it. */
  readonly isEdit: boolean;
}

/** One of a node's files that is not as it should be. */
export interface FileDifference {
  /** The component that reads it, or `kubelet`. */
  readonly name: string;
  readonly path: string;
  readonly differences: readonly Difference[];
}

/** Compares the manifests and the kubelet's config that a node has. One that is missing or damaged is left out. */
export function compareNode(
  observed: Pick<ObservedNode, 'manifests' | 'kubelet'>,
  { written, wanted }: Omit<Versions<DesiredNode>, 'present'>,
): FileDifference[] {
  const manifests = wanted.components.flatMap(({ name, pod }) => {
    const [present, before] = [observed.manifests.get(name), written.components.find((other) => other.name === name)];
    if (!present) return [];
    const facts = { written: podFacts(before?.pod ?? pod), present: podFacts(present), wanted: podFacts(pod) };
    return [{ name, path: manifestPath(name), differences: compare(facts) }];
  });
  if (!wanted.kubelet) return manifests;
  const differences = compare({
    written: kubeletFacts(written.kubelet ?? wanted.kubelet),
    present: kubeletFacts(observed.kubelet.config),
    wanted: kubeletFacts(wanted.kubelet),
  });
  return [...manifests, { name: 'kubelet', path: KUBELET_CONFIG, differences }];
}

function compare({ written, present, wanted }: Versions<RawDocument>): Difference[] {
  // What a file only lacks is no edit to lose: another node may have changed the cluster's config first.
  const edited = differingKeys(present, written).filter((field) => differingKeys(present, {}).includes(field));
  return differingKeys(present, wanted).map((field) => ({ field, isEdit: edited.includes(field) }));
}

/** `wanted` with the edits that turned `written` into `present`. Where both differ from `written`, the edit wins. */
export function carryEdits({ written, present, wanted }: Versions<unknown>): unknown {
  if (isDeepStrictEqual(written, present)) return wanted;
  if (isDeepStrictEqual(written, wanted)) return present;
  if (Array.isArray(written) && Array.isArray(present) && Array.isArray(wanted))
    return Object.values(carryFields({ written: keyed(written), present: keyed(present), wanted: keyed(wanted) }));
  return isRecord(written) && isRecord(present) && isRecord(wanted)
    ? carryFields({ written, present, wanted })
    : present;
}

/** The same for pods. A field that is set to nothing counts as absent. */
export function carryPodEdits(pods: Versions<V1Pod>): V1Pod {
  return carryEdits(JSON.parse(JSON.stringify(pods))) as V1Pod;
}

function carryFields({
  written,
  present,
  wanted,
}: Versions<Readonly<Record<string, unknown>>>): Record<string, unknown> {
  const fields = Object.keys({ ...present, ...wanted }).map((key) => [
    key,
    carryEdits({ written: written[key], present: present[key], wanted: wanted[key] }),
  ]);
  return Object.fromEntries(fields.filter(([, value]) => value !== undefined));
}

/** A list by its items' names, or its flags' names, and by how often each has come before. */
function keyed(items: readonly unknown[]): Record<string, unknown> {
  const names = items.map((item) => (isRecord(item) ? item.name : String(item).split('=')[0]));
  const keys = names.map((name, index) => `${name}#${names.slice(0, index).filter((other) => other === name).length}`);
  return Object.fromEntries(keys.map((key, index) => [key, items[index]]));
}
