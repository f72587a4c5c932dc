// A manifest may differ from what its config makes: by patches that nothing remembers, by hand edits, or because
// another tool wrote it. A restored control plane needs those differences, such as the flag that decrypts Secrets.

import { isDeepStrictEqual } from 'node:util';
import { isRecord } from '../../base/yaml/value.js';

/** Three states of one document. */
export interface Versions<Value> {
  /** What the config makes for the node that was backed up. */
  readonly plain: Value;
  /** What that node ran. */
  readonly edited: Value;
  /** What the config makes for this node. */
  readonly fresh: Value;
}

/** `fresh` with the edits that turned `plain` into `edited`. Where both differ from `plain`, the edit wins. */
export function carryEdits({ plain, edited, fresh }: Versions<unknown>): unknown {
  if (isDeepStrictEqual(plain, edited)) return fresh;
  if (isDeepStrictEqual(plain, fresh)) return edited;
  if (Array.isArray(plain) && Array.isArray(edited) && Array.isArray(fresh))
    return Object.values(carryFields({ plain: keyed(plain), edited: keyed(edited), fresh: keyed(fresh) }));
  return isRecord(plain) && isRecord(edited) && isRecord(fresh) ? carryFields({ plain, edited, fresh }) : edited;
}

function carryFields({ plain, edited, fresh }: Versions<Readonly<Record<string, unknown>>>): Record<string, unknown> {
  const fields = Object.keys({ ...edited, ...fresh }).map((key) => [
    key,
    carryEdits({ plain: plain[key], edited: edited[key], fresh: fresh[key] }),
  ]);
  return Object.fromEntries(fields.filter(([, value]) => value !== undefined));
}

/** A list by its items' names, or its flags' names, and by how often each has come before. */
function keyed(items: readonly unknown[]): Record<string, unknown> {
  const names = items.map((item) => (isRecord(item) ? item.name : String(item).split('=')[0]));
  const keys = names.map((name, index) => `${name}#${names.slice(0, index).filter((other) => other === name).length}`);
  return Object.fromEntries(keys.map((key, index) => [key, items[index]]));
}
