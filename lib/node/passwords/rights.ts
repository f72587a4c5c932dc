import type { KubernetesObject, V1ClusterRole, V1PolicyRule, V1Secret } from '@kubernetes/client-node';
import { together } from '../../base/effects/together.js';
import { AUTO_APPROVAL_BINDING, AUTO_APPROVAL_ROLE } from '../../model/bootstrap/rights.js';
import { BOOTSTRAPPERS_GROUP, clusterRoleBinding, group, RBAC_VERSION } from '../../model/objects/rbac.js';
import { KUBELET_SIGNER, type ObjectRef, refOf } from '../../model/objects/refs.js';
import type { ClusterPort } from '../../ports/cluster/port.js';
import { NAMESPACE } from './records.js';

export const CERTIFICATES_GROUP = 'certificates.k8s.io';
export const CSR_RESOURCE = 'certificatesigningrequests';
/** No request goes there. As with the built-in approver's `nodeclient`, the right to create it says who may ask. */
export const CLAIM_SUBRESOURCE = 'passwordnodeclient';
export const APPROVER_TOKEN: ObjectRef = { apiVersion: 'v1', kind: 'Secret', namespace: NAMESPACE, name: 'approver' };

const APPROVER = 'tkadm:approver';
const CLAIMANT = 'tkadm:claim-node-name';
/** Without it, each start of an API server fills a built-in role up again. */
const AUTO_UPDATE = 'rbac.authorization.kubernetes.io/autoupdate';

export function rule(apiGroup: string, resource: string, ...verbs: string[]): V1PolicyRule {
  return { apiGroups: [apiGroup], resources: [resource], verbs };
}

function clusterRole(name: string, rules: V1PolicyRule[]): V1ClusterRole {
  return { apiVersion: RBAC_VERSION, kind: 'ClusterRole', metadata: { name }, rules };
}

/** A role for the approver and its binding, in one namespace or in all. */
export function forApprover(name: string, rules: V1PolicyRule[], namespace?: string): KubernetesObject[] {
  const subjects = [{ kind: 'ServiceAccount', name: APPROVER_TOKEN.name, namespace: NAMESPACE }];
  const [role, binding] = [clusterRole(name, rules), clusterRoleBinding(name, name, subjects)];
  if (!namespace) return [role, binding];
  const metadata = { name, namespace };
  const roleBinding = { ...binding, kind: 'RoleBinding', metadata, roleRef: { ...binding.roleRef, kind: 'Role' } };
  return [{ ...role, kind: 'Role', metadata }, roleBinding];
}

function approverRights(): KubernetesObject[] {
  return [
    ...forApprover(APPROVER, [
      rule(CERTIFICATES_GROUP, CSR_RESOURCE, 'list', 'watch'),
      rule(CERTIFICATES_GROUP, `${CSR_RESOURCE}/approval`, 'update'),
      { ...rule(CERTIFICATES_GROUP, 'signers', 'approve'), resourceNames: [KUBELET_SIGNER] },
      rule('authorization.k8s.io', 'subjectaccessreviews', 'create'),
      rule('', 'nodes', 'get'),
    ]),
    ...forApprover(APPROVER, [rule('', 'configmaps', 'get', 'list', 'create', 'patch', 'delete')], NAMESPACE),
    clusterRole(CLAIMANT, [rule(CERTIFICATES_GROUP, `${CSR_RESOURCE}/${CLAIM_SUBRESOURCE}`, 'create')]),
    clusterRoleBinding(CLAIMANT, CLAIMANT, [group(BOOTSTRAPPERS_GROUP)]),
  ];
}

/** Puts the approver's rights in the place of automatic approval. */
export async function requirePasswords(cluster: ClusterPort): Promise<void> {
  // kubeadm's upgrade makes the binding again, and others may have made their own. An empty role voids them all.
  await setAutoApproval(cluster, false);
  await cluster.remove({ apiVersion: RBAC_VERSION, kind: 'ClusterRoleBinding', name: AUTO_APPROVAL_BINDING });
  await ensureApproverAccount(cluster);
  await together(approverRights().map((object) => cluster.ensure(object)));
}

export async function ensureApproverAccount(cluster: ClusterPort): Promise<void> {
  await cluster.ensure({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: NAMESPACE } });
  const { name, namespace } = APPROVER_TOKEN;
  await cluster.ensure({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name, namespace } });
  // Unlike a certificate it needs no renewal and no CA key, and it can be revoked.
  const token: V1Secret = {
    apiVersion: 'v1',
    kind: 'Secret',
    type: 'kubernetes.io/service-account-token',
    metadata: { name, namespace, annotations: { 'kubernetes.io/service-account.name': name } },
  };
  await cluster.ensure(token);
}

/** Undoes {@link requirePasswords}, except that the records and the approver's account stay. */
export async function dropPasswords(cluster: ClusterPort): Promise<void> {
  // The emptied role shows that it was tkadm that took the binding away, so it is filled only once that is back.
  const role = await cluster.get({ apiVersion: RBAC_VERSION, kind: 'ClusterRole', name: AUTO_APPROVAL_ROLE });
  if (role?.metadata?.annotations?.[AUTO_UPDATE] === 'false')
    await cluster.ensure(clusterRoleBinding(AUTO_APPROVAL_BINDING, AUTO_APPROVAL_ROLE, [group(BOOTSTRAPPERS_GROUP)]));
  await setAutoApproval(cluster, true);
  await together(approverRights().map((object) => cluster.remove(refOf(object))));
}

async function setAutoApproval(cluster: ClusterPort, isOn: boolean): Promise<void> {
  const role = clusterRole(
    AUTO_APPROVAL_ROLE,
    isOn ? [rule(CERTIFICATES_GROUP, `${CSR_RESOURCE}/nodeclient`, 'create')] : [],
  );
  await cluster.ensure({ ...role, metadata: { ...role.metadata, annotations: { [AUTO_UPDATE]: `${isOn}` } } });
}
