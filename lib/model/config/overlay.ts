// A file laid over the config that a cluster has, so that silence removes nothing.

import { isDeepStrictEqual } from 'node:util';
import { canonicalName } from '../../base/addresses/address.js';
import { isRecord, valueAt } from '../../base/yaml/value.js';

/** The lists whose items go by name. Any other list is one value. */
export function isNamedList(key: string): boolean {
  return /^(extra(Args|Envs|Volumes)|kubeletExtraArgs|\w+SANs)$/.test(key);
}

export function nameOfItem(item: unknown): string {
  return typeof item === 'string' ? canonicalName(item) : `${valueAt(item, ['name'])}`;
}

/**
 * `base` with what `given` adds and changes. Maps merge, and a name in a named list replaces all items of that name.
 * @param silence the values that say nothing, besides `undefined`
 */
export function overlaid<Value>(base: Value, given: unknown, silence: readonly unknown[] = [null, '']): Value {
  const merged = (below: unknown, above: unknown, key: string): unknown => {
    if (above === undefined || silence.includes(above)) return below;
    if (Array.isArray(below) && Array.isArray(above) && isNamedList(key)) return withItems(below, above);
    if (!isRecord(below) || !isRecord(above)) return above;
    const fields = Object.keys(above).map((name) => [name, merged(valueAt(below, [name]), above[name], name)]);
    return { ...below, ...Object.fromEntries(fields.filter(([, value]) => value !== undefined)) };
  };
  return merged(base, given, '') as Value;
}

/** The given items come first, so that a problem with one is found at its place in the file. */
export function withItems<Item>(base: readonly Item[], given: readonly Item[]): readonly Item[] {
  const isReplaced = (old: Item): boolean =>
    given.some((item) => nameOfItem(item) === nameOfItem(old) || haveOneMountPath(item, old));
  const all = [...given, ...base.filter((old) => !isReplaced(old))];
  const byName = (items: readonly Item[]): Item[] =>
    items.toSorted((a, b) => nameOfItem(a).localeCompare(nameOfItem(b)));
  // Another order alone is no reason to store the config again.
  return isDeepStrictEqual(byName(all), byName(base)) ? base : all;
}

function haveOneMountPath(first: unknown, second: unknown): boolean {
  const path = valueAt(first, ['mountPath']);
  return path !== undefined && path === valueAt(second, ['mountPath']);
}
