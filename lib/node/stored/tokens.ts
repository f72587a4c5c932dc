import type { V1ConfigMap, V1Secret } from '@kubernetes/client-node';
import { CLUSTER_INFO, signatures } from '../../model/bootstrap/cluster-info.js';
import type { BootstrapToken } from '../../model/bootstrap/token.js';
import { SECRET_TYPE, tokenIn } from '../../model/bootstrap/token.js';
import { SYSTEM_NAMESPACE } from '../../model/objects/refs.js';
import type { ClusterPort } from '../../ports/cluster/port.js';
/** The cluster's bootstrap tokens, expired ones among them. */
export async function readTokens(cluster: ClusterPort): Promise<BootstrapToken[]> {
  const query = { apiVersion: 'v1', kind: 'Secret', namespace: SYSTEM_NAMESPACE, fieldSelector: `type=${SECRET_TYPE}` };
  return (await cluster.list<V1Secret>(query)).flatMap((secret) => tokenIn(secret) ?? []);
}

/** Adds the tokens' signatures to `cluster-info`. Their Secrets must exist, or the signer takes them out again. */
export function signClusterInfo(cluster: ClusterPort, tokens: readonly BootstrapToken[]): Promise<void> {
  return cluster.update<V1ConfigMap>(CLUSTER_INFO, ({ data }) => ({
    data: signatures(data?.kubeconfig ?? '', tokens),
  }));
}
