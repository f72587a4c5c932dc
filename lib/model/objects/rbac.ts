import type { RbacV1Subject, V1ClusterRoleBinding, V1PolicyRule, V1Role, V1RoleBinding } from '@kubernetes/client-node';

const GROUP = 'rbac.authorization.k8s.io';
export const RBAC_VERSION = `${GROUP}/v1`;

export const NODES_GROUP = 'system:nodes';
/** The group that bootstrap tokens are in by default. */
export const BOOTSTRAPPERS_GROUP = 'system:bootstrappers:kubeadm:default-node-token';

export function group(name: string): RbacV1Subject {
  return { apiGroup: GROUP, kind: 'Group', name };
}

export function user(name: string): RbacV1Subject {
  return { apiGroup: GROUP, kind: 'User', name };
}

export function clusterRoleBinding(name: string, role: string, subjects: RbacV1Subject[]): V1ClusterRoleBinding {
  const roleRef = { apiGroup: GROUP, kind: 'ClusterRole', name: role };
  return { apiVersion: RBAC_VERSION, kind: 'ClusterRoleBinding', metadata: { name }, roleRef, subjects };
}

/** A Role and its binding, both called `name`, that let the subjects read one ConfigMap or Secret. */
export function readAccess(
  name: string,
  object: { readonly kind: string; readonly namespace?: string; readonly name: string },
  subjects: RbacV1Subject[],
): [V1Role, V1RoleBinding] {
  const metadata = { name, namespace: object.namespace };
  const rule: V1PolicyRule = {
    apiGroups: [''],
    resources: [`${object.kind.toLowerCase()}s`],
    resourceNames: [object.name],
    verbs: ['get'],
  };
  return [
    { apiVersion: RBAC_VERSION, kind: 'Role', metadata, rules: [rule] },
    {
      apiVersion: RBAC_VERSION,
      kind: 'RoleBinding',
      metadata,
      roleRef: { apiGroup: GROUP, kind: 'Role', name },
      subjects,
    },
  ];
}
