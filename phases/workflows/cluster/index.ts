export { applyCluster } from './apply/index.js';
export type { ApplyClusterOptions, ApplyClusterResult } from './apply/options.js';
export { type ImportOptions, importCluster } from './import.js';
export { clusterKubeconfig } from './kubeconfig.js';
export type { ClusterOptions, ConnectOptions } from './options.js';
export { type RemoveFromClusterOptions, removeFromCluster } from './remove.js';
export { resetCluster } from './reset.js';
export type { ClusterChangeOptions, ClusterResult, HostAction, HostResult } from './result.js';
export { type ClusterStatus, clusterStatus, type HostStatus } from './status.js';
