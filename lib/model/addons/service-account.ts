import type { V1ClusterRoleBinding, V1ServiceAccount } from '@kubernetes/client-node';
import { clusterRoleBinding } from '../objects/rbac.js';
import { SYSTEM_NAMESPACE } from '../objects/refs.js';

/** The identity that an addon's pods run as, and the binding that gives it a cluster role. */
export function addonIdentity(
  name: string,
  rights: { readonly binding: string; readonly role: string },
): [V1ServiceAccount, V1ClusterRoleBinding] {
  const metadata = { name, namespace: SYSTEM_NAMESPACE };
  return [
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata },
    clusterRoleBinding(rights.binding, rights.role, [{ kind: 'ServiceAccount', ...metadata }]),
  ];
}
