// The certificates of a control plane, under kubeadm's names.

import { posix } from 'node:path';
import { canonicalIp, splitHostPort } from '../../base/addresses/address.js';
import { releaseFor } from '../../base/versions/table.js';
import { apiServiceIp } from '../config/derived.js';
import type { ResolvedCluster, ResolvedConfig } from '../config/resolved.js';
import type { Identity } from '../pki/identity.js';

/** A certificate and its key. */
export interface Pair {
  /** Of its phase. */
  readonly name: string;
  /** Under the certificates folder, without `.crt` or `.key`. */
  readonly file: string;
  /** What it is, as a noun phrase. */
  readonly purpose: string;
}

export interface AuthoritySpec extends Pair {
  readonly commonName: string;
}

export interface LeafSpec extends Pair {
  readonly authority: AuthoritySpec;
  /** The config decides its user or groups, so one from an earlier config may have the wrong ones. */
  readonly subjectVaries?: boolean;
  identity(config: ResolvedConfig): Identity;
}

export const ADMIN_GROUP = 'kubeadm:cluster-admins';

/** For certificates that last one run and are never written. They work even if admin.conf has been revoked. */
export const RUN_IDENTITY: Identity = clientIdentity('tkadm', ['system:masters']);

export const CLUSTER_CA: AuthoritySpec = {
  name: 'ca',
  file: 'ca',
  commonName: 'kubernetes',
  purpose: "the cluster's CA",
};
const FRONT_PROXY_CA: AuthoritySpec = {
  name: 'front-proxy-ca',
  file: 'front-proxy-ca',
  commonName: 'front-proxy-ca',
  purpose: 'the CA that extension API servers trust',
};
export const ETCD_CA: AuthoritySpec = { name: 'etcd-ca', file: 'etcd/ca', commonName: 'etcd-ca', purpose: "etcd's CA" };

export const AUTHORITIES: readonly AuthoritySpec[] = [CLUSTER_CA, FRONT_PROXY_CA, ETCD_CA];

export const ETCD_CLIENT: LeafSpec = {
  name: 'apiserver-etcd-client',
  file: 'apiserver-etcd-client',
  purpose: 'the certificate that the API server shows to etcd',
  authority: ETCD_CA,
  identity: () => clientIdentity('kube-apiserver-etcd-client'),
};

export const LEAVES: readonly LeafSpec[] = [
  {
    name: 'apiserver',
    file: 'apiserver',
    purpose: "the API server's serving certificate",
    authority: CLUSTER_CA,
    identity: apiServerIdentity,
  },
  {
    name: 'apiserver-kubelet-client',
    file: 'apiserver-kubelet-client',
    purpose: 'the certificate that the API server shows to kubelets',
    authority: CLUSTER_CA,
    subjectVaries: true,
    identity: ({ cluster }) =>
      clientIdentity(
        'kube-apiserver-kubelet-client',
        releaseFor(cluster.kubernetesVersion).kubeletClientRights === 'admin-group' ? [ADMIN_GROUP] : [],
      ),
  },
  {
    name: 'front-proxy-client',
    file: 'front-proxy-client',
    purpose: 'the certificate that the API server shows to extension API servers',
    authority: FRONT_PROXY_CA,
    identity: () => clientIdentity('front-proxy-client'),
  },
  {
    name: 'etcd-server',
    file: 'etcd/server',
    purpose: "etcd's serving certificate",
    authority: ETCD_CA,
    identity: (config) => etcdIdentity(config, config.cluster.etcd.local?.serverCertSANs),
  },
  {
    name: 'etcd-peer',
    file: 'etcd/peer',
    purpose: 'the certificate that this etcd member shows to the others',
    authority: ETCD_CA,
    identity: (config) => etcdIdentity(config, config.cluster.etcd.local?.peerCertSANs),
  },
  {
    name: 'etcd-healthcheck-client',
    file: 'etcd/healthcheck-client',
    purpose: "the client certificate for checking etcd's health",
    authority: ETCD_CA,
    identity: () => clientIdentity('kube-etcd-healthcheck-client'),
  },
  ETCD_CLIENT,
];

/** All that an etcd node has. */
export const ETCD_MEMBER_LEAVES: readonly LeafSpec[] = leavesOf(ETCD_CA).filter((leaf) => leaf !== ETCD_CLIENT);

export function leavesOf(authority: AuthoritySpec): LeafSpec[] {
  return LEAVES.filter((leaf) => leaf.authority === authority);
}

/** An external etcd brings its own certificates. */
export function isInUse(authority: AuthoritySpec, { etcd }: Pick<ResolvedCluster, 'etcd'>): boolean {
  return authority !== ETCD_CA || !etcd.external;
}

/** A pair's path without `.crt` or `.key`. */
export function baseOf({ file }: Pick<Pair, 'file'>, cluster: Pick<ResolvedCluster, 'certificatesDir'>): string {
  return posix.join(cluster.certificatesDir, file);
}

export function clientIdentity(commonName: string, organizations: readonly string[] = []): Identity {
  return { commonName, organizations, usages: ['client'] };
}

function apiServerIdentity({ cluster, node }: ResolvedConfig): Identity {
  const endpoint = cluster.controlPlaneEndpoint ? [splitHostPort(cluster.controlPlaneEndpoint).host] : [];
  const service = 'kubernetes.default.svc';
  return withNames([...endpoint, ...(cluster.apiServer.certSANs ?? [])], {
    commonName: 'kube-apiserver',
    dnsNames: [node.name, 'kubernetes', 'kubernetes.default', service, `${service}.${cluster.networking.dnsDomain}`],
    addresses: [apiServiceIp(cluster), node.localAPIEndpoint.advertiseAddress],
    usages: ['server'],
  });
}

function etcdIdentity({ node }: ResolvedConfig, extraNames: readonly string[] = []): Identity {
  return withNames(extraNames, {
    commonName: node.name,
    dnsNames: [node.name, 'localhost'],
    addresses: [node.localAPIEndpoint.advertiseAddress, '127.0.0.1', '::1'],
    usages: ['server', 'client'],
  });
}

export function withNames(
  names: readonly string[],
  { dnsNames = [], addresses = [], ...identity }: Identity,
): Identity {
  return {
    ...identity,
    dnsNames: [...dnsNames, ...names.filter((name) => !canonicalIp(name))],
    addresses: [...addresses, ...names.flatMap((name) => canonicalIp(name) ?? [])],
  };
}

/** After a rotation: the cluster's CA, signed by the one before it. Only the API server shows it, and nothing trusts it. */
export const CROSS_SIGNED: Pick<Pair, 'file'> = { file: 'ca-cross' };

export const SERVICE_ACCOUNT: Pair = { name: 'sa', file: 'sa', purpose: 'the key that signs service account tokens' };
