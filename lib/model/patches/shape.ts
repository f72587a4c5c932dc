import { type FieldPath, formatPath, isRecord, valueAt } from '../../base/yaml/value.js';

/** Fields that hold text in every kind of workload, although YAML easily reads a number or a boolean there. */
const TEXT = /(\.(labels|annotations|nodeSelector)\..+|\.(command|args)\[\d+\]|\.(env|tolerations)\[\d+\]\.value)$/;
/** Fields that take a number as well as text. */
const NUMBER_OR_TEXT = /\.(port|maxUnavailable|maxSurge|flushFrequency|infoBufferSize)$/;
const QUANTITY_FIELD = /\.((requests|limits)\..+|emptyDir\.sizeLimit|resourceFieldRef\.divisor)$/;
const QUANTITY = /^[-+]?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?\d+)?$/;
/** Fields that a patch often adds, so that there is no earlier value to tell their type. */
const WHOLE_NUMBER = [
  /\.securityContext\.(runAsUser|runAsGroup|fsGroup|supplementalGroups\[\d+\])$/,
  /Probe\.((initialDelay|timeout|period)Seconds|(success|failure)Threshold)$/,
  /\.(terminationGracePeriodSeconds|tolerationSeconds|containerPort|hostPort|defaultMode)$/,
];
const BOOLEAN = /\.securityContext\.(privileged|runAsNonRoot|readOnlyRootFilesystem|allowPrivilegeEscalation)$/;

function kindOf(value: unknown): string {
  if (Array.isArray(value)) return 'a list';
  if (isRecord(value)) return 'a map';
  return typeof value === 'string' ? 'text' : `a ${typeof value}`;
}

function kindFault(expected: string, value: unknown): string | undefined {
  if (kindOf(value) === expected) return undefined;
  const advice = expected === 'text' && typeof value !== 'object' ? ', so put it in quotes' : '';
  return `must be ${expected}, not ${kindOf(value)}${advice}`;
}

function faultOf(field: string, before: unknown, after: unknown): string | undefined {
  // First, since a label or an annotation may be named like any other field.
  if (TEXT.test(field)) return kindFault('text', after);
  if (QUANTITY_FIELD.test(field)) {
    const isQuantity = typeof after === 'number' || (typeof after === 'string' && QUANTITY.test(after.trim()));
    return isQuantity ? undefined : 'must be a quantity, such as 500m, 2G or 2Gi';
  }
  if (WHOLE_NUMBER.some((pattern) => pattern.test(field))) {
    return Number.isInteger(after) ? undefined : 'must be a whole number, without quotes or a unit';
  }
  if (BOOLEAN.test(field)) return kindFault('a boolean', after);
  return NUMBER_OR_TEXT.test(field) ? undefined : kindFault(kindOf(before ?? after), after);
}

/** Refuses a patched value of the wrong type. The kubelet would pass over such a manifest, with no pod to show why. */
export function checkShape(before: unknown, after: unknown, path: FieldPath = []): void {
  if (after === null) return;
  const field = formatPath(path);
  const fault = faultOf(field, before, after);
  if (fault) throw new Error(`${field} ${fault}`);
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
