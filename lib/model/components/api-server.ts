import { posix } from 'node:path';
import { joinHostPort } from '../../base/addresses/address.js';
import { argValue } from '../config/derived.js';
import type { ResolvedConfig } from '../config/resolved.js';
import type { Component } from './component.js';
import { etcdLoopbackUrl } from './etcd.js';
import { componentImage } from './images.js';
import { certificateMounts, externalEtcdMounts } from './mounts.js';
import { withExtraArgs, withExtras } from './overrides.js';
import { healthUrl, type Listener, probing } from './probes.js';
import type { Surroundings } from './surroundings.js';

type ClusterAndNode = Pick<ResolvedConfig, 'cluster' | 'node'>;

/** On each API server pod. Later commands read the node's own endpoint from it. */
export const API_ENDPOINT_ANNOTATION = 'kubeadm.kubernetes.io/kube-apiserver.advertise-address.endpoint';

/** This node's API server. */
export function apiServerComponent({ cluster, node }: ClusterAndNode, surroundings: Surroundings): Component {
  const { apiServer, certificatesDir, networking, etcd } = cluster;
  const { advertiseAddress, bindPort } = node.localAPIEndpoint;
  const pki = (file: string): string => posix.join(certificatesDir, file);
  // The API server refuses to start with both of these flags.
  const hasAuthorizationFile = argValue(apiServer.extraArgs, 'authorization-config') !== undefined;
  const defaults = {
    'advertise-address': advertiseAddress,
    'secure-port': String(bindPort),
    'allow-privileged': 'true',
    'authorization-mode': hasAuthorizationFile ? undefined : 'Node,RBAC',
    'enable-admission-plugins': 'NodeRestriction',
    'enable-bootstrap-token-auth': 'true',
    'service-cluster-ip-range': networking.serviceSubnet,
    'client-ca-file': pki('ca.crt'),
    'tls-cert-file': pki('apiserver.crt'),
    'tls-private-key-file': pki('apiserver.key'),
    'kubelet-client-certificate': pki('apiserver-kubelet-client.crt'),
    'kubelet-client-key': pki('apiserver-kubelet-client.key'),
    'kubelet-preferred-address-types': 'InternalIP,ExternalIP,Hostname',
    'service-account-issuer': `https://kubernetes.default.svc.${networking.dnsDomain}`,
    'service-account-key-file': pki('sa.pub'),
    'service-account-signing-key-file': pki('sa.key'),
    'proxy-client-cert-file': pki('front-proxy-client.crt'),
    'proxy-client-key-file': pki('front-proxy-client.key'),
    'requestheader-allowed-names': 'front-proxy-client',
    'requestheader-client-ca-file': pki('front-proxy-ca.crt'),
    'requestheader-extra-headers-prefix': 'X-Remote-Extra-',
    'requestheader-group-headers': 'X-Remote-Group',
    'requestheader-username-headers': 'X-Remote-User',
    ...etcdFlags({ cluster, node }),
  };
  const args = withExtraArgs(defaults, apiServer.extraArgs);
  const mounts = [
    ...certificateMounts(certificatesDir, surroundings.caFolders),
    ...(etcd.external ? externalEtcdMounts(etcd.external, certificatesDir) : []),
  ];
  const listener: Required<Listener> = { scheme: 'HTTPS', host: advertiseAddress, port: bindPort };
  const port = Number(argValue(args, 'secure-port')) || bindPort;
  return {
    name: 'kube-apiserver',
    image: componentImage(cluster, 'kube-apiserver'),
    program: 'kube-apiserver',
    args,
    env: withExtras(surroundings.proxyVariables, apiServer.extraEnvs),
    mounts: withExtras(mounts, apiServer.extraVolumes),
    ...probing(node, listener, { startup: '/livez', liveness: '/livez', readiness: '/readyz' }),
    resources: { requests: { cpu: '250m' } },
    annotations: { [API_ENDPOINT_ANNOTATION]: joinHostPort(advertiseAddress, bindPort) },
    health: { url: healthUrl({ ...listener, port }, '/readyz'), needsCredentials: true },
    configField: 'apiServer',
  };
}

function etcdFlags({ cluster, node }: ClusterAndNode): Record<string, string | undefined> {
  const { external, local } = cluster.etcd;
  if (external) {
    const hasPair = external.certFile && external.keyFile;
    return {
      'etcd-servers': external.endpoints.join(','),
      'etcd-cafile': external.caFile || undefined,
      ...(hasPair ? { 'etcd-certfile': external.certFile, 'etcd-keyfile': external.keyFile } : {}),
    };
  }
  return {
    'etcd-servers': argValue(local?.extraArgs, 'advertise-client-urls') ?? etcdLoopbackUrl(node),
    'etcd-cafile': posix.join(cluster.certificatesDir, 'etcd/ca.crt'),
    'etcd-certfile': posix.join(cluster.certificatesDir, 'apiserver-etcd-client.crt'),
    'etcd-keyfile': posix.join(cluster.certificatesDir, 'apiserver-etcd-client.key'),
  };
}
