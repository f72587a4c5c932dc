/** Whether a parsed value is a mapping. */
export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** The way from the top of a document to one of its values: keys, and indexes of lists. */
export type FieldPath = readonly PropertyKey[];

/** A path as people write it: `apiServer.extraArgs[0].name`. */
export function formatPath(path: FieldPath): string {
  return path
    .map((step, index) => (typeof step === 'number' ? `[${step}]` : `${index === 0 ? '' : '.'}${String(step)}`))
    .join('');
}

/** The value at a path, or nothing where the path leads nowhere. */
export function valueAt(root: unknown, path: FieldPath): unknown {
  let value = root;
  for (const step of path) {
    if (typeof value !== 'object' || value === null || !Object.hasOwn(value, step)) return undefined;
    value = Reflect.get(value, step);
  }
  return value;
}

/** A document whose fields tkadm does not all know, kept as it was written. */
export type RawDocument = Readonly<Record<string, unknown>>;
