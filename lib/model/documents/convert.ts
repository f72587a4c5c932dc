import { isRecord, valueAt } from '../../base/yaml/value.js';
import type { DocumentName } from '../schema/documents.js';
import { CURRENT_API_VERSION } from '../schema/fields.js';

/** Checked documents by name, and the positions of their fields. Conversion changes both in place. */
export interface Draft {
  readonly documents: Partial<Record<DocumentName, Record<string, unknown>>>;
  readonly positions: Record<string, string>;
}

const ARGUMENT_MAPS = [
  'cluster.apiServer.extraArgs',
  'cluster.controllerManager.extraArgs',
  'cluster.scheduler.extraArgs',
  'cluster.etcd.local.extraArgs',
  'init.nodeRegistration.kubeletExtraArgs',
  'join.nodeRegistration.kubeletExtraArgs',
];
const MOVED = {
  'cluster.apiServer.timeoutForControlPlane': 'init.timeouts.controlPlaneComponentHealthCheck',
  'join.discovery.timeout': 'join.timeouts.discovery',
};
const DROPPED = ['cluster.dns.type', 'cluster.useHyperKubeImage'];

function take({ documents }: Draft, path: string): unknown {
  const steps = path.split('.');
  const value = valueAt(documents, steps);
  const parent = valueAt(documents, steps.slice(0, -1));
  if (isRecord(parent)) Reflect.deleteProperty(parent, steps.at(-1) ?? '');
  return value;
}

function putIfUnset(target: Record<string, unknown>, [key = '', ...rest]: readonly string[], value: unknown): void {
  target[key] ??= rest.length === 0 ? value : {};
  const child = target[key];
  if (rest.length > 0 && isRecord(child)) putIfUnset(child, rest, value);
}

function movePosition({ positions }: Draft, from: string, to: string): void {
  if (positions[from] !== undefined) positions[to] ??= positions[from];
}

/** Gives the shape of v1beta4 to documents that were checked as v1beta3 or v1beta2. Others stay as they are. */
export function convertToCurrent(draft: Draft): void {
  for (const path of ARGUMENT_MAPS) {
    const flags = valueAt(draft.documents, path.split('.'));
    if (!isRecord(flags)) continue;
    const names = Object.keys(flags).sort();
    const list = names.map((name) => ({ name, value: flags[name] }));
    take(draft, path);
    putIfUnset(draft.documents, path.split('.'), list);
    for (const [index, name] of names.entries()) movePosition(draft, `${path}.${name}`, `${path}[${index}]`);
  }
  for (const [from, to] of Object.entries(MOVED)) {
    const value = take(draft, from);
    if (value === undefined) continue;
    putIfUnset(draft.documents, to.split('.'), value);
    movePosition(draft, from, to);
  }
  for (const path of DROPPED) take(draft, path);
  const { cluster, init, join } = draft.documents;
  for (const document of [cluster, init, join]) if (document) document.apiVersion = CURRENT_API_VERSION;
}
