// What the approver may do for kubelets' serving certificates.

import type { KubernetesObject } from '@kubernetes/client-node';
import { together } from '../../base/effects/together.js';
import { API_SERVERS, refOf, SERVING_SIGNER, SYSTEM_NAMESPACE } from '../../model/objects/refs.js';
import type { ClusterPort } from '../../ports/cluster/port.js';
import { CERTIFICATES_GROUP, CSR_RESOURCE, ensureApproverAccount, forApprover, rule } from '../passwords/rights.js';
import { KUBEADM_CONFIG } from '../stored/cluster-config.js';
import { TKADM_CONFIG } from '../stored/protections.js';
import { ADDRESSES, ensureAddressNamespace } from './records.js';

const NAME = 'tkadm:serving-approver';

function rights(): KubernetesObject[] {
  const configs = { ...rule('', 'configmaps', 'get'), resourceNames: [KUBEADM_CONFIG.name, TKADM_CONFIG.name] };
  const apiServers = { ...rule('discovery.k8s.io', 'endpointslices', 'get'), resourceNames: [API_SERVERS.name] };
  return [
    ...forApprover(NAME, [
      rule(CERTIFICATES_GROUP, CSR_RESOURCE, 'list', 'watch'),
      rule(CERTIFICATES_GROUP, `${CSR_RESOURCE}/approval`, 'update'),
      { ...rule(CERTIFICATES_GROUP, 'signers', 'approve'), resourceNames: [SERVING_SIGNER] },
      rule('', 'nodes', 'get', 'list'),
    ]),
    ...forApprover(NAME, [rule('', 'configmaps', 'get', 'list', 'create', 'patch', 'delete')], ADDRESSES),
    ...forApprover(NAME, [configs], SYSTEM_NAMESPACE),
    ...forApprover(NAME, [apiServers], API_SERVERS.namespace),
  ];
}

export async function allowServingApproval(cluster: ClusterPort): Promise<void> {
  await together([ensureApproverAccount(cluster), ensureAddressNamespace(cluster)]);
  await together(rights().map((object) => cluster.ensure(object)));
}

/** The records stay. */
export async function forbidServingApproval(cluster: ClusterPort): Promise<void> {
  await together(rights().map((object) => cluster.remove(refOf(object))));
}
