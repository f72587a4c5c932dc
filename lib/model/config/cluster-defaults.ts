import { canonicalIp, canonicalName, joinHostPort, trySplitHostPort } from '../../base/addresses/address.js';
import { formatDuration, parseDuration } from '../../base/time/duration.js';
import type { ClusterConfiguration } from './config.js';
import type { Arg, ComponentSettings, ResolvedCluster } from './resolved.js';

type GivenComponent = NonNullable<ClusterConfiguration['scheduler']>;

export const DEFAULT_CERTIFICATES_DIR = '/etc/kubernetes/pki';
export const DEFAULT_ETCD_DATA_DIR = '/var/lib/etcd';
export const DEFAULT_SERVICE_SUBNET = '10.96.0.0/12';

/** Without the fields that kubeadm leaves out when it stores a config, so that equal settings compare equal. */
export function compact<Fields extends object>(fields: Fields): Fields {
  const isSet = (value: unknown): boolean =>
    value !== undefined && value !== false && !(Array.isArray(value) && value.length === 0);
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => isSet(value))) as Fields;
}

/** A flag without a value has the empty one. */
export function completeArgs(args: GivenComponent['extraArgs'] = []): Arg[] {
  return args.map(({ name, value = '' }) => ({ name, value }));
}

/** A duration as Go prints it. */
export function canonicalDuration(text: string): string {
  return formatDuration(parseDuration(text));
}

function completeComponent<Given extends GivenComponent>(given: Given): Omit<Given, 'extraArgs'> & ComponentSettings {
  return compact({ ...given, extraArgs: completeArgs(given.extraArgs) });
}

function canonicalSubnets(text: string): string {
  return text
    .split(',')
    .map((subnet) => subnet.trim().replace(/^[^/]+/, (address) => canonicalIp(address) ?? address))
    .join(',');
}

function canonicalEndpoint(text: string, defaultPort: number | undefined): string {
  const parts = trySplitHostPort(text);
  const port = parts?.port ?? defaultPort;
  return parts && port ? joinHostPort(canonicalIp(parts.host) ?? parts.host, port) : text;
}

function completeEtcd({ local, external }: ClusterConfiguration['etcd'] = {}): ResolvedCluster['etcd'] {
  if (external) return { external: { endpoints: [], ...compact(external) } };
  return { local: completeComponent({ dataDir: DEFAULT_ETCD_DATA_DIR, ...local }) };
}

/**
 * A checked cluster document with its defaults, and its addresses and durations in canonical form.
 * @param facts.bindPort the port that a `controlPlaneEndpoint` without one takes
 */
export function completeCluster(
  given: ClusterConfiguration,
  facts: { kubernetesVersion: string; bindPort?: number },
): ResolvedCluster {
  const { networking = {}, apiServer = {}, controlPlaneEndpoint, featureGates } = given;
  const certSANs = apiServer.certSANs?.map(canonicalName);
  return compact({
    kubernetesVersion: facts.kubernetesVersion,
    clusterName: given.clusterName ?? 'kubernetes',
    controlPlaneEndpoint: controlPlaneEndpoint && canonicalEndpoint(controlPlaneEndpoint, facts.bindPort),
    certificatesDir: given.certificatesDir ?? DEFAULT_CERTIFICATES_DIR,
    imageRepository: given.imageRepository ?? 'registry.k8s.io',
    encryptionAlgorithm: given.encryptionAlgorithm ?? 'RSA-2048',
    certificateValidityPeriod: canonicalDuration(given.certificateValidityPeriod ?? '8760h'),
    caCertificateValidityPeriod: canonicalDuration(given.caCertificateValidityPeriod ?? '87600h'),
    featureGates: featureGates && Object.keys(featureGates).length > 0 ? featureGates : undefined,
    networking: compact({
      dnsDomain: networking.dnsDomain ?? 'cluster.local',
      serviceSubnet: canonicalSubnets(networking.serviceSubnet ?? DEFAULT_SERVICE_SUBNET),
      podSubnet: networking.podSubnet && canonicalSubnets(networking.podSubnet),
    }),
    etcd: completeEtcd(given.etcd),
    apiServer: completeComponent({ ...apiServer, certSANs }),
    controllerManager: completeComponent(given.controllerManager ?? {}),
    scheduler: completeComponent(given.scheduler ?? {}),
    dns: compact(given.dns ?? {}),
    proxy: compact(given.proxy ?? {}),
  });
}
