import test from 'ava';
import fc from 'fast-check';
import { dumpConfig, parseConfig, validateConfig } from '../../../lib/index.js';
import { args, livedIn } from './lived-in.js';

const FILES = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler', 'kubelet'];
const without = (words: string[], flag: string) => words.filter((word) => !word.startsWith(flag));
const volume = (source: object, mount: object) => (container, pod) => {
  const name = `own-${pod.spec.volumes.length}`;
  pod.spec.volumes.push({ name, ...source });
  container.volumeMounts.push({ name, mountPath: `/${name}`, ...mount });
};

const POD_EDITS = {
  'a flag': (container) => container.command.push('--v', '3'),
  'a repeated flag': (container) => container.command.push('--tag=b', '--tag=a'),
  'an empty flag': (container) => container.command.push('--cloud-provider='),
  'a secret flag': (container) => container.command.push('--client-secret=swordfish'),
  "this node's address": (container) => container.command.push('--peer=192.0.2.11'),
  'a flag that moves the probes': (container) => container.command.push('--bind-address=0.0.0.0'),
  'no default flag': (container) => Object.assign(container, { command: without(container.command, '--client-c') }),
  'a wrapper': (container) => container.command.unshift('/go-runner', '--log-file=/log'),
  'a variable': (container) =>
    Object.assign(container, { env: [{ name: 'GOGC', value: '50' }, ...(container.env ?? [])] }),
  'a password': (container) =>
    Object.assign(container, { env: [...(container.env ?? []), { name: 'PASSWORD', value: 'swordfish' }] }),
  'a folder': volume({ hostPath: { path: '/srv', type: 'Directory' } }, { readOnly: true }),
  'a part of a folder': volume({ hostPath: { path: '/srv' } }, { subPath: 'a' }),
  'an empty volume': volume({ emptyDir: {} }, {}),
  'a writable default volume': (container) =>
    Object.assign(container.volumeMounts[0], { readOnly: !container.volumeMounts[0].readOnly }),
  'a registry': (container) =>
    Object.assign(container, { image: container.image.replace(/^[^/]+/, 'mirror.example.test') }),
  'a digest': (container) => Object.assign(container, { image: `${container.image}@sha256:00` }),
  'a sidecar': (_, pod) => pod.spec.containers.push({ name: 'kms', image: 'kms:1', args: ['--x'] }),
  limits: (container) => Object.assign(container, { resources: { limits: { memory: '8Gi' } } }),
  'a TCP probe': (container) => Object.assign(container, { livenessProbe: { tcpSocket: { port: 1 } } }),
  'no probe': (container) => Object.assign(container, { readinessProbe: undefined }),
  'a slower probe': (container) => Object.assign(container.startupProbe, { timeoutSeconds: 60 }),
  'a renamed port': (container) => {
    container.ports[0].name = 'https';
    for (const kind of ['startupProbe', 'livenessProbe', 'readinessProbe'])
      if (container[kind]?.httpGet) container[kind].httpGet.port = 'https';
  },
  'an alias': (_, pod) => Object.assign(pod.spec, { hostAliases: [{ ip: '192.0.2.9', hostnames: ['kms'] }] }),
  'a label': (_, pod) => Object.assign(pod.metadata.labels, { 'example.test/team': 'a' }),
  'no security context': (_, pod) => Object.assign(pod.spec, { securityContext: undefined }),
};
const KUBELET_EDITS = [
  { maxPods: 42 },
  { rotateCertificates: false },
  { clusterDNS: ['169.254.20.10'] },
  { evictionHard: undefined },
  { authorization: undefined },
];
const STORED = {
  cluster: { apiServer: args({ v: '2' }), networking: { podSubnet: '10.244.0.0/16' } },
  kubelet: { maxPods: 77, evictionHard: { 'memory.available': '1Gi' } },
  init: { nodeRegistration: { kubeletExtraArgs: [{ name: 'node-labels', value: 'disk=ssd' }] } },
};

const exported = async (node) => parseConfig(dumpConfig(await node.export()), { strict: true });

test('whatever was edited, applying the export with prune restarts nothing', async (t) => {
  t.timeout(120_000);
  const node = await livedIn(t, STORED);
  const originals = await Promise.all(FILES.map(node.text));
  const names = Object.keys(POD_EDITS);
  const edits = fc.record({
    name: fc.constantFrom(...FILES.slice(0, -1)),
    pod: fc.shuffledSubarray(names, { maxLength: 8 }),
    kubelet: fc.subarray(KUBELET_EDITS),
  });
  const property = fc.asyncProperty(edits, async ({ name, pod, kubelet }) => {
    for (const [index, file] of FILES.entries()) await node.write(file, originals[index]);
    for (const edit of pod) await node.edit(name, POD_EDITS[edit]);
    await node.edit('kubelet', (config) => Object.assign(config, ...kubelet));
    const file = await exported(node);
    validateConfig(file);
    return (
      !JSON.stringify(file.cluster).includes('swordfish') &&
      (await node.apply(file, { prune: true, dryRun: true })).length === 0
    );
  });
  const examples = names.map((edit) => [{ name: 'kube-apiserver', pod: [edit], kubelet: [] }]);
  await t.notThrowsAsync(fc.assert(property, { seed: 1, numRuns: 80, examples }));
});

test('edits become fields where one fits, and patches where none does', async (t) => {
  const { cluster } = await livedIn(t, STORED);
  const apiServer = { ...STORED.cluster.apiServer, certSANs: ['hand.example.test'] };
  const node = await livedIn(t, { ...STORED, cluster: { ...STORED.cluster, apiServer } }, cluster);
  for (const edit of ['a repeated flag', 'a variable', 'a folder', "this node's address", 'a registry'])
    await node.edit('kube-apiserver', POD_EDITS[edit]);
  await node.edit('kubelet', (config) => Object.assign(config, { eventBurst: 7 }));
  const file = await exported(node);
  t.deepEqual(file.cluster.apiServer, {
    certSANs: ['hand.example.test'],
    extraArgs: [
      { name: 'tag', value: 'b' },
      { name: 'tag', value: 'a' },
      { name: 'v', value: '2' },
    ],
    extraEnvs: [{ name: 'GOGC', value: '50' }],
    extraVolumes: [{ name: 'own-2', hostPath: '/srv', mountPath: '/own-2', readOnly: true, pathType: 'Directory' }],
  });
  t.deepEqual(file.tkadm.patches, [
    { target: 'kube-apiserver', ...args({ peer: '192.0.2.11' }), imageName: 'mirror.example.test/kube-apiserver' },
    { target: 'kubeletconfiguration', type: 'merge', patch: 'eventBurst: 7\n' },
  ]);
  t.like(file.kubelet, { ...STORED.kubelet, syncFrequency: undefined });
  t.like(file.init.nodeRegistration, STORED.init.nodeRegistration);

  // Once applied, they are the config's, and an upgrade still moves the image.
  t.deepEqual(await node.apply(file), []);
  t.is(dumpConfig(await node.export()), dumpConfig(file));
  node.infos.length = 0;
  await node.upgrade('v1.34.4');
  t.regex(await node.text('kube-apiserver'), /--peer=.*mirror.example.test\/kube-apiserver:v1.34.4/s);
  t.deepEqual(node.infos, []);
});
