// What a plan's etcd nodes hold, read while no API server can tell.

import { TkadmError } from '../../../lib/base/errors/error.js';
import { CLUSTER_INFO } from '../../../lib/model/bootstrap/cluster-info.js';
import type { Config } from '../../../lib/model/config/config.js';
import { argValue } from '../../../lib/model/config/derived.js';
import type { ResolvedCluster } from '../../../lib/model/config/resolved.js';
import { parseConfig } from '../../../lib/model/documents/load.js';
import { parseClusterConfiguration } from '../../../lib/model/documents/stored.js';
import { configMapEntry, etcdKeyOf } from '../../../lib/model/objects/protobuf.js';
import type { ObjectRef } from '../../../lib/model/objects/refs.js';
import { withRole } from '../../../lib/model/plan/nodes.js';
import { DOCUMENT_TYPES } from '../../../lib/model/schema/documents.js';
import { KUBEADM_CONFIG, KUBEADM_CONFIG_KEY } from '../../../lib/node/stored/cluster-config.js';
import { TKADM_CONFIG } from '../../../lib/node/stored/protections.js';
import type { KeyReading } from '../../../lib/ports/etcd/client.js';
import { etcdUrlOf } from './cluster.js';
import type { Planned } from './planned.js';

export interface StoredConfig extends Pick<Config, 'tkadm'> {
  readonly cluster: ResolvedCluster;
}

/** The cluster's config, or nothing if a quorum of etcd says that no init has got as far as letting nodes join. */
export async function storedConfig(planned: Planned, signal: AbortSignal): Promise<StoredConfig | undefined> {
  if (!(await readConfigMap(planned, CLUSTER_INFO, { signal }))) return undefined;
  const cluster = await storedEntry(planned, KUBEADM_CONFIG, KUBEADM_CONFIG_KEY, { signal });
  const tkadm = await storedEntry(planned, TKADM_CONFIG, DOCUMENT_TYPES.tkadm.kind, { signal });
  if (cluster)
    return { cluster: parseClusterConfiguration(cluster), tkadm: tkadm ? parseConfig(tkadm).tkadm : undefined };
  throw new TkadmError({
    code: 'cluster-not-joinable',
    message: 'etcd holds a cluster that has no API server, and its config cannot be read there',
    hint: 'Bring another control plane back, and run the same command again.',
  });
}

/** The cluster's version, once it has one. It needs no quorum, so that the lack of one is told by what it stops. */
export async function storedVersion(planned: Planned, signal: AbortSignal): Promise<string | undefined> {
  const cluster = await storedEntry(planned, KUBEADM_CONFIG, KUBEADM_CONFIG_KEY, { signal, mayBeStale: true });
  return cluster && parseClusterConfiguration(cluster).kubernetesVersion;
}

/** One key of a ConfigMap. */
export async function storedEntry(
  planned: Planned,
  ref: ObjectRef,
  key: string,
  reading: KeyReading,
): Promise<string | undefined> {
  return configMapEntry(await readConfigMap(planned, ref, reading), key);
}

function readConfigMap(planned: Planned, ref: ObjectRef, reading: KeyReading): Promise<Buffer | undefined> {
  const { context, settings, nodes, etcdTls: tls = {} } = planned;
  const prefix = argValue(settings.cluster.apiServer.extraArgs, 'etcd-prefix');
  const key = etcdKeyOf(`configmaps/${ref.namespace}/${ref.name}`, prefix);
  return context.etcd.using({ endpoints: withRole(nodes, 'etcd').map(etcdUrlOf), tls }).readKey(key, reading);
}
