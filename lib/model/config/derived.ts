import { joinHostPort, splitHostPort } from '../../base/addresses/address.js';
import { addressAt } from '../../base/addresses/subnet.js';
import { type FeatureGateName, releaseFor } from '../../base/versions/table.js';
import type { KeyAlgorithm } from '../pki/keys.js';
import type { Arg, ResolvedCluster, ResolvedConfig } from './resolved.js';

type ClusterAndNode = Pick<ResolvedConfig, 'cluster' | 'node'>;

/** Whether one of kubeadm's feature gates is on: as the config says, or by the version's default. */
export function featureGate(
  cluster: Pick<ResolvedCluster, 'kubernetesVersion' | 'featureGates'>,
  name: FeatureGateName,
): boolean {
  const gate = releaseFor(cluster.kubernetesVersion).featureGates[name];
  return gate.state === 'removed' ? gate.default : (cluster.featureGates?.[name] ?? gate.default);
}

/** The algorithm of new keys. As in kubeadm, the `PublicKeysECDSA` gate wins whenever it is set. */
export function keyAlgorithm(cluster: Pick<ResolvedCluster, 'encryptionAlgorithm' | 'featureGates'>): KeyAlgorithm {
  const ecdsa = cluster.featureGates?.PublicKeysECDSA;
  if (ecdsa === undefined) return cluster.encryptionAlgorithm;
  return ecdsa ? 'ECDSA-P256' : 'RSA-2048';
}

/** The URL of this node's own API server. */
export function localApiUrl({ node }: Pick<ResolvedConfig, 'node'>): string {
  return `https://${joinHostPort(node.localAPIEndpoint.advertiseAddress, node.localAPIEndpoint.bindPort)}`;
}

/** The URL that the cluster shares, or else this node's own. An endpoint without a port takes the local one. */
export function controlPlaneUrl({ cluster, node }: ClusterAndNode): string {
  if (!cluster.controlPlaneEndpoint) return localApiUrl({ node });
  const { host, port } = splitHostPort(cluster.controlPlaneEndpoint);
  return `https://${joinHostPort(host, port ?? node.localAPIEndpoint.bindPort)}`;
}

function serviceIp({ networking }: Pick<ResolvedCluster, 'networking'>, index: number): string {
  const [primary = ''] = networking.serviceSubnet.split(',');
  return addressAt(primary, index);
}

/** The address of the `kubernetes` Service. */
export function apiServiceIp(cluster: Pick<ResolvedCluster, 'networking'>): string {
  return serviceIp(cluster, 1);
}

/** The address of the `kube-dns` Service. */
export function dnsServiceIp(cluster: Pick<ResolvedCluster, 'networking'>): string {
  return serviceIp(cluster, 10);
}

/** The value that a flag ends up with: its last. */
export function argValue(args: readonly Arg[] | undefined, name: string): string | undefined {
  return args?.findLast((arg) => arg.name === name)?.value;
}
