import type { ResolvedCluster } from '../../model/config/resolved.js';
import { parseClusterConfiguration } from '../../model/documents/stored.js';
import { configMapRef, type ObjectRef } from '../../model/objects/refs.js';
import { readEntry, unavailable } from '../../ports/cluster/config-map.js';
import type { ClusterPort } from '../../ports/cluster/port.js';

export const KUBEADM_CONFIG: ObjectRef = configMapRef('kubeadm-config');
export const KUBEADM_CONFIG_KEY = 'ClusterConfiguration';

/** The ClusterConfiguration that the cluster stores. */
export async function readClusterConfiguration(cluster: ClusterPort): Promise<ResolvedCluster> {
  const entry = await readEntry(cluster, KUBEADM_CONFIG, KUBEADM_CONFIG_KEY);
  if (entry.status === 'found') return parseClusterConfiguration(entry.text);
  throw unavailable(KUBEADM_CONFIG, entry.status, 'tkadm init phase upload-config kubeadm --config FILE');
}
