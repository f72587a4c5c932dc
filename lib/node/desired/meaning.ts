// How two configs differ in meaning, whichever tool or release wrote them.

import { isDeepStrictEqual } from 'node:util';
import { tryParseDuration } from '../../base/time/duration.js';
import type { RawDocument } from '../../base/yaml/value.js';
import { isRecord } from '../../base/yaml/value.js';
import { withZeroValues } from '../../model/schema/component-types.js';

/** In a probe, Kubernetes cannot tell 0 from no value. */
const PROBE = /^(liveness|readiness|startup)Probe\./;

/** The top-level fields that do not mean the same. */
export function differingKeys(first: RawDocument, second: RawDocument): string[] {
  // A component's config means the same with and without the zero values that kubeadm writes.
  const kind = first.kind ?? second.kind;
  const [a, b] = [withZeroValues(first, kind), withZeroValues(second, kind)];
  return [...new Set([...Object.keys(a), ...Object.keys(b)])]
    .filter((key) => !isDeepStrictEqual(meaningOf(a[key], key), meaningOf(b[key], key)))
    .sort();
}

/** kubeadm writes out empty texts and sections, which mean the same as no value, and spells durations in full. */
export function meaningOf(value: unknown, path: string): unknown {
  if (isRecord(value)) {
    const fields = Object.entries(value)
      .map(([key, field]) => [key, meaningOf(field, `${path}.${key}`)])
      .filter(([, meaning]) => meaning !== undefined);
    return fields.length > 0 ? Object.fromEntries(fields) : undefined;
  }
  // An empty resolvConf gives pods no resolver of the host's.
  if (value === null || (value === '' && path !== 'resolvConf')) return undefined;
  const meaning = typeof value === 'string' ? (tryParseDuration(value) ?? value) : value;
  return meaning === 0 && PROBE.test(path) ? undefined : meaning;
}
