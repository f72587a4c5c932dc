import { dumpYaml } from '../../base/yaml/dump.js';
import { invalidConfig } from '../config/report.js';
import type { ResolvedCluster } from '../config/resolved.js';
import { DOCUMENT_TYPES } from '../schema/documents.js';
import { parseConfig } from './load.js';
import { resolveCluster } from './resolve.js';

const STORED_IN = 'kube-system/kubeadm-config';

/** The text that a cluster keeps under `ClusterConfiguration` in the `kubeadm-config` ConfigMap. */
export function dumpClusterConfiguration(cluster: ResolvedCluster): string {
  const { apiVersion, kind } = DOCUMENT_TYPES.cluster;
  return dumpYaml({ ...cluster, apiVersion, kind });
}

/** Reads what a cluster keeps in `kubeadm-config`, in v1beta3 or v1beta4. Fields that tkadm does not know are left out. */
export function parseClusterConfiguration(text: string): ResolvedCluster {
  const { cluster, source } = parseConfig(text, { file: STORED_IN });
  if (cluster) return resolveCluster(cluster, source);
  throw invalidConfig([{ location: STORED_IN, message: 'holds no ClusterConfiguration' }], STORED_IN);
}
