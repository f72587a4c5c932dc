import test from 'ava';
import { kubeletConfig } from '../../../componentconfigs/kubelet.js';
import { KUBELET_FLAGS } from '../../../lib/model/paths.js';
import { args, livedIn } from './lived-in.js';
import { configOf } from './support.js';

const OLD = { cluster: { kubernetesVersion: 'v1.33.4' } };
const API = 'kube-apiserver';
const SCHEDULER = 'kube-scheduler';

const addFlags =
  (...words: string[]) =>
  (container) =>
    container.command.push(...words);
const mount = (name: string, path: string) => (container, pod) => {
  container.volumeMounts.push({ name, mountPath: path });
  pod.spec.volumes.push({ name, hostPath: { path } });
};
const storeKubelet = (node, kubelet) => node.cluster.ensure(kubeletConfig.configMap(configOf({ kubelet })));

test('edits are no reason to restart anything, and stay when the config changes the same files', async (t) => {
  const node = await livedIn(t);
  await node.edit(API, addFlags('--audit-log-path', '/var/log/audit/log', '--profiling=false', '--anonymous-auth'));
  await node.edit(API, mount('audit', '/var/log/audit'));
  await node.edit(API, (container) => {
    container.command = container.command.filter((word) => !word.includes('allow-privileged'));
    container.resources.limits = { memory: '8Gi' };
  });
  await node.edit('kubelet', (config) => Object.assign(config, { maxPods: 42, rotateCertificates: false }));
  t.deepEqual(await node.apply(), []);

  const file = { cluster: { apiServer: args({ v: '2' }) }, kubelet: { eventBurst: 7 } };
  t.deepEqual(await node.apply(file), ['kubelet', API]);
  const [manifest, kubelet] = [await node.text(API), await node.text('kubelet')];
  for (const part of ['--audit-log-path=/var/log/audit/log', '--anonymous-auth=true', '--v=2', 'name: audit', '8Gi'])
    t.true(manifest.includes(part), part);
  t.notRegex(manifest, /allow-privileged/);
  t.regex(kubelet, /eventBurst: 7.*maxPods: 42/s);
  t.notRegex(kubelet, /rotateCertificates/);
  t.regex(node.infos.join('\n'), /Keeping the edits in \S+config.yaml: maxPods, rotateCertificates/);
  t.deepEqual([node.warnings, await node.apply(file)], [[], []]);
});

