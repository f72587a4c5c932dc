import type { KubernetesObject, V1ConfigMap } from '@kubernetes/client-node';
import { kubeletConfig } from '../componentconfigs/kubelet.js';
import { together } from '../lib/base/effects/together.js';
import type { PhaseContext } from '../lib/engine/phase.js';
import { definePhase, type Phase } from '../lib/engine/phase.js';
import type { ResolvedConfig } from '../lib/model/config/resolved.js';
import { dumpClusterConfiguration } from '../lib/model/documents/stored.js';
import { hardenCluster } from '../lib/model/hardening/flags.js';
import { BOOTSTRAPPERS_GROUP, group, NODES_GROUP, readAccess } from '../lib/model/objects/rbac.js';
import { refOf } from '../lib/model/objects/refs.js';
import { refuseUnusedKey } from '../lib/node/credentials/hardening.js';
import { recordCriSocket } from '../lib/node/kubelet/node-object.js';
import { KUBEADM_CONFIG, KUBEADM_CONFIG_KEY } from '../lib/node/stored/cluster-config.js';
import { recordEncryptionKey } from '../lib/node/stored/key-record.js';
import { readProtections, storeProtections } from '../lib/node/stored/protections.js';
import { ensureConfigMap, ensureObjects } from './in-use.js';

/** What lets nodes, and those that are joining, read the kubelets' ConfigMap. */
export function kubeletConfigAccess(configMap: V1ConfigMap): KubernetesObject[] {
  return readAccess('kubeadm:kubelet-config', refOf(configMap), [NODES_GROUP, BOOTSTRAPPERS_GROUP].map(group));
}

/** Stores the ClusterConfiguration alone. */
export const uploadClusterConfig: Phase = definePhase({
  name: 'kubeadm',
  summary: 'Store the ClusterConfiguration in the kubeadm-config ConfigMap',
  needs: 'config',
  usesCluster: () => true,
  run: storeClusterConfig,
});

const kubelet = definePhase({
  name: 'kubelet',
  summary: "Store the kubelets' shared configuration in the kubelet-config ConfigMap",
  needs: 'config',
  usesCluster: () => true,
  async run(context): Promise<void> {
    const { config, cluster, executor } = context;
    const access = kubeletConfigAccess(kubeletConfig.configMap(config));
    await together([ensureConfigMap(context, kubeletConfig.configMap), ensureObjects(context, access)]);
    if (executor.kind === 'static-pod' && !config.node.isElsewhere) await recordCriSocket(cluster, config);
  },
});

/** Stores the configuration in the cluster, where joining nodes and upgrades read it. */
export const uploadConfig: Phase = definePhase({
  name: 'upload-config',
  summary: 'Store the configuration in the cluster',
  rerun: 'skip',
  children: [uploadClusterConfig, kubelet],
});

/** Stores the ClusterConfiguration, with the rights to read it. */
export async function storeClusterConfig(context: PhaseContext): Promise<void> {
  const { config: wanted, host, cluster } = context;
  // A file that is silent about hardening does not take it from the control planes that join later.
  const protections = await readProtections(cluster, { given: wanted.given.tkadm, mayBeForbidden: true });
  const config = { ...wanted, cluster: hardenCluster(wanted.cluster, protections) };
  if (!config.node.isElsewhere) await refuseUnusedKey({ config, host });
  // First, so that no node finds the flags of a hardening without its settings.
  await storeProtections(cluster, config.given.tkadm);
  if (!config.node.isElsewhere) await recordEncryptionKey({ config, host, cluster });
  const readers = [BOOTSTRAPPERS_GROUP, NODES_GROUP].map(group);
  await together([
    ensureConfigMap({ ...context, config }, clusterConfigMap),
    ensureObjects(context, readAccess('kubeadm:nodes-kubeadm-config', KUBEADM_CONFIG, readers)),
  ]);
}

function clusterConfigMap({ cluster }: ResolvedConfig): V1ConfigMap {
  const { apiVersion, kind, name, namespace } = KUBEADM_CONFIG;
  return {
    apiVersion,
    kind,
    metadata: { name, namespace },
    data: { [KUBEADM_CONFIG_KEY]: dumpClusterConfiguration(cluster) },
  };
}
