import { type FieldPath, isRecord } from './value.js';

/** Go's largest integer, which people write for "no limit". A number holds it only rounded, so it is restored on writing. */
export const LARGEST_INT64 = '9223372036854775807';

export const INEXACT_INTEGER = 'is too large a number to be kept exactly';

/** Where a value holds integers that would be written back as other ones. */
export function inexactIntegers(value: unknown, path: FieldPath = []): FieldPath[] {
  if (Array.isArray(value)) return value.flatMap((item, index) => inexactIntegers(item, [...path, index]));
  if (isRecord(value)) return Object.entries(value).flatMap(([key, field]) => inexactIntegers(field, [...path, key]));
  return Number.isInteger(value) && !Number.isSafeInteger(value) && value !== Number(LARGEST_INT64) ? [path] : [];
}
