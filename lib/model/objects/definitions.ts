import type { KubernetesObject, V1CustomResourceDefinition } from '@kubernetes/client-node';
import { builtInKind } from './built-in.js';
import type { Collection, ObjectRef } from './refs.js';

/** A kind as an API server serves it. */
export interface ServedKind extends Collection {
  readonly namespaced: boolean;
}

export function isDefinition(object: KubernetesObject | undefined): object is V1CustomResourceDefinition {
  return builtInKind(object ?? {}) === 'CustomResourceDefinition';
}

/** The kind that a CustomResourceDefinition adds, once for each served version. A malformed one adds none. */
export function kindsDefinedBy(object: KubernetesObject | undefined): ServedKind[] {
  if (!isDefinition(object) || !object.spec?.names || !Array.isArray(object.spec.versions)) return [];
  const { group, names, scope, versions } = object.spec;
  return versions
    .filter((version) => version?.served)
    .map(({ name }) => ({
      apiVersion: `${group}/${name}`,
      kind: names.kind,
      plural: names.plural,
      namespaced: scope === 'Namespaced',
    }));
}

export function isSameKind(a: Collection, b: Collection): boolean {
  return a.apiVersion === b.apiVersion && a.kind === b.kind;
}

/** Empty for the core group. */
export function groupOf(apiVersion: string): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/')));
}

/** The same for an object in every version of its group. */
export function identityOf({ apiVersion, kind, namespace, name }: ObjectRef): string {
  return [groupOf(apiVersion), kind, namespace ?? '', name].join('/');
}
