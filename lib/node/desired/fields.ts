// A document as a flat list of fields, so that each can be compared and kept by itself.

import { isDeepStrictEqual } from 'node:util';
import { HIDDEN, redact } from '../../base/effects/redact.js';
import { isRecord, type RawDocument, valueAt } from '../../base/yaml/value.js';
import { flagWords } from '../../model/objects/containers.js';
import { meaningOf } from './meaning.js';

export interface Field {
  readonly path: readonly string[];
  /** As a user knows it, such as `maxPods`, `--audit-log-path` or `the volume audit`. */
  readonly name: string;
  /** A list is one value. */
  readonly value: unknown;
}

/** By {@link keyOf} their paths, in the document's order. */
export type Fields = ReadonlyMap<string, Field>;

export function keyOf(path: readonly string[]): string {
  return JSON.stringify(path);
}

export function fieldsOf(document: object, nameOf = (path: readonly string[]): string => path.join('.')): Fields {
  const beneath = (value: unknown, path: readonly string[]): Field[] => {
    if (isRecord(value) && (path.length === 0 || Object.keys(value).length > 0))
      return Object.entries(value).flatMap(([key, inner]) => beneath(inner, [...path, key]));
    return value === undefined ? [] : [{ path, name: nameOf(path), value }];
  };
  return new Map(beneath(document, []).map((field) => [keyOf(field.path), field]));
}

/** The document that has these fields. */
export function documentOf(fields: Iterable<Pick<Field, 'path' | 'value'>>): RawDocument {
  let document: unknown = {};
  for (const { path, value } of fields) document = withValue(document, path, value);
  return document as RawDocument;
}

function withValue(document: unknown, [key, ...rest]: readonly string[], value: unknown): unknown {
  // An empty section does not take the place of one that has fields.
  if (key === undefined) return isRecord(document) && meaningOf(value, '') === undefined ? document : value;
  return { ...(isRecord(document) && document), [key]: withValue(valueAt(document, [key]), rest, value) };
}

export function meaningOfField(field: Field | undefined): unknown {
  return field && meaningOf(field.value, field.name);
}

export function meanTheSame(first: Field | undefined, second: Field | undefined): boolean {
  return isDeepStrictEqual(meaningOfField(first), meaningOfField(second));
}

/** A field's value for a message. One that may be a secret is hidden. */
export function shownValue(field: Field | undefined): string {
  if (!field || meaningOfField(field) === undefined) return 'unset';
  const { name, path, value } = field;
  if (name.startsWith('--') && Array.isArray(value)) {
    const words = flagWords(value.map((text) => ({ name: path.at(-1) ?? '', value: text })));
    // A secret may hold a space, where hiding it in a sentence would stop.
    return words.some((word) => redact(word) !== word) ? HIDDEN : value.map((text) => text || '""').join(' and ');
  }
  const text = JSON.stringify(value);
  return /pass|secret|token|key|credential|header/i.test(name + text) ? HIDDEN : redact(text);
}