test("an upgrade keeps edits and an image's registry, and moves its version and the old release's defaults", async (t) => {
  const node = await livedIn(t, OLD);
  await node.edit('etcd', addFlags('--quota-backend-bytes=8589934592'));
  await node.edit(API, (container, pod) => {
    container.image = 'mirror.example.test:5000/k8s/kube-apiserver:v1.33.4@sha256:00';
    pod.spec.containers.unshift({ name: 'kms', image: 'kms:1' });
  });
  await node.edit(SCHEDULER, (container) => {
    for (const probe of ['startupProbe', 'livenessProbe', 'readinessProbe']) container[probe].httpGet.port = 10259;
    Object.assign(container.livenessProbe, { failureThreshold: 20 }).httpGet.path = '/healthz';
    container.ports = undefined;
  });
  await node.edit('kubelet', (config) => Object.assign(config, { maxPods: 42 }));
  await node.write(KUBELET_FLAGS, `# mine\n${await node.text(KUBELET_FLAGS)}HTTPS_PROXY=proxy.example.test\n`);
  await node.upgrade();

  t.regex(await node.text('etcd'), /--quota-backend-bytes=8589934592.*--feature-gates=.*etcd:3\.6/s);
  t.notRegex(await node.text('etcd'), /experimental/);
  t.regex(await node.text(API), /image: mirror.example.test:5000\/k8s\/kube-apiserver:v1.34.3\n.*image: kms:1/s);
  t.regex(await node.text(SCHEDULER), /failureThreshold: 20\n +httpGet:\n.*\n +path: \/livez\n +port: probe-port/);
  t.regex(await node.text('kubelet'), /maxPods: 42/);
  t.regex(await node.text(KUBELET_FLAGS), /^# mine\nKUBELET_KUBEADM_ARGS=.*\nHTTPS_PROXY=proxy.example.test\n$/);
  t.notRegex(`${node.warnings}`, /overwrites/);
});

test('a node without edits is upgraded to exactly what a new one gets', async (t) => {
  const [node, fresh] = [await livedIn(t, OLD), await livedIn(t)];
  await node.upgrade();
  for (const name of ['etcd', API, 'kube-controller-manager', SCHEDULER])
    t.is(await node.text(name), await fresh.text(name));
});

test("an earlier kubeadm's probes stay outside an upgrade, and follow an address that moves", async (t) => {
  const node = await livedIn(t, OLD);
  await node.edit(SCHEDULER, (container) => {
    for (const probe of ['startupProbe', 'livenessProbe', 'readinessProbe']) container[probe].httpGet.port = 10259;
    container.livenessProbe.httpGet.path = '/healthz';
    container.ports = undefined;
  });
  t.deepEqual([await node.apply(), node.infos], [[], []]);
  await node.apply({ cluster: { scheduler: args({ 'bind-address': '192.0.2.11' }) } });
  t.regex(await node.text(SCHEDULER), /host: 192.0.2.11\n +path: \/healthz\n +port: 10259/);
  t.notRegex(await node.text(SCHEDULER), /probe-port/);
});

test('the config wins over an edit, which is shown unless it may be secret, and saved', async (t) => {
  const node = await livedIn(t);
  await node.edit(API, (container) => {
    container.command.push('--v=5', '--oidc-client-secret=sword fish');
    container.env = [{ value: 'swordfish', name: 'DB_PASSWORD' }];
  });
  const before = await node.text(API);
  const apiServer = {
    ...args({ v: '2', 'oidc-client-secret': 'x' }),
    extraEnvs: [{ name: 'DB_PASSWORD', value: 'x' }],
  };
  await node.apply({ cluster: { apiServer } });
  t.regex(await node.text(API), /--v=2/);
  t.deepEqual(node.warnings, [
    'The config overwrites edits in /etc/kubernetes/manifests/kube-apiserver.yaml: --v was 5; --oidc-client-secret was (hidden); the variable DB_PASSWORD was (hidden)',
  ]);
  t.deepEqual(await node.copies(), [before]);
});

test("a default, a zero or the kubelet's own default in the config does not win", async (t) => {
  const kubelet = {
    maxPods: 110,
    syncFrequency: '0s',
    cgroupDriver: 'systemd',
    evictionHard: { 'memory.available': '100Mi' },
  };
  const node = await livedIn(t, { kubelet });
  const edits = {
    maxPods: 42,
    syncFrequency: '30s',
    cgroupDriver: 'cgroupfs',
    evictionHard: { 'memory.available': '1Gi' },
  };
  await node.edit('kubelet', (config) => Object.assign(config, edits));
  await node.upgrade();
  t.regex(await node.text('kubelet'), /cgroupfs.*1Gi.*maxPods: 42.*syncFrequency: 30s/s);
});

test('a value that is set in kubelet-config arrives, and with a record one that is taken out goes', async (t) => {
  const node = await livedIn(t);
  await node.edit('kubelet', (config) => Object.assign(config, { eventBurst: 7 }));
  for (const maxPods of [77, 90, undefined]) {
    await storeKubelet(node, { maxPods });
    await node.upgrade();
    t.is(/maxPods: (\d+)/.exec(await node.text('kubelet'))?.[1], maxPods?.toString());
  }
  t.regex(await node.text('kubelet'), /eventBurst: 7/);
  t.deepEqual(node.warnings, []);
});

test('without a record, a value that has left kubelet-config may be an edit, and stays', async (t) => {
  const node = await livedIn(t, { kubelet: { maxPods: 77 } });
  await storeKubelet(node, {});
  await node.upgrade();
  t.regex(await node.text('kubelet'), /maxPods: 77/);
});

test('a node without records follows what another has pruned, and keeps its own edits', async (t) => {
  const config = {
    cluster: { apiServer: { ...args({ v: '2' }), certSANs: ['old.example.test'] } },
    kubelet: { maxPods: 77 },
  };
  const first = await livedIn(t, config);
  const second = await livedIn(t, config, first.cluster);
  await second.edit(API, addFlags('--profiling=false'));
  await first.apply({ cluster: {}, kubelet: {} }, { prune: true });
  t.deepEqual(await second.apply(), ['kubelet', API, API]);
  t.regex(await second.text(API), /--profiling=false/);
  t.notRegex(`${await second.text(API)}${await second.text('kubelet')}`, /--v=2|maxPods/);
  t.deepEqual(second.warnings, ['/etc/kubernetes/pki/apiserver.crt loses old.example.test']);
});

test('prune drops edits, and saves them', async (t) => {
  const node = await livedIn(t);
  const plain = await node.text(SCHEDULER);
  await node.edit(SCHEDULER, addFlags('--v=3'));
  const edited = await node.text(SCHEDULER);
  t.deepEqual(await node.apply({}, { prune: true }), [SCHEDULER]);
  t.deepEqual([await node.text(SCHEDULER), await node.copies()], [plain, [edited]]);
});

test("a volume gives way to the config's at the same path", async (t) => {
  const node = await livedIn(t);
  await node.edit(API, mount('by-hand', '/var/log/audit/'));
  const extraVolumes = [{ name: 'audit', hostPath: '/srv/audit', mountPath: '/var/log/audit' }];
  await node.apply({ cluster: { apiServer: { extraVolumes } } });
  t.notRegex(await node.text(API), /by-hand/);
  t.regex(`${node.warnings}`, /the volume by-hand was/);
});

test('a probe of another kind stays whole when the config moves its address', async (t) => {
  const node = await livedIn(t);
  await node.edit(SCHEDULER, (container) =>
    Object.assign(container, { livenessProbe: { tcpSocket: { port: 10259 } } }),
  );
  await node.apply({ cluster: { scheduler: args({ 'bind-address': '192.0.2.11' }) } });
  t.regex(await node.text(SCHEDULER), /livenessProbe:\n +tcpSocket:\n +port: 10259\n +name:/);
  t.deepEqual(await node.apply(), []);
});

test('--force-new-cluster is never kept', async (t) => {
  const node = await livedIn(t, OLD);
  await node.edit('etcd', addFlags('--force-new-cluster'));
  await node.upgrade();
  t.notRegex(await node.text('etcd'), /force-new-cluster/);
});

test('a file with comments and a damaged one are saved before they are written again', async (t) => {
  const node = await livedIn(t);
  const [commented, plain] = [`# See the ticket.\n${await node.text(SCHEDULER)}`, await node.text('kubelet')];
  await node.write(SCHEDULER, commented);
  await node.write('kubelet', 'maxPods: [42');
  await node.apply({ cluster: { scheduler: args({ v: '2' }) } });
  t.deepEqual([await node.copies(), await node.text('kubelet')], [['maxPods: [42', commented], plain]);
});

test("a flag is not put after a shell's script, where it would be ignored", async (t) => {
  const node = await livedIn(t);
  await node.edit(SCHEDULER, (container) =>
    Object.assign(container, { command: ['sh', '-c', container.command.join(' ')] }),
  );
  t.deepEqual(await node.apply(), []);
  await t.throwsAsync(node.apply({ cluster: { scheduler: args({ v: '2' }) } }), { code: 'unsafe-change' });
});

test("the runtime's socket stays as it was edited in the kubelet's config", async (t) => {
  const node = await livedIn(t);
  await node.edit('kubelet', (config) =>
    Object.assign(config, { containerRuntimeEndpoint: 'unix:///run/own/containerd.sock' }),
  );
  await node.upgrade();
  t.regex(await node.text('kubelet'), /run\/own/);
});
