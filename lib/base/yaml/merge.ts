import { isRecord } from './value.js';

/** Applies a JSON merge patch (RFC 7386): maps merge, null removes, anything else replaces. Neither input changes. */
export function mergePatch(target: unknown, patch: unknown): unknown {
  if (!isRecord(patch)) return patch;
  const fields = new Map(Object.entries(isRecord(target) ? target : {}));
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) fields.delete(key);
    else if (value !== undefined) fields.set(key, mergePatch(fields.get(key), value));
  }
  return Object.fromEntries(fields);
}
