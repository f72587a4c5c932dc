// How Go writes a value that it has read into a struct. kubeadm passes the kubelet's and kube-proxy's configs through one.

import { formatDuration, tryParseDuration } from '../../base/time/duration.js';
import { isRecord } from '../../base/yaml/value.js';
import { canonicalQuantity } from './quantity.js';

/** An `interval` is a duration or a number of nanoseconds. */
type Scalar = 'text' | 'flag' | 'integer' | 'number' | 'duration' | 'interval' | 'quantity';

export type GoType = Scalar | { readonly list: GoType } | { readonly map: GoType } | { readonly fields: GoFields };

export interface GoField {
  readonly type: GoType;
  /**
   * `always` and `unless-zero` fields cannot tell zero from unset. `when-set` and `or-null` fields are pointers, in
   * which zero is a setting.
   */
  readonly written: 'always' | 'unless-zero' | 'when-set' | 'or-null';
}

export type GoFields = Readonly<Record<string, GoField>>;

const ZEROS = { text: '', flag: false, integer: 0, number: 0, duration: '0s', interval: 0, quantity: '0' } as const;

/** Fields of one type, from their names with spaces between. */
export function fields(written: GoField['written'], type: GoType, names: string): GoFields {
  return Object.fromEntries((names.match(/\S+/g) ?? []).map((name) => [name, { type, written }]));
}

export function struct(...groups: GoFields[]): GoType {
  return { fields: Object.assign({}, ...groups) };
}

/** A value as Go writes it back. Unknown fields and values of the wrong type stay as they are. */
export function inGoForm(type: GoType, value: unknown): unknown {
  if (typeof type === 'string') return scalarForm(type, value ?? ZEROS[type]);
  if ('fields' in type) return isRecord(value ?? {}) ? structForm(type.fields, Object(value)) : value;
  if ('list' in type) return Array.isArray(value) ? value.map((item) => inGoForm(type.list, item)) : (value ?? null);
  if (!isRecord(value)) return value ?? null;
  return Object.fromEntries(Object.entries(value).map(([key, entry]) => [key, inGoForm(type.map, entry)]));
}

function scalarForm(type: Scalar, value: unknown): unknown {
  if (type === 'quantity') return typeof value === 'object' ? value : canonicalQuantity(String(value));
  if ((type !== 'duration' && type !== 'interval') || typeof value !== 'string') return value;
  const milliseconds = tryParseDuration(value);
  return milliseconds === undefined ? value : formatDuration(milliseconds);
}

function structForm(known: GoFields, given: Record<string, unknown>): Record<string, unknown> {
  const result = new Map(Object.entries(given));
  for (const [name, { type, written }] of Object.entries(known)) {
    const value = settingOf(type, given[name]);
    const isLeftOut = written === 'unless-zero' ? isZero(value) : written === 'when-set' && value === undefined;
    if (isLeftOut) result.delete(name);
    else result.set(name, written === 'or-null' && value === undefined ? null : inGoForm(type, value));
  }
  return Object.fromEntries(result);
}

/** A field's value, or undefined if it has not been set. */
function settingOf(type: GoType, value: unknown): unknown {
  // A template's empty variable leaves "" in a field of any type.
  if (value === null || (value === '' && type !== 'text')) return undefined;
  if (typeof type === 'string' || !('map' in type) || !isRecord(value) || isZero(value)) return value;
  // An entry that a program leaves undefined must not become a zero, which would turn a feature gate off.
  const entries = Object.entries(value).filter(([, entry]) => entry !== undefined);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

function isZero(value: unknown): boolean {
  return value instanceof Object ? Object.keys(value).length === 0 : !value;
}
