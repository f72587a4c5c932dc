import type { Arg } from '../config/resolved.js';

interface Named {
  readonly name: string;
}

/** By code unit, as Go sorts, and keeping the order of equal names. */
export function sortedByName<T extends Named>(items: readonly T[]): T[] {
  return items.toSorted((a, b) => Number(a.name > b.name) - Number(a.name < b.name));
}

/** Default flags under the user's. A repeated flag keeps the user's order, and an `undefined` default is left out. */
export function withExtraArgs(
  defaults: Readonly<Record<string, string | undefined>>,
  extraArgs: readonly Arg[] = [],
): Arg[] {
  const kept = Object.entries(defaults).flatMap(([name, value]) =>
    value === undefined || extraArgs.some((arg) => arg.name === name) ? [] : [{ name, value }],
  );
  return sortedByName([...kept, ...extraArgs]);
}

/** Variables or volumes, sorted. Of those with one name, the last counts. */
export function withExtras<T extends Named>(defaults: readonly T[], extras: readonly T[] = []): T[] {
  return sortedByName([...new Map([...defaults, ...extras].map((item) => [item.name, item])).values()]);
}
