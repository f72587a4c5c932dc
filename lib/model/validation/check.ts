import type * as z from 'zod/mini';
import { type FieldPath, formatPath, isRecord, valueAt } from '../../base/yaml/value.js';
import type { Config } from '../config/config.js';
import type { Report } from '../config/report.js';
import { DOCUMENT_NAMES, DOCUMENT_TYPES, type DocumentName, type DocumentType } from '../schema/documents.js';
import { explainIssue, isOfLaterVersion, unknownFieldHint } from './explain.js';

/**
 * A copy in which what Go reads as not set, null and the empty string, is undefined, or in a free-form map the zero
 * value. Such a key stays, so that it is noticed if it is unknown, and a second pass drops it.
 */
function clearUnset(value: unknown, parentKey = ''): unknown {
  if (Array.isArray(value)) return value.map((item) => clearUnset(item));
  // The one quantity in kubeadm's documents.
  if (parentKey === 'divisor' && typeof value === 'number') return String(value);
  if (!isRecord(value)) return value;
  const zero = /extraArgs$|^labels$/i.test(parentKey) ? '' : parentKey === 'featureGates' ? false : undefined;
  const entries = Object.entries(value).flatMap(([key, field]) => {
    // An empty token is most likely a template's missing variable, and must not turn into a random one.
    const unset = field === null || (field === '' && (key !== 'token' || parentKey === 'labels'));
    return field === undefined ? [] : [[key, unset ? zero : clearUnset(field, key)]];
  });
  return Object.fromEntries(entries);
}

function remove(document: unknown, path: FieldPath): void {
  const parent = valueAt(document, path.slice(0, -1));
  if (isRecord(parent)) Reflect.deleteProperty(parent, path.at(-1) ?? '');
}

/** A wrong value takes with it the list it is in, so that what remains has its type. */
function removalPath(path: FieldPath): FieldPath {
  const index = path.findIndex((step) => typeof step === 'number');
  return index < 0 ? path : path.slice(0, index);
}

/** A field that takes one of several types is judged as the type that it has, or else as the first. */
function withinUnion(issue: z.core.$ZodIssue): z.core.$ZodIssue[] {
  if (issue.code !== 'invalid_union') return [issue];
  const inner = issue.errors.find((issues) => issues.every(({ path }) => path.length > 0)) ?? issue.errors[0] ?? [];
  return inner.map((one) => ({ ...one, path: [...issue.path, ...one.path] }));
}

/** Reports what does not fit a document's schema, and returns the part that does. A raw document stays whole. */
export function checkDocument(options: {
  name: DocumentName;
  type: DocumentType;
  value: Record<string, unknown>;
  report: Report;
  strict: boolean;
}): Record<string, unknown> {
  const { name, type, value, report, strict } = options;
  const document = clearUnset(value);
  const removals: FieldPath[] = [];
  for (const issue of (type.schema.safeParse(document).error?.issues ?? []).flatMap(withinUnion)) {
    if (issue.code !== 'unrecognized_keys') {
      const { message, hint } = explainIssue(issue, valueAt(document, issue.path));
      report.error(formatPath([name, ...issue.path]), message, hint);
      removals.push(removalPath(issue.path));
      continue;
    }
    for (const key of issue.keys) {
      const path = formatPath([name, ...issue.path, key]);
      const hint = report.isFull(strict ? 'errors' : 'warnings') ? undefined : unknownFieldHint(type, issue.path, key);
      const problem = isOfLaterVersion(type, issue.path, key)
        ? `is a field of v1beta4, but this document is ${type.apiVersion.split('/')[1]}`
        : `${type.kind} has no such field`;
      if (strict) report.error(path, problem, hint);
      else report.warn(path, `${problem}, so it is ignored`, hint);
      removals.push([...issue.path, key]);
    }
  }
  for (const path of removals) remove(document, path);
  return type.raw ? value : (clearUnset(document) as Record<string, unknown>);
}

/** Checks a config that a program may have built or changed, and returns the part of it that fits the schemas. */
export function checkConfig(given: Config, report: Report): Config {
  const checked: Record<string, unknown> = {};
  for (const [key, value] of Object.entries(given)) {
    const name = DOCUMENT_NAMES.find((candidate) => candidate === key);
    if (value === undefined || value === null) continue;
    if (key === 'source') checked.source = value;
    else if (!name) report.error(key, 'is not a part of a config', `The parts are: ${DOCUMENT_NAMES.join(', ')}.`);
    else if (!isRecord(value)) report.error(key, 'must be an object');
    else checked[name] = checkDocument({ name, type: DOCUMENT_TYPES[name], value, report, strict: false });
  }
  return checked;
}
