import library, { type Operation } from 'fast-json-patch';
import { isRecord, valueAt } from '../../base/yaml/value.js';

const OPERATIONS: readonly unknown[] = ['add', 'remove', 'replace', 'move', 'copy', 'test'];

/** Applies a JSON patch (RFC 6902) as Kubernetes does. Neither input changes. */
export function jsonPatch(object: unknown, operations: readonly unknown[]): unknown {
  let result = structuredClone(object);
  for (const [index, operation] of structuredClone(operations).entries()) {
    if (!isOperation(operation)) {
      throw new Error(`operation ${index + 1} needs a \`path\`, and an \`op\` out of ${OPERATIONS.join(', ')}`);
    }
    try {
      result = library.applyOperation(result, standardForm(result, operation), true).newDocument;
    } catch (error) {
      // The library's further lines quote the whole object, which may hold secrets.
      const [reason = ''] = (error instanceof Error ? error.message : '').split('\n');
      throw new Error(`operation ${index + 1} (${operation.op} ${operation.path}) failed. ${reason}`);
    }
  }
  return result;
}

function isOperation(value: unknown): value is Operation {
  return isRecord(value) && OPERATIONS.includes(value.op) && typeof value.path === 'string';
}

/** Kubernetes goes beyond the standard: `replace` may name a key that is not there, and -1 is a list's last index. */
function standardForm(object: unknown, operation: Operation): Operation {
  const [root = '', ...steps] = operation.path.split('/');
  const resolved: string[] = [];
  let parent: unknown;
  for (const [position, step] of steps.entries()) {
    parent = valueAt(object, resolved.map(library.unescapePathComponent));
    const inserts = operation.op === 'add' && position === steps.length - 1;
    const fromEnd = Array.isArray(parent) && /^-\d+$/.test(step) ? parent.length + Number(inserts) : undefined;
    resolved.push(fromEnd === undefined ? step : String(fromEnd + Number(step)));
  }
  const path = [root, ...resolved].join('/');
  return operation.op === 'replace' && isRecord(parent) ? { ...operation, op: 'add', path } : { ...operation, path };
}
