import { X509Certificate } from 'node:crypto';
import type { V1Pod } from '@kubernetes/client-node';
import { isLoopback, splitHostPort } from '../../base/addresses/address.js';
import { messageOf } from '../../base/errors/error.js';
import { parseYaml } from '../../base/yaml/parse.js';
import { valueAt } from '../../base/yaml/value.js';
import type { PrepareContext } from '../../engine/workflow.js';
import type { Config, InitConfiguration } from '../../model/config/config.js';
import { mergeConfig } from '../../model/config/merge.js';
import type { ResolvedCluster, ResolvedConfig } from '../../model/config/resolved.js';
import { resolveInit } from '../../model/documents/resolve.js';
import { parseClusterConfiguration } from '../../model/documents/stored.js';
import { currentEntry, embedFiles, readKubeconfig } from '../../model/kubeconfig/document.js';
import { configMapRef, type ObjectRef } from '../../model/objects/refs.js';
import { KUBELET_FLAGS, KUBELET_INSTANCE_CONFIG, kubeconfigPath, manifestPath } from '../../model/paths.js';
import { readEntry, unavailable } from '../../ports/cluster/config-map.js';
import type { ClusterPort } from '../../ports/cluster/port.js';
import type { HostPort } from '../../ports/host/port.js';
import { findNodeDefaults, reportWarnings } from '../defaults/found.js';
import { defaultVersion } from '../defaults/version.js';
import { etcdNodeRecord } from '../store/plan.js';

export const KUBEADM_CONFIG: ObjectRef = configMapRef('kubeadm-config');
export const KUBEADM_CONFIG_KEY = 'ClusterConfiguration';
const ENDPOINT_ANNOTATION = 'kubeadm.kubernetes.io/kube-apiserver.advertise-address.endpoint';
/** Commands that can do without the cluster must not sit out a dead API server. */
const BRIEFLY = 1_500;

/** The ClusterConfiguration that the cluster stores. */
export async function readClusterConfiguration(cluster: ClusterPort): Promise<ResolvedCluster> {
  const entry = await readEntry(cluster, KUBEADM_CONFIG, KUBEADM_CONFIG_KEY);
  if (entry.status === 'found') return parseClusterConfiguration(entry.text);
  throw unavailable(KUBEADM_CONFIG, entry.status, 'tkadm init phase upload-config kubeadm --config FILE');
}

/** The static pod in a component's manifest. */
export async function readManifest(host: HostPort, component: string): Promise<V1Pod | undefined> {
  const text = await host.readText(manifestPath(component));
  return text === undefined
    ? undefined
    : ((parseYaml(text, manifestPath(component)) ?? undefined) as V1Pod | undefined);
}

/** `host:port` of the API server that this node's manifest runs. */
export async function localApiEndpoint(host: HostPort): Promise<string | undefined> {
  return (await readManifest(host, 'kube-apiserver'))?.metadata?.annotations?.[ENDPOINT_ANNOTATION];
}

/** The certificate that the kubelet shows the API server. */
export async function kubeletCertificate(host: HostPort): Promise<X509Certificate | undefined> {
  const path = kubeconfigPath('kubelet');
  const document = await readKubeconfig(host, path);
  const certificate =
    document && (await embedFiles(currentEntry(document, path), host, path)).user['client-certificate-data'];
  return certificate ? new X509Certificate(Buffer.from(certificate, 'base64')) : undefined;
}

/** The Node's name, from the kubelet's certificate: it need not be the hostname. */
export async function registeredName(host: HostPort): Promise<string | undefined> {
  return /^CN=system:node:(.+)$/m.exec((await kubeletCertificate(host))?.subject ?? '')?.[1];
}

/** What the files of a node that is set up say about it, whichever tool wrote them. What is damaged is left out. */
export async function describeNode(host: HostPort): Promise<InitConfiguration> {
  const [name, endpoint, criSocket] = await Promise.all(
    [registeredName(host), localApiEndpoint(host), configuredCriSocket(host)].map((reading) =>
      reading.catch(() => undefined),
    ),
  );
  const api = endpoint ? splitHostPort(endpoint) : undefined;
  return {
    nodeRegistration: { name, criSocket },
    localAPIEndpoint: { advertiseAddress: api?.host, bindPort: api?.port },
  };
}

async function configuredCriSocket(host: HostPort): Promise<string | undefined> {
  const instance = parseYaml((await host.readText(KUBELET_INSTANCE_CONFIG)) ?? '', KUBELET_INSTANCE_CONFIG);
  const socket = valueAt(instance, ['containerRuntimeEndpoint']);
  if (typeof socket === 'string' && socket) return socket;
  return /--container-runtime-endpoint=([^\s"]+)/.exec((await host.readText(KUBELET_FLAGS)) ?? '')?.[1];
}

export type NodeConfigContext = Pick<PrepareContext, 'host' | 'cluster' | 'report' | 'signal' | 'options'> & {
  readonly given?: Config;
};

/**
 * The config of a node that is set up: the given one if it has a ClusterConfiguration, or else the cluster's, or else,
 * with a warning, the defaults. What it leaves out about the node comes from the node's own files.
 */
export async function readNodeConfig(context: NodeConfigContext): Promise<ResolvedConfig> {
  const { host, report } = context;
  // The cluster's config calls its etcd external, so an etcd node goes by its own.
  const record = await etcdNodeRecord(host).catch(() => undefined);
  const given = record ? mergeConfig(record, context.given ?? {}) : (context.given ?? {});
  const own = await describeNode(host);
  const init = {
    ...given.init,
    nodeRegistration: { ...own.nodeRegistration, ...given.init?.nodeRegistration },
    localAPIEndpoint: { ...own.localAPIEndpoint, ...given.init?.localAPIEndpoint },
  };
  const fromFile = given.source !== undefined && given.source.positions.cluster !== undefined;
  const stored = fromFile || given.cluster?.kubernetesVersion ? undefined : await storedIfReachable(context);
  const config = { ...given, init, cluster: { ...stored, ...given.cluster } } as Config;
  const found = await findNodeDefaults(host, { ...init, isControlPlane: true });
  const kubernetesVersion = await defaultVersion({ ...context, report: { ...report, info: () => {} } }, config);
  // Only a new node is refused a loopback address. A control plane of processes has one.
  const { advertiseAddress: address = '' } = init.localAPIEndpoint;
  const advertiseAddress = found.advertiseAddress ?? (isLoopback(address) ? address : undefined);
  const resolved = resolveInit(config, { ...found, advertiseAddress, kubernetesVersion });
  reportWarnings(report, resolved.warnings);
  return resolved.config;
}

async function storedIfReachable({
  host,
  cluster,
  report,
  options,
  signal,
}: NodeConfigContext): Promise<ResolvedCluster | undefined> {
  try {
    if (options.kubeconfig === undefined && !(await host.stat(kubeconfigPath('admin')))) return undefined;
    const connection =
      options.kubeconfig === undefined
        ? { kubeconfig: kubeconfigPath('admin') }
        : { kubeconfig: options.kubeconfig, files: host.inputs };
    return await readClusterConfiguration(cluster.using({ ...connection, timeout: BRIEFLY, awaitsAnswer: true }));
  } catch (error) {
    signal.throwIfAborted();
    report.warn(`Using the default configuration, since the cluster's cannot be read. ${messageOf(error)}`, {
      hint: 'Give yours with --config.',
    });
    return undefined;
  }
}
