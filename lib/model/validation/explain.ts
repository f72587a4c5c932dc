import * as z from 'zod/mini';
import { nearest } from '../../base/errors/nearest.js';
import { durationHint } from '../../base/time/duration.js';
import { type FieldPath, isRecord } from '../../base/yaml/value.js';
import { quote } from '../config/report.js';
import { DOCUMENT_TYPES, type DocumentType } from '../schema/documents.js';
import { CURRENT_API_VERSION } from '../schema/fields.js';

interface Explanation {
  readonly message: string;
  readonly hint?: string;
}

const TYPE_NAMES: Readonly<Record<string, string>> = {
  string: 'a string',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a mapping',
  record: 'a mapping',
};

const MOVED_IN_V1BETA4: Readonly<Record<string, string>> = {
  'apiServer.timeoutForControlPlane': 'timeouts.controlPlaneComponentHealthCheck of the InitConfiguration',
  'discovery.timeout': 'timeouts.discovery',
};

function describeValue(value: unknown): string {
  if (value === null || value === undefined) return 'empty';
  if (typeof value === 'boolean') return 'a boolean';
  return TYPE_NAMES[Array.isArray(value) ? 'array' : typeof value] ?? typeof value;
}

function typeHint(expected: string, value: unknown, path: FieldPath): string | undefined {
  const key = String(path.at(-1));
  if (/extraArgs$/i.test(key)) {
    return expected === 'array'
      ? 'In v1beta4 each flag is an item: "- {name: NAME, value: VALUE}". If the file was written for v1beta3, set that apiVersion and run `tkadm config migrate`.'
      : `Write "NAME: VALUE" pairs, or change apiVersion to ${CURRENT_API_VERSION}, which has the list.`;
  }
  if (/extraArgs$/i.test(String(path.at(-2))) && expected === 'object') return 'Write {name: NAME, value: VALUE}.';
  if (
    expected === 'string' &&
    typeof value === 'number' &&
    /^ttl$|Period|timeout|Frequency$|Interval$|GCAge$/i.test(path.join('.'))
  ) {
    return `Add a unit, as in ${value}s or ${value}h.`;
  }
  if (expected === 'string') return isRecord(value) || Array.isArray(value) ? undefined : 'Put quotes around it.';
  if (expected === 'array') return 'Start each item with "- " on its own line, or write [a, b].';
  const quotedScalar = typeof value === 'string' && /^(true|false|\d+)$/i.test(value);
  return quotedScalar && /^(boolean|number)$/.test(expected) ? 'Remove the quotes.' : undefined;
}

/** Why a value does not fit its schema, and the fix where it can be guessed. */
export function explainIssue(issue: z.core.$ZodIssue, value: unknown): Explanation {
  if (value === undefined) return { message: 'is missing' };
  switch (issue.code) {
    case 'invalid_type':
      return {
        message: `must be ${TYPE_NAMES[issue.expected] ?? issue.expected}, but is ${describeValue(value)}`,
        hint: typeHint(issue.expected, value, issue.path),
      };
    case 'invalid_value': {
      const choices = issue.values.map(String);
      const guess = nearest(String(value), choices);
      return { message: `${quote(value)} is not one of: ${choices.join(', ')}`, hint: guess && `Write ${guess}.` };
    }
    case 'invalid_format':
      return { message: `${quote(value)} is not a time`, hint: 'Write it as in 2030-01-31T12:00:00Z.' };
    case 'custom':
      return { message: `${quote(value)} is not a duration`, hint: durationHint(String(value)) };
    default:
      return { message: 'is out of range' };
  }
}

/** The dotted path of every field of a schema, without list indexes. */
export function fieldPaths(schema: z.core.$ZodType, prefix = ''): string[] {
  if (schema instanceof z.ZodMiniOptional) return fieldPaths(schema.def.innerType, prefix);
  if (schema instanceof z.ZodMiniArray) return fieldPaths(schema.def.element, prefix);
  if (!(schema instanceof z.ZodMiniObject)) return [];
  return Object.entries<z.core.$ZodType>(schema.shape).flatMap(([key, field]) => [
    prefix + key,
    ...fieldPaths(field, `${prefix}${key}.`),
  ]);
}

function homeOf(key: string, type: DocumentType): string | undefined {
  const others = Object.values(DOCUMENT_TYPES).filter(({ kind }) => kind !== type.kind);
  for (const { kind, schema } of [type, ...others]) {
    const homes = fieldPaths(schema).filter((path) => path.split('.').at(-1)?.toLowerCase() === key.toLowerCase());
    if (homes.length === 0) continue;
    return `It belongs at ${homes.slice(0, 4).join(' or ')}${kind === type.kind ? '' : ` in the ${kind} document`}.`;
  }
  return undefined;
}

function prefixOf(parent: FieldPath): string {
  return parent.map((step) => (typeof step === 'string' ? `${step}.` : '')).join('');
}

/** Whether a field that a document of an old version does not have is in the current one. */
export function isOfLaterVersion(type: DocumentType, parent: FieldPath, key: string): boolean {
  const current = Object.values(DOCUMENT_TYPES).find(({ kind }) => kind === type.kind);
  if (!current || current.apiVersion === type.apiVersion) return false;
  return fieldPaths(current.schema).includes(prefixOf(parent) + key);
}

/** Where an unknown field was probably meant to be, or how it is spelled. */
export function unknownFieldHint(type: DocumentType, parent: FieldPath, key: string): string {
  const prefix = prefixOf(parent);
  const siblings = fieldPaths(type.schema)
    .filter((path) => path.startsWith(prefix) && !path.includes('.', prefix.length))
    .map((path) => path.slice(prefix.length));
  const guess = nearest(key, siblings);
  if (guess?.toLowerCase() === key.toLowerCase()) return `Write ${guess}: letter case counts.`;
  if (Object.hasOwn(MOVED_IN_V1BETA4, prefix + key)) return `In v1beta4 it is ${MOVED_IN_V1BETA4[prefix + key]}.`;
  if (isOfLaterVersion(type, parent, key)) {
    return 'Take it out, convert the file with `tkadm config migrate`, and put it into the result.';
  }
  if (key.includes(':')) return 'Put a space after the colon.';
  return homeOf(key, type) ?? (guess ? `Did you mean ${guess}?` : `The fields here are: ${siblings.join(', ')}.`);
}
