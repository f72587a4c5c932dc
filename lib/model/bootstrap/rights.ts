import type { KubernetesObject, V1ClusterRole } from '@kubernetes/client-node';
import { releaseFor } from '../../base/versions/table.js';
import type { Protections } from '../config/config.js';
import type { ResolvedCluster } from '../config/resolved.js';
import {
  BOOTSTRAPPERS_GROUP,
  clusterRoleBinding,
  group,
  NODES_GROUP,
  RBAC_VERSION,
  readAccess,
  user,
} from '../objects/rbac.js';
import { CLUSTER_INFO } from './cluster-info.js';

const APPROVAL_ROLE = 'system:certificates.k8s.io:certificatesigningrequests';
export const AUTO_APPROVAL_ROLE = `${APPROVAL_ROLE}:nodeclient`;
export const AUTO_APPROVAL_BINDING = 'kubeadm:node-autoapprove-bootstrap';
/** Lets API servers into the kubelets, for logs and exec, without the rights of an administrator. */
export const KUBELET_CLIENT_BINDING: KubernetesObject = clusterRoleBinding(
  'kubeadm:apiserver-kubelet-client',
  'system:kubelet-api-admin',
  [user('kube-apiserver-kubelet-client')],
);

/** The RBAC that lets anyone read `cluster-info`, and a token's holder become a node and stay one. */
export function bootstrapRights(cluster: ResolvedCluster, { nodePasswords }: Protections): KubernetesObject[] {
  const bootstrappers = [group(BOOTSTRAPPERS_GROUP)];
  const getNodes: V1ClusterRole = {
    apiVersion: RBAC_VERSION,
    kind: 'ClusterRole',
    metadata: { name: 'kubeadm:get-nodes' },
    rules: [{ apiGroups: [''], resources: ['nodes'], verbs: ['get'] }],
  };
  return [
    getNodes,
    clusterRoleBinding('kubeadm:get-nodes', 'kubeadm:get-nodes', bootstrappers),
    clusterRoleBinding('kubeadm:kubelet-bootstrap', 'system:node-bootstrapper', bootstrappers),
    ...(nodePasswords ? [] : [clusterRoleBinding(AUTO_APPROVAL_BINDING, AUTO_APPROVAL_ROLE, bootstrappers)]),
    clusterRoleBinding('kubeadm:node-autoapprove-certificate-rotation', `${APPROVAL_ROLE}:selfnodeclient`, [
      group(NODES_GROUP),
    ]),
    ...readAccess('kubeadm:bootstrap-signer-clusterinfo', CLUSTER_INFO, [user('system:anonymous')]),
    ...(releaseFor(cluster.kubernetesVersion).kubeletClientRights === 'role-binding' ? [KUBELET_CLIENT_BINDING] : []),
  ];
}
