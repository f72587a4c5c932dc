import type { KubernetesObject } from '@kubernetes/client-node';
import { TkadmError } from '../../base/errors/error.js';
import { dumpYaml } from '../../base/yaml/dump.js';
import { isRecord } from '../../base/yaml/value.js';
import { secretValues, withHiddenValues } from './secrets.js';

/** A kind of object, in one namespace or outside any. */
export interface Collection {
  readonly apiVersion: string;
  readonly kind: string;
  /** Ignored for a kind without namespaces. Without it, `list` covers all, and other calls use the kubeconfig's. */
  readonly namespace?: string;
  /** Its name in URLs. The API server is asked for it by default. */
  readonly plural?: string;
}

/** Names one object. */
export interface ObjectRef extends Collection {
  readonly name: string;
}

export const SYSTEM_NAMESPACE = 'kube-system';

export function configMapRef(name: string, namespace: string = SYSTEM_NAMESPACE): ObjectRef {
  return { apiVersion: 'v1', kind: 'ConfigMap', namespace, name };
}

export function secretRef(name: string): ObjectRef {
  return { apiVersion: 'v1', kind: 'Secret', namespace: SYSTEM_NAMESPACE, name };
}

export const NODES: Collection = { apiVersion: 'v1', kind: 'Node' };

export function nodeRef(name: string): ObjectRef {
  return { apiVersion: 'v1', kind: 'Node', name };
}

export function refOf({ apiVersion, kind, metadata }: KubernetesObject): ObjectRef {
  if (apiVersion && kind && metadata?.name)
    return { apiVersion, kind, name: metadata.name, namespace: metadata.namespace };
  throw new TkadmError({
    code: 'invalid-object',
    message: `An object (${kind ?? 'of no kind'}) lacks its apiVersion, kind or metadata.name`,
    hint: 'Give it all three.',
  });
}

export function collectionPath({ apiVersion, kind, namespace, plural }: Collection): string {
  const scope = namespace ? `/namespaces/${encodeURIComponent(namespace)}` : '';
  return `${versionPath(apiVersion)}${scope}/${plural ?? pluralOf(kind.toLowerCase())}`;
}

export function versionPath(apiVersion: string): string {
  return `/${apiVersion.includes('/') ? 'apis' : 'api'}/${apiVersion}`;
}

export function objectPath(ref: ObjectRef): string {
  return `${collectionPath(ref)}/${encodeURIComponent(ref.name)}`;
}

/** Right for every built-in kind, and only a guess for any other. */
function pluralOf(kind: string): string {
  if (kind === 'endpoints') return kind;
  return /(s|x|ch|sh)$/.test(kind) ? `${kind}es` : `${kind.replace(/([^aeiou])y$/, '$1ie')}s`;
}

export function describeRef({ kind, namespace, name }: ObjectRef): string {
  return `${kind} ${namespace ? `${namespace}/` : ''}${name}`;
}

/** Whether `live` has every field of `wanted`. What the server added does not count, but a list's length does. */
export function holds(live: unknown, wanted: unknown): boolean {
  if (wanted === undefined) return true;
  if (wanted === null) return live === undefined || live === null;
  if (Array.isArray(wanted)) {
    const items: unknown = live ?? [];
    return (
      Array.isArray(items) && items.length === wanted.length && wanted.every((item, index) => holds(items[index], item))
    );
  }
  if (!isRecord(wanted)) return live === wanted;
  const fields = live ?? {};
  return isRecord(fields) && Object.entries(wanted).every(([key, value]) => holds(fields[key], value));
}

/** The object as a diff shows it: without the server's bookkeeping, and without a Secret's values. */
function showObject(object: KubernetesObject | undefined): string {
  if (!object) return '';
  const safe = withHiddenValues(object);
  const { managedFields, resourceVersion, uid, creationTimestamp, generation, ...metadata } = safe.metadata ?? {};
  const { status, ...shown }: Record<string, unknown> = { ...safe, metadata };
  return dumpYaml(shown);
}

/** The two sides of a diff. A Secret's values look alike in both, so comments name those that change. */
export function showChange(
  before: KubernetesObject | undefined,
  after: KubernetesObject,
): { before: string; after: string } {
  const old = new Map(Object.entries(secretValues(before)));
  const changed = Object.entries(secretValues(after)).filter(([key, value]) => (old.get(key) ?? value) !== value);
  const comments = changed.map(([key]) => `# The value of ${key} changes\n`).join('');
  return { before: showObject(before), after: comments + showObject(after) };
}

export const CONTROL_PLANE_LABEL = 'node-role.kubernetes.io/control-plane';

/** Where the API servers list their own addresses. */
export const API_SERVERS: ObjectRef = {
  apiVersion: 'discovery.k8s.io/v1',
  kind: 'EndpointSlice',
  namespace: 'default',
  name: 'kubernetes',
};

export const CSRS = { apiVersion: 'certificates.k8s.io/v1', kind: 'CertificateSigningRequest' };

export const KUBELET_SIGNER = 'kubernetes.io/kube-apiserver-client-kubelet';
export const SERVING_SIGNER = 'kubernetes.io/kubelet-serving';
