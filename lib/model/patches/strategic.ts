import { isRecord } from '../../base/yaml/value.js';

type Fields = Record<string, unknown>;

/**
 * The lists that merge rather than being replaced, each with the field that identifies an item. In the kinds that can
 * be patched a list's name is enough to tell. A KubeletConfiguration has none of them.
 */
const MERGE_KEYS: ReadonlyMap<string, string | undefined> = new Map([
  ['conditions', 'type'],
  ['containers', 'name'],
  ['env', 'name'],
  ['ephemeralContainers', 'name'],
  ['finalizers', undefined],
  ['hostAliases', 'ip'],
  ['imagePullSecrets', 'name'],
  ['initContainers', 'name'],
  ['ownerReferences', 'uid'],
  ['ports', 'containerPort'],
  ['resourceClaims', 'name'],
  ['schedulingGates', 'name'],
  ['topologySpreadConstraints', 'topologyKey'],
  ['volumeDevices', 'devicePath'],
  ['volumeMounts', 'mountPath'],
  ['volumes', 'name'],
]);

const SET_ORDER = '$setElementOrder/';
const DELETE_VALUES = '$deleteFromPrimitiveList/';

function isDirective(key: string): boolean {
  return key === '$patch' || key === '$retainKeys' || key.startsWith(SET_ORDER) || key.startsWith(DELETE_VALUES);
}

/** Applies a strategic merge patch to a Pod, Deployment, DaemonSet or KubeletConfiguration. Neither input changes. */
export function strategicPatch(object: Fields, patch: Fields): Fields {
  if (patch.$patch === 'replace') return withoutDirectives(patch);
  if (patch.$patch === 'delete') return {};
  if (patch.$patch !== undefined) throw new Error('$patch must be replace or delete');

  const fields = new Map(retained(object, patch));
  for (const [key, value] of Object.entries(patch)) {
    if (isDirective(key)) continue;
    const merged = mergeField(key, fields.get(key), value);
    if (merged === undefined) fields.delete(key);
    else fields.set(key, merged);
  }
  for (const [key, values] of directives(patch, DELETE_VALUES)) {
    const list = fields.get(key);
    if (Array.isArray(list))
      fields.set(
        key,
        list.filter((item) => !values.includes(item)),
      );
  }
  for (const [key, order] of directives(patch, SET_ORDER)) {
    const [list, before] = [fields.get(key), object[key]];
    if (Array.isArray(list)) fields.set(key, arrange(key, list, order, Array.isArray(before) ? before : []));
  }
  return Object.fromEntries(fields);
}

function directives(patch: Fields, prefix: string): [string, unknown[]][] {
  return Object.entries(patch)
    .filter(([key]) => key.startsWith(prefix))
    .map(([key, value]) => {
      if (!Array.isArray(value)) throw new Error(`${key} must be a list`);
      return [key.slice(prefix.length), value];
    });
}

function retained(object: Fields, patch: Fields): [string, unknown][] {
  const keys = patch.$retainKeys;
  if (keys === undefined) return Object.entries(object);
  if (!Array.isArray(keys)) throw new Error('$retainKeys must be a list');
  const stray = Object.keys(patch).find((key) => !isDirective(key) && patch[key] !== null && !keys.includes(key));
  if (stray) throw new Error(`${stray} is set, but $retainKeys leaves it out`);
  return Object.entries(object).filter(([key]) => keys.includes(key));
}

function mergeField(key: string, current: unknown, patch: unknown): unknown {
  if (isRecord(current) && isRecord(patch)) return strategicPatch(current, patch);
  if (Array.isArray(current) && Array.isArray(patch) && MERGE_KEYS.has(key)) return mergeList(key, current, patch);
  return asNewValue(patch);
}

/** Part of a patch that has nothing to merge with. As in Kubernetes, a map that holds `$patch` is then left out. */
function asNewValue(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(asNewValue).filter((item) => item !== undefined);
  if (!isRecord(value)) return value ?? undefined;
  return '$patch' in value ? undefined : withoutDirectives(value);
}

function withoutDirectives(patch: Fields): Fields {
  const fields = Object.entries(patch).map(([key, value]) => [key, isDirective(key) ? undefined : asNewValue(value)]);
  return Object.fromEntries(fields.filter(([, value]) => value !== undefined));
}

function identityOf(list: string, item: unknown): unknown {
  const key = MERGE_KEYS.get(list);
  if (key === undefined) return item;
  if (isRecord(item) && item[key] !== undefined) return item[key];
  throw new Error(`each item of ${list} needs its ${key}`);
}

function mergeList(list: string, current: readonly unknown[], patch: readonly unknown[]): unknown[] {
  const marked = (directive: unknown): unknown[] =>
    patch.filter((item) => (isRecord(item) ? item.$patch : undefined) === directive);
  const [additions, deletions, replacements] = [marked(undefined), marked('delete'), marked('replace')];
  if (additions.length + deletions.length + replacements.length < patch.length) {
    throw new Error(`$patch in ${list} must be replace or delete`);
  }
  const deleted = deletions.map((item) => identityOf(list, item));
  if (replacements.length > 0) return additions.map(asNewValue);

  const kept = current.filter((item) => !deleted.includes(identityOf(list, item)));
  const merged = [...kept];
  for (const item of additions) {
    const identity = identityOf(list, item);
    const index = merged.findIndex((candidate) => identityOf(list, candidate) === identity);
    if (index < 0) merged.push(asNewValue(item));
    else merged[index] = mergeField(list, merged[index], item);
  }
  return arrange(list, merged, additions, kept);
}

/**
 * Puts the items that `order` names in that order. Each of the others goes before the first named item that it came
 * before in the original list, so new items lead unless the patch lists them after old ones.
 */
function arrange(
  list: string,
  items: readonly unknown[],
  order: readonly unknown[],
  original: readonly unknown[],
): unknown[] {
  const placeIn = (among: readonly unknown[], item: unknown): number =>
    among.findIndex((other) => identityOf(list, other) === identityOf(list, item));
  const named = items.filter((item) => placeIn(order, item) >= 0).sort((a, b) => placeIn(order, a) - placeIn(order, b));
  const others = items.filter((item) => placeIn(order, item) < 0);
  const result: unknown[] = [];
  for (const item of named) {
    while (others.length > 0 && placeIn(original, others[0]) < placeIn(original, item)) result.push(others.shift());
    result.push(item);
  }
  return [...result, ...others];
}

/** What a patch must say for a list to lose the items `old` and have `items`. */
export function listReplacement(list: string, old: readonly unknown[], items: readonly unknown[]): unknown[] {
  const key = MERGE_KEYS.get(list);
  return [...(key ? old.map((item) => ({ [key]: identityOf(list, item), $patch: 'delete' })) : []), ...items];
}
