import fc from 'fast-check';
import { KUBERNETES_VERSION, PREVIOUS_KUBERNETES_VERSION } from '../hosts/index.js';
import { clusterDocument, initDocument, kubeletDocument, OTHER_DIRECTORY, type ParityCase } from './case.js';

const oneOf = fc.constantFrom;

function some(fields: Record<string, fc.Arbitrary<unknown>>): fc.Arbitrary<Record<string, unknown>> {
  return fc.record(fields, { requiredKeys: [], noNullPrototype: true });
}

function few<T>(item: fc.Arbitrary<T>): fc.Arbitrary<T[]> {
  return fc.array(item, { maxLength: 4 });
}

const word = fc.stringMatching(/^[a-z][a-z0-9]{0,7}$/);
const domain = fc.array(word, { minLength: 1, maxLength: 3 }).map((labels) => [...labels, 'test'].join('.'));
const awkward = oneOf('', 'no', '~', '1e3', '0o7', '2001-01-01', ' a ', 'a: b', '#', '*x', 'é☃', 'a\nb', '1:30', '=');
const text = fc.oneof(awkward, fc.string({ maxLength: 12 }));
const sans = few(
  fc.oneof(
    domain,
    domain.map((name) => `*.${name}`),
    fc.ipV4(),
    oneOf('FD00::1', 'fd00:0:0::2'),
  ),
);
const hours = fc.integer({ min: 1, max: 500_000 }).map((count) => `${count}h`);
const extraEnvs = few(fc.record({ name: fc.oneof(word, oneOf('A', 'no_proxy')), value: text }));
const image = { imageRepository: fc.oneof(domain, oneOf('registry.k8s.io')) };

function extraArgs(...known: string[]): fc.Arbitrary<unknown> {
  return few(fc.record({ name: fc.oneof(word, oneOf(...known)), value: text }));
}

function component(...knownFlags: string[]): Record<string, fc.Arbitrary<unknown>> {
  const path = word.map((name) => `/srv/${name}`);
  const volume = fc.record(
    {
      name: fc.oneof(word, oneOf('k8s-certs', 'kubeconfig')),
      hostPath: path,
      mountPath: path,
      readOnly: fc.boolean(),
      pathType: oneOf('File', 'Directory', 'Socket'),
    },
    { requiredKeys: ['name', 'hostPath', 'mountPath'] },
  );
  return { extraArgs: extraArgs(...knownFlags), extraEnvs, extraVolumes: few(volume) };
}

const init = some({
  localAPIEndpoint: some({
    advertiseAddress: oneOf('10.213.0.11', '10.213.0.77', 'fd00:213::11'),
    bindPort: fc.integer({ min: 1, max: 65_535 }),
  }),
  nodeRegistration: some({
    name: fc.oneof(word, domain),
    kubeletExtraArgs: few(fc.record({ name: fc.oneof(word, oneOf('hostname-override')), value: word })),
  }),
  timeouts: some({ controlPlaneComponentHealthCheck: fc.integer({ min: 1, max: 900 }).map((count) => `${count}s`) }),
});

const cluster = some({
  ...image,
  kubernetesVersion: oneOf(KUBERNETES_VERSION, `v${PREVIOUS_KUBERNETES_VERSION}`, 'v1.34.0-rc.1+build.5'),
  clusterName: word,
  controlPlaneEndpoint: fc.oneof(
    domain,
    domain.map((name) => `${name}:443`),
    oneOf('10.213.0.9', '[fd00::9]:1', 'fd00::9'),
  ),
  certificatesDir: oneOf(`${OTHER_DIRECTORY}/pki`),
  encryptionAlgorithm: oneOf('ECDSA-P256', 'ECDSA-P384'),
  certificateValidityPeriod: hours,
  caCertificateValidityPeriod: hours,
  featureGates: some({ ControlPlaneKubeletLocalMode: fc.boolean(), NodeLocalCRISocket: fc.boolean() }),
  networking: some({
    dnsDomain: domain,
    serviceSubnet: oneOf('10.100.0.0/24', '10.100.3.7/20', 'fd00:96::/112', 'fd00:96::/108,10.100.0.0/16'),
    podSubnet: oneOf('10.244.0.0/16', 'fd00:244::/56', '10.244.0.0/16,fd00:244::/56'),
  }),
  etcd: some({
    local: some({
      ...image,
      imageTag: oneOf('3.5.21-0', '3.6.0-0', '3.6.0', 'v3.7.1', 'latest'),
      dataDir: oneOf(`${OTHER_DIRECTORY}/etcd`),
      serverCertSANs: sans,
      peerCertSANs: sans,
      extraArgs: extraArgs('name', 'snapshot-count', 'feature-gates'),
      extraEnvs,
    }),
  }),
  apiServer: some({ ...component('etcd-servers', 'service-account-issuer', 'authorization-config'), certSANs: sans }),
  controllerManager: some(component('controllers', 'cluster-name', 'leader-elect')),
  scheduler: some(component('kubeconfig', 'config')),
});

const kubelet = some({
  cgroupDriver: oneOf('systemd', 'cgroupfs', ''),
  clusterDomain: fc.oneof(domain, oneOf('')),
  maxPods: fc.integer({ min: 1, max: 500 }),
  failSwapOn: fc.boolean(),
  syncFrequency: hours,
  authorization: some({ mode: oneOf('Webhook', 'AlwaysAllow') }),
  staticPodURLHeader: fc.dictionary(word, fc.array(text, { minLength: 1, maxLength: 2 }), { minKeys: 1, maxKeys: 2 }),
});

/** The same config for the same seed. */
export function randomCase(seed: number): ParityCase {
  const documents = fc.tuple(init.map(initDocument), cluster.map(clusterDocument), kubelet.map(kubeletDocument));
  const [config = []] = fc.sample(documents, { seed, numRuns: 1, unbiased: true });
  return { title: `the random config of seed ${seed}`, config };
}
