// Who manages an object, as its `metadata.managedFields` tell.

import type { KubernetesObject, V1ManagedFieldsEntry } from '@kubernetes/client-node';
import { mergePatch } from '../../base/yaml/merge.js';
import { valueAt } from '../../base/yaml/value.js';
import { builtInKind } from './built-in.js';
import { estimateApply, type FieldSet, isApplied, ownsMoreThan, unionOf } from './fields.js';
import { LAST_APPLIED, secretValues } from './secrets.js';

type Entry = V1ManagedFieldsEntry;

const entriesOf = (object: KubernetesObject): Entry[] => object.metadata?.managedFields ?? [];
const fieldsOf = (entry: Entry | undefined): FieldSet => (entry?.fieldsV1 ?? {}) as FieldSet;
const owns = (entry: Entry | undefined, ...path: string[]): boolean =>
  valueAt(
    fieldsOf(entry),
    path.map((name) => `f:${name}`),
  ) !== undefined;

/** The entry of a manager's server-side applies. */
export function appliedBy(object: KubernetesObject, manager: string): Entry | undefined {
  return entriesOf(object).find((entry) => entry.manager === manager && entry.operation === 'Apply');
}

/** `kubectl apply`, of either kind. Another `kubectl apply` would remove the fields that it no longer gives. */
function isKubectlApply(entry: Entry): boolean {
  if (entry.subresource) return false;
  if (entry.manager === 'kubectl' && entry.operation === 'Apply') return true;
  return entry.manager === 'kubectl-client-side-apply' || owns(entry, 'metadata', 'annotations', LAST_APPLIED);
}

function isPredecessor(entry: Entry): boolean {
  return isKubectlApply(entry) || ['kubectl-create', 'kubectl-last-applied'].includes(entry.manager ?? '');
}

export function isFromKubectl(object: KubernetesObject): boolean {
  return entriesOf(object).some(isPredecessor);
}

/**
 * The object's entries once `manager` has taken kubectl's place, or nothing if there is no need. While kubectl shares
 * a field, that field outlives its removal from the file. What `kubectl apply` gave becomes the manager's. What
 * `kubectl create` gave becomes nobody's, so it stays until a file has had it.
 */
export function takeOver(live: KubernetesObject, manager: string): Entry[] | undefined {
  const entries = entriesOf(live);
  // Given an object without entries, the server would make up a manager that shares all its fields.
  if (entries.length > 0 && !entries.some(isPredecessor)) return undefined;
  const own = appliedBy(live, manager);
  const inherited = [...(own ? [own] : []), ...entries.filter(isKubectlApply)];
  const apiVersion = inherited[0]?.apiVersion ?? live.apiVersion;
  // The server drops an entry that owns nothing.
  const lastApplied = { 'f:metadata': { 'f:annotations': { [`f:${LAST_APPLIED}`]: {} } } };
  const fieldsV1 = unionOf([lastApplied, ...inherited.filter((one) => one.apiVersion === apiVersion).map(fieldsOf)]);
  const others = entries.filter((entry) => entry !== own && !isPredecessor(entry));
  return [...others, { manager, operation: 'Apply', apiVersion, fieldsType: 'FieldsV1', fieldsV1 }];
}

/** Whether applying `wanted` is sure to change nothing. */
export function isUpToDate(wanted: KubernetesObject, live: KubernetesObject, manager: string): boolean {
  const own = appliedBy(live, manager);
  // What names the object belongs to no manager.
  const { apiVersion, kind, metadata: { name, namespace, ...metadata } = {}, ...fields } = wanted;
  return own?.apiVersion === apiVersion && isApplied({ ...fields, metadata }, live, fieldsOf(own));
}

/** What applying `wanted` would make of `live`, without the server's defaults. */
export function estimate(wanted: KubernetesObject, live: KubernetesObject, manager: string): KubernetesObject {
  const own = appliedBy(live, manager);
  const isOurs = (entry: Entry): boolean => entry === own || isKubectlApply(entry);
  const ours = unionOf(entriesOf(live).filter(isOurs).map(fieldsOf));
  const others = entriesOf(live).filter((entry) => !isOurs(entry));
  const theirs = unionOf([{ 'f:metadata': { 'f:name': {} } }, ...others.map(fieldsOf)]);
  return estimateApply(wanted, live, { ours, theirs }) as KubernetesObject;
}

/** The autoscaler that last set the object's replicas, if one did. */
export function autoscalerOf(live: KubernetesObject): string | undefined {
  const isScaler = (entry: Entry): boolean => entry.subresource === 'scale' && owns(entry, 'spec', 'replicas');
  return entriesOf(live).find((entry) => isScaler(entry) && !entry.manager?.startsWith('kubectl'))?.manager;
}

/** `wanted` without the fields that a file only gives a first value, once another manager has set them. */
export function withoutYielded(wanted: KubernetesObject, live: KubernetesObject, manager: string): KubernetesObject {
  const own = appliedBy(live, manager);
  const yieldsReplicas = autoscalerOf(live) && valueAt(wanted, ['spec', 'replicas']) !== undefined;
  const rest = yieldsReplicas ? { ...wanted, spec: mergePatch(valueAt(wanted, ['spec']), { replicas: null }) } : wanted;
  if (builtInKind(wanted) !== 'Secret') return rest;
  const [values, filled] = [secretValues(wanted), secretValues(live)];
  const blanks = Object.keys(values).filter((key) => values[key] === '' && filled[key] && !owns(own, 'data', key));
  if (blanks.length === 0) return rest;
  const secret = { ...rest, data: mergePatch(values, Object.fromEntries(blanks.map((key) => [key, null]))) };
  return secret;
}

/** What controllers apply to objects that are not theirs. `name` is the key of the webhook that has the `caBundle`. */
const INJECTED = ['finalizers', 'caBundle', 'name'];
const TOOLS = ['helm', 'kubectl-replace', 'argocd-controller', 'argocd-application-controller', 'kubeadm', 'tkadm'];
const CLAIMS = [
  ['annotations', 'meta.helm.sh/release-name'],
  ['annotations', 'argocd.argoproj.io/tracking-id'],
  ['labels', 'app.kubernetes.io/managed-by'],
  ['labels', 'applyset.kubernetes.io/part-of'],
  ['ownerReferences'],
] as const;

/** Another manager that treats the whole object as its own, rather than editing a field of it. */
export function rivalOf(live: KubernetesObject, manager: string): string | undefined {
  return entriesOf(live).find((entry) => {
    if (entry.subresource || [manager, 'clusterrole-aggregation-controller'].includes(entry.manager ?? ''))
      return false;
    if (entry.operation === 'Apply') return ownsMoreThan(fieldsOf(entry), INJECTED);
    if (isKubectlApply(entry) || TOOLS.includes(entry.manager ?? '')) return true;
    return CLAIMS.some((path) => owns(entry, 'metadata', ...path));
  })?.manager;
}
