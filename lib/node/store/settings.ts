import { createHash } from 'node:crypto';
import { redact } from '../../base/effects/redact.js';
import type { Problem } from '../../base/errors/error.js';
import { isRecord } from '../../base/yaml/value.js';
import type { ResolvedConfig, ResolvedNode } from '../../model/config/resolved.js';
import type { Patch } from '../../model/patches/patch.js';

/** Values as JSON, by their paths. */
export type Settings = Record<string, string>;

/** What shapes a node, apart from its cluster. Timeouts, skips and credentials only shape a run. */
export function nodeSettings(node: ResolvedNode, patches: readonly Patch[]): Settings {
  const { name, role, criSocket, taints, kubeletExtraArgs, localAPIEndpoint } = node;
  const tokenIds = node.bootstrapTokens.flatMap(({ token }) => token?.slice(0, 6) ?? []);
  const patched =
    patches.length === 0 ? undefined : digest(patches.map(({ target, type, body }) => [target, type, body]));
  const nodeRegistration = { name, criSocket, taints, kubeletExtraArgs };
  return flatten({ role, nodeRegistration, localAPIEndpoint, bootstrapTokens: tokenIds, patches: patched });
}

/** What a config says of the whole cluster. */
export function clusterSettings({ cluster, given }: Pick<ResolvedConfig, 'cluster' | 'given'>): Settings {
  const fieldsOf = ({ apiVersion, kind, ...fields }: Readonly<Record<string, unknown>> = {}): object => fields;
  return flatten({
    ...cluster,
    kubelet: fieldsOf(given.kubelet),
    kubeProxy: fieldsOf(given.kubeProxy),
    tkadm: fieldsOf({ ...given.tkadm, patches: undefined }),
  });
}

/** Each setting that is not as it was. */
export function differences(before: Readonly<Settings>, now: Readonly<Settings>): Problem[] {
  return [...new Set([...Object.keys(before), ...Object.keys(now)])]
    .filter((path) => before[path] !== now[path])
    .sort()
    .map((path) => ({
      subject: path,
      message: redact(`is ${before[path] ?? 'unset'} here, and ${now[path] ?? 'unset'} in this config`),
    }));
}

function flatten(fields: Readonly<Record<string, unknown>>, prefix = ''): Settings {
  const entries = Object.entries(fields).flatMap(([key, value]): [string, string][] => {
    if (isRecord(value)) return Object.entries(flatten(value, `${prefix}${key}.`));
    const isUnset = value === undefined || value === null || (Array.isArray(value) && value.length === 0);
    if (isUnset || (key === 'disabled' && value === false)) return [];
    // Environment variables are where people keep passwords.
    return [[prefix + key, key === 'extraEnvs' ? digest(value) : canonicalJson(value)]];
  });
  return Object.fromEntries(entries);
}

function canonicalJson(value: unknown): string {
  const sorted = (_key: string, item: unknown): unknown =>
    isRecord(item) ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1))) : item;
  return JSON.stringify(value, sorted);
}

function digest(value: unknown): string {
  return `(digest ${createHash('sha256').update(canonicalJson(value)).digest('hex').slice(0, 12)})`;
}
