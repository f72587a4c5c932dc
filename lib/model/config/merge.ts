import { mergePatch } from '../../base/yaml/merge.js';
import { type FieldPath, formatPath, isRecord } from '../../base/yaml/value.js';
import type { Config } from './config.js';

function mergeFirstToken(base: unknown[], [first, ...rest]: unknown[], path: FieldPath, changed: string[]): unknown[] {
  // A token has one end: a lifetime given now replaces the date given before.
  const kept = isRecord(first) && first.ttl ? mergePatch(base[0], { expires: null }) : base[0];
  return [mergeValue(kept, first, [...path, 0], changed), ...base.slice(1), ...rest];
}

function mergeValue(base: unknown, override: unknown, path: FieldPath, changed: string[]): unknown {
  if (override === undefined) return base;
  if (isRecord(override)) {
    const fields = new Map(Object.entries(isRecord(base) ? base : {}));
    for (const [key, value] of Object.entries(override)) {
      if (value !== undefined) fields.set(key, mergeValue(fields.get(key), value, [...path, key], changed));
    }
    return Object.fromEntries(fields);
  }
  const bothLists = Array.isArray(base) && Array.isArray(override);
  if (bothLists && base.length > 0 && formatPath(path) === 'init.bootstrapTokens') {
    return mergeFirstToken(base, override, path, changed);
  }
  changed.push(formatPath(path));
  return bothLists && path.at(-1) === 'ignorePreflightErrors' ? [...new Set([...base, ...override])] : override;
}

/**
 * One config over another, as flags over a file. Mappings merge, and a value or a list in `overrides` wins, except
 * that its first bootstrap token changes the first of `base`, and `ignorePreflightErrors` holds the names of both.
 */
export function mergeConfig(base: Config, overrides: Config): Config {
  const { source } = base;
  const overridden = [...(source?.overridden ?? [])];
  const merged = mergeValue(base, { ...overrides, source: undefined }, [], overridden) as Config;
  return source ? { ...merged, source: { ...source, overridden } } : merged;
}
