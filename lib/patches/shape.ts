import { type FieldPath, formatPath, isRecord, valueAt } from '../yaml/value.js';

/** Fields that hold text in every kind of workload, although YAML easily reads a number or a boolean there. */
const TEXT = /(\.(labels|annotations|nodeSelector)\..+|\.(command|args)\[\d+\]|\.(env|tolerations)\[\d+\]\.value)$/;
/** Fields that take a number as well as text. */
const NUMBER_OR_TEXT = /\.(port|maxUnavailable|maxSurge|flushFrequency|(requests|limits)\..+)$/;

function kindOf(value: unknown): string {
  if (Array.isArray(value)) return 'a list';
  if (isRecord(value)) return 'a map';
  return typeof value === 'string' ? 'text' : `a ${typeof value}`;
}

/** Refuses a patched value of the wrong type. The kubelet would pass over such a manifest, with no pod to show why. */
export function checkShape(before: unknown, after: unknown, path: FieldPath = []): void {
  if (after === null) return;
  const field = formatPath(path);
  const known = before === undefined || before === null ? after : before;
  const expected = TEXT.test(field) ? 'text' : kindOf(known);
  if (kindOf(after) !== expected && !NUMBER_OR_TEXT.test(field)) {
    const advice = expected === 'text' && typeof after !== 'object' ? ', so put it in quotes' : '';
    throw new Error(`${field} must be ${expected}, not ${kindOf(after)}${advice}`);
  }
  if (Array.isArray(after)) {
    // Items move, but those of one list are all alike.
    const sample: unknown = Array.isArray(before) ? before[0] : undefined;
    for (const [index, item] of after.entries()) checkShape(sample, item, [...path, index]);
  } else if (isRecord(after)) {
    const old = new Map(Object.entries(isRecord(before) ? before : {}));
    for (const [key, value] of Object.entries(after)) checkShape(old.get(key), value, [...path, key]);
  }
}

/** The quoted name of a container that cannot run, which is what a misspelt name in a strategic patch makes. */
export function containerWithoutImage(object: unknown): string | undefined {
  const containers =
    valueAt(object, ['spec', 'containers']) ?? valueAt(object, ['spec', 'template', 'spec', 'containers']);
  const stray: unknown = Array.isArray(containers) ? containers.find((item) => !valueAt(item, ['image'])) : undefined;
  return stray === undefined ? undefined : JSON.stringify(valueAt(stray, ['name']) ?? '');
}
