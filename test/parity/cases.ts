import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PREVIOUS_KUBERNETES_VERSION } from '../hosts/index.js';
import { checkoutDirectory } from '../hosts/places.js';
import { clusterDocument, flags, initDocument, kubeletDocument, OTHER_DIRECTORY, type ParityCase } from './case.js';

/** The files in the shapes that users write. */
export function fixtureCases(): ParityCase[] {
  const folder = join(checkoutDirectory(), 'test/fixtures/configs/valid');
  return readdirSync(folder).map((title) => ({ title, config: readFileSync(join(folder, title), 'utf8') }));
}

export const PROXY_ENV = {
  HTTPS_PROXY: 'http://user:secret@10.213.0.11:3128',
  no_proxy: '10.0.0.0/8,.svc',
  Ftp_Proxy: 'ftp.cluster.test',
  HTTP_PROXY: '',
  PROXY_NOTE: 'not a proxy variable',
};

const extraEnvs = [
  { name: 'TEXT', value: 'a "b" $c\nd: #e' },
  { name: 'HTTPS_PROXY', value: 'http://other.cluster.test' },
  { name: 'NUMBER', value: '010' },
  { name: 'EMPTY', value: '' },
  { name: 'FIELD', valueFrom: { fieldRef: { apiVersion: 'v1', fieldPath: 'status.hostIP' } } },
  { name: 'LIMIT', valueFrom: { resourceFieldRef: { containerName: 'c', resource: 'limits.cpu', divisor: '1m' } } },
  { name: 'MAP', valueFrom: { configMapKeyRef: { name: 'm', key: 'k', optional: true } } },
  { name: 'HIDDEN', valueFrom: { secretKeyRef: { name: 's', key: 'k', optional: false } } },
  { name: 'FILE', valueFrom: { fileKeyRef: { volumeName: 'v', path: 'p', key: 'k', optional: true } } },
];
const extraVolumes = [
  { name: 'zeta', hostPath: '/srv/a b', mountPath: '/mnt/a', readOnly: true, pathType: 'File' },
  { name: 'alpha', hostPath: '/srv/b', mountPath: '/mnt/b', readOnly: false },
  { name: 'ca-certs', hostPath: '/srv/certs', mountPath: '/etc/ssl/certs' },
];

const everyField: ParityCase = {
  title: 'every field, with local etcd and proxy variables',
  env: PROXY_ENV,
  config: [
    initDocument({
      bootstrapTokens: [
        { token: 'abcdef.0123456789abcdef', description: 'd', ttl: '1h', usages: ['authentication'] },
        { token: 'second.0123456789abcdef', groups: ['system:bootstrappers:other'] },
      ],
      certificateKey: 'ab'.repeat(32),
      localAPIEndpoint: { advertiseAddress: '10.213.0.11', bindPort: 7443 },
      skipPhases: ['preflight'],
      nodeRegistration: {
        name: 'Other-Name.cluster.test',
        criSocket: 'unix:///run/containerd/containerd.sock',
        taints: [{ key: 'a', value: 'b', effect: 'NoExecute', timeAdded: '2020-01-01T00:00:00Z' }],
        kubeletExtraArgs: flags('v=2', 'node-labels=a=b', 'node-labels=c=d', 'pod-infra-container-image=p.test/p:1'),
        ignorePreflightErrors: ['NumCPU'],
        imagePullPolicy: 'Never',
        imagePullSerial: false,
      },
      timeouts: {
        controlPlaneComponentHealthCheck: '95s',
        kubeletHealthCheck: '1m',
        kubernetesAPICall: '2m',
        etcdAPICall: '3m',
        tlsBootstrap: '4m',
        discovery: '6m',
        upgradeManifests: '7m',
      },
    }),
    clusterDocument({
      clusterName: 'other',
      controlPlaneEndpoint: 'api.cluster.test:8443',
      certificatesDir: `${OTHER_DIRECTORY}/pki`,
      imageRepository: 'mirror.cluster.test/k8s',
      encryptionAlgorithm: 'ECDSA-P384',
      certificateValidityPeriod: '100h',
      caCertificateValidityPeriod: '1000h30m',
      featureGates: { ControlPlaneKubeletLocalMode: false, NodeLocalCRISocket: false },
      networking: { dnsDomain: 'corp.test', serviceSubnet: '172.20.0.0/16', podSubnet: '172.24.0.0/14' },
      dns: { imageRepository: 'dns.cluster.test', imageTag: 'v1.11.0', disabled: false },
      proxy: { disabled: false },
      etcd: {
        local: {
          imageRepository: 'etcd.cluster.test',
          imageTag: 'v3.6.1',
          dataDir: `${OTHER_DIRECTORY}/etcd`,
          serverCertSANs: ['etcd.cluster.test', '10.213.0.40'],
          peerCertSANs: ['*.peers.cluster.test', 'fd00:213::40'],
          extraArgs: flags('listen-metrics-urls=https://0.0.0.0:2391', 'advertise-client-urls=https://e.test:2379'),
          extraEnvs,
        },
      },
      apiServer: {
        certSANs: ['b.cluster.test', 'a.cluster.test', 'b.cluster.test', 'FD00:213:0::99', '10.213.0.11'],
        extraArgs: flags(
          'service-account-issuer=https://z.test',
          'service-account-issuer=https://a.test',
          'authorization-config=/etc/authz.yaml',
          'audit-log-path=',
          'secure-port=9443',
        ),
        extraEnvs,
        extraVolumes,
      },
      controllerManager: {
        extraArgs: flags('flex-volume-plugin-dir=/srv/flex', 'bind-address=::', 'secure-port=11257'),
        extraEnvs,
        extraVolumes,
      },
      scheduler: { extraArgs: flags('bind-address=10.213.0.11', 'secure-port=11259'), extraEnvs, extraVolumes },
    }),
    kubeletDocument({
      cgroupDriver: 'cgroupfs',
      clusterDNS: ['169.254.20.10'],
      authentication: { anonymous: { enabled: true }, webhook: { cacheTTL: '90s' } },
      healthzPort: 0,
      rotateCertificates: false,
      resolvConf: '',
      featureGates: { KubeletInUserNamespace: true },
      logging: { verbosity: 3 },
    }),
  ],
};

function externalEtcd(title: string, files: object): ParityCase {
  return {
    title,
    config: [clusterDocument({ etcd: { external: { endpoints: ['https://10.213.0.31:2379'], ...files } } })],
  };
}

/** Cases that between them set every field. A unit test holds them to that. */
export const FIELD_CASES: readonly ParityCase[] = [
  everyField,
  externalEtcd('external etcd with files in nested and mounted folders', {
    caFile: '/etc/kubernetes/pki/etcd/ca.crt',
    certFile: '/srv/etcd/client/tls.crt',
    keyFile: '/srv/etcd/tls.key',
  }),
  externalEtcd('external etcd with files in three folders', {
    caFile: '/srv/z/ca.crt',
    certFile: '/srv/b/tls.crt',
    keyFile: '/srv/a/tls.key',
  }),
  externalEtcd('external etcd without TLS files', {}),
  {
    title: 'the previous Kubernetes version, the ECDSA gate and a folder with a final slash',
    config: [
      clusterDocument({
        kubernetesVersion: `v${PREVIOUS_KUBERNETES_VERSION}`,
        encryptionAlgorithm: 'RSA-4096',
        featureGates: { PublicKeysECDSA: true },
        certificatesDir: `${OTHER_DIRECTORY}/pki/`,
      }),
    ],
  },
];
