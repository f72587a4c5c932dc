import * as z from 'zod/mini';
import type { Problem } from '../../base/errors/error.js';
import { nearest } from '../../base/errors/nearest.js';
import { INEXACT_INTEGER, inexactIntegers, LARGEST_INT64 } from '../../base/yaml/integers.js';
import { formatPath, isRecord } from '../../base/yaml/value.js';
import type { Config } from '../config/config.js';
import { quote, Report } from '../config/report.js';
import { COMPONENT_CHOICES, COMPONENT_FIELDS } from '../schema/component-types.js';
import { DOCUMENT_TYPES, type DocumentName, type DocumentType } from '../schema/documents.js';
import { duration, flag, integer, text } from '../schema/fields.js';
import type { GoFields, GoType } from '../schema/go-types.js';

const anything = z.optional(z.unknown());
const SCALARS = {
  text,
  flag,
  integer,
  duration,
  number: z.optional(z.number()),
  interval: anything,
  quantity: anything,
};

/** What to write instead of an empty value that kubeadm drops, although the kubelet would take it to mean "none". */
const DROPPED_WHEN_EMPTY = {
  enforceNodeAllocatable: 'To enforce nothing, write [none].',
  evictionHard: 'To turn eviction off, write {memory.available: "0%"}.',
};

function schemaOf(type: GoType): z.ZodMiniType {
  if (typeof type === 'string') return SCALARS[type];
  if ('list' in type) return z.optional(z.array(schemaOf(type.list)));
  return z.optional('map' in type ? z.record(z.string(), schemaOf(type.map)) : z.looseObject(shapeOf(type.fields)));
}

function shapeOf(fields: GoFields): Record<string, z.ZodMiniType> {
  return Object.fromEntries(Object.entries(fields).map(([name, { type }]) => [name, schemaOf(type)]));
}

/** A document's type with the fields that are only passed on. It is for files: what a cluster stores is taken as it is. */
export function withComponentFields(type: DocumentType): DocumentType {
  const fields = COMPONENT_FIELDS.get(type.kind);
  return fields ? { ...type, schema: z.looseObject({ ...type.schema.shape, ...shapeOf(fields) }) } : type;
}

/** Makes a kubelet's document that was written for kubeadm mean what it does there. */
export function dropEmptyKubeletFields(value: Record<string, unknown>, report: Report): void {
  for (const [field, hint] of Object.entries(DROPPED_WHEN_EMPTY)) {
    if (!(value[field] instanceof Object) || Object.keys(value[field]).length > 0) continue;
    report.warn(`kubelet.${field}`, "is empty, so the kubelet's default applies", hint);
    delete value[field];
  }
}

/**
 * Reports top-level fields that the kubelet or kube-proxy would pass over in silence. A later release may have added
 * one, so even a strict reading refuses only what looks like a slip for a known field.
 */
export function checkComponentFields(options: {
  name: DocumentName;
  value: Record<string, unknown>;
  report: Report;
  strict: boolean;
}): void {
  const { name, value, report, strict } = options;
  const fields = COMPONENT_FIELDS.get(DOCUMENT_TYPES[name].kind);
  if (!fields) return;
  for (const path of inexactIntegers(value, [name])) {
    report.error(formatPath(path), INEXACT_INTEGER, `Write at most ${Number.MAX_SAFE_INTEGER}, or ${LARGEST_INT64}.`);
  }
  for (const [key, given] of Object.entries(value)) {
    const choices = COMPONENT_CHOICES[`${name}.${key}`];
    if (!choices || !given || typeof given !== 'string' || choices.includes(given)) continue;
    const guess = nearest(given.normalize('NFKC'), choices);
    report.warn(`${name}.${key}`, `${quote(given)} is not one of: ${choices.join(', ')}`, guess && `Write ${guess}.`);
  }
  const known = Object.keys({ ...fields, ...DOCUMENT_TYPES[name].schema.shape }).sort();
  for (const key of Object.keys(value).filter((field) => !known.includes(field))) {
    const guess = nearest(key, known);
    const message = `tkadm knows no such field of ${DOCUMENT_TYPES[name].kind}`;
    if (strict && guess) report.error(`${name}.${key}`, message, `Did you mean ${guess}?`);
    else report.warn(`${name}.${key}`, `${message}, and passes it on`, guess && `Did you mean ${guess}?`);
  }
}

/** The likely slips in the two configs that a program has built. Those of a file were told when it was read. */
export function slipsInComponentConfigs(config: Config): Problem[] {
  const report = new Report(undefined);
  for (const name of ['kubelet', 'kubeProxy'] as const) {
    const value = config[name];
    if (isRecord(value) && !config.source?.positions[name])
      checkComponentFields({ name, value, report, strict: false });
  }
  return report.warnings;
}
