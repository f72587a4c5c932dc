// The sets of fields in `metadata.managedFields`. A key is `f:name` for a field, `k:{…}` for the item of a list that has
// those keys, `v:…` for an item that is its own key, or `.` for the value itself. A set without parts owns a value whole.

import { isDeepStrictEqual } from 'node:util';
import { isRecord } from '../../base/yaml/value.js';

export interface FieldSet {
  readonly [part: string]: FieldSet;
}

const partsOf = (fields: FieldSet): string[] => Object.keys(fields).filter((part) => part !== '.');

export function unionOf(sets: readonly FieldSet[]): FieldSet {
  const parts = new Set(sets.flatMap((set) => Object.keys(set)));
  return Object.fromEntries([...parts].map((part) => [part, unionOf(sets.flatMap((set) => set[part] ?? []))]));
}

/** Whether a set owns any field but those of these names, at whatever depth they are. */
export function ownsMoreThan(fields: FieldSet, names: readonly string[]): boolean {
  return Object.entries(fields).some(
    ([part, inner]) =>
      part !== '.' && !names.includes(part.slice(2)) && (partsOf(inner).length === 0 || ownsMoreThan(inner, names)),
  );
}

/** The part of a set that stands for this item of a list. */
function partFor(item: unknown, fields: FieldSet): string | undefined {
  return partsOf(fields).find((part) => {
    if (!/^[kv]:/.test(part)) return false;
    const key: unknown = JSON.parse(part.slice(2));
    if (part.startsWith('v:') || !isRecord(key) || !isRecord(item)) return isDeepStrictEqual(key, item);
    // A port's protocol is one of its keys, and files leave it to the default.
    const defaulted: Record<string, unknown> = { protocol: 'TCP', ...item };
    return Object.entries(key).every(([name, value]) => defaulted[name] === value);
  });
}

/** Whether `owned` is just the fields of `wanted`, and `live` has their values. If not, only the server can tell. */
export function isApplied(wanted: unknown, live: unknown, owned: FieldSet | undefined): boolean {
  if (!owned) return false;
  const count = partsOf(owned).length;
  if (count === 0) return isDeepStrictEqual(wanted, live);
  if (Array.isArray(wanted)) {
    if (!Array.isArray(live) || live.length !== count || wanted.length !== count) return false;
    return wanted.every((item, index) => isApplied(item, live[index], owned[partFor(item, owned) ?? '']));
  }
  if (!isRecord(wanted) || !isRecord(live) || Object.keys(wanted).length !== count) return false;
  return Object.entries(wanted).every(([name, value]) => isApplied(value, live[name], owned[`f:${name}`]));
}

/** Who owns a value: the manager that applies it, and all others together. */
export interface Owners {
  readonly ours?: FieldSet;
  readonly theirs?: FieldSet;
}

/** What server-side apply would make of `live`, for a dry run that cannot ask the server. It adds no defaults. */
export function estimateApply(wanted: unknown, live: unknown, { ours, theirs }: Owners): unknown {
  if (wanted === undefined && !ours) return live;
  if (wanted === undefined && !theirs) return undefined;
  const all = unionOf([ours ?? {}, theirs ?? {}]);
  if ((ours || theirs) && partsOf(all).length === 0) return wanted ?? live;
  const inside = (part = ''): Owners => ({ ours: ours?.[part], theirs: theirs?.[part] });
  const [items, fields] = [wanted ?? [], wanted ?? {}];
  if (Array.isArray(live) && Array.isArray(items) && partsOf(all).length > 0) {
    const parts = items.map((item) => partFor(item, all));
    const liveAt = (part?: string): unknown => part && live.find((item) => partFor(item, all) === part);
    const others = live.filter((item) => !partFor(item, all) || !parts.includes(partFor(item, all)));
    return [
      ...items.map((item, index) => estimateApply(item, liveAt(parts[index]), inside(parts[index]))),
      ...others.flatMap((item) => estimateApply(undefined, item, inside(partFor(item, all))) ?? []),
    ];
  }
  if (!isRecord(live) || !isRecord(fields)) return wanted ?? live;
  const merged = Object.keys({ ...live, ...fields }).map((name) => [
    name,
    estimateApply(fields[name], live[name], inside(`f:${name}`)),
  ]);
  return Object.fromEntries(merged.filter(([, value]) => value !== undefined));
}
