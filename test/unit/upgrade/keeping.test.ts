import { X509Certificate } from 'node:crypto';
import test from 'ava';
import { parseConfig } from '../../../lib/index.js';
import { KUBELET_FLAGS } from '../../../lib/model/paths.js';
import { readClusterConfiguration } from '../../../lib/node/stored/cluster-config.js';
import { readProtections } from '../../../lib/node/stored/protections.js';
import { args, livedIn } from './lived-in.js';

const AUDIT = { name: 'audit', hostPath: '/srv/audit', mountPath: '/audit' };
const ISSUERS = ['a', 'b'].map((value) => ({ name: 'service-account-issuer', value }));
const TUNED = {
  cluster: {
    networking: { podSubnet: '10.244.0.0/16' },
    apiServer: {
      extraArgs: [{ name: 'v', value: '2' }, ...ISSUERS],
      extraVolumes: [AUDIT],
      certSANs: ['a.example.test'],
    },
    etcd: { local: { dataDir: '/srv/etcd', ...args({ 'log-level': 'warn' }) } },
    proxy: { disabled: true },
  },
  init: { nodeRegistration: { kubeletExtraArgs: [{ name: 'node-labels', value: 'disk=ssd' }] } },
  kubelet: { maxPods: 77, evictionHard: { 'memory.available': '1Gi' } },
};

const namesOn = async (node) =>
  new X509Certificate(await node.text('/etc/kubernetes/pki/apiserver.crt')).subjectAltName
    .match(/\w+(?=\.example)/g)
    ?.sort();

test('a file that only adds a name changes only that, and says what it keeps', async (t) => {
  const node = await livedIn(t, TUNED);
  const [stored, manifest] = [await readClusterConfiguration(node.cluster), await node.text('kube-apiserver')];
  t.deepEqual(await node.apply({ cluster: { apiServer: { certSANs: ['b.example.test'] } } }), ['kube-apiserver']);
  t.is(await node.text('kube-apiserver'), manifest);
  t.deepEqual(await namesOn(node), ['a', 'b']);
  t.deepEqual(await readClusterConfiguration(node.cluster), {
    ...stored,
    apiServer: { ...stored.apiServer, certSANs: ['b.example.test', 'a.example.test'] },
  });
  const [kept] = node.infos;
  for (const name of [
    'networking.podSubnet',
    'apiServer.extraArgs[v]',
    'apiServer.certSANs[a.example.test]',
    'proxy.disabled',
  ])
    t.true(kept.includes(name), name);
  t.notRegex(kept, /clusterName|serviceSubnet|b\.example/);
});

test('a name replaces all items of that name, and nothing else', async (t) => {
  const node = await livedIn(t, TUNED);
  const apiServer = { ...args({ 'service-account-issuer': 'c' }), extraVolumes: [{ ...AUDIT, name: 'renamed' }] };
  const init = { nodeRegistration: { kubeletExtraArgs: [{ name: 'v', value: '3' }] } };
  await node.apply({ cluster: { apiServer }, init, kubelet: { evictionHard: { 'nodefs.available': '5%' } } });
  const manifest = await node.text('kube-apiserver');
  t.deepEqual(manifest.match(/--(v|service-account-issuer)=.*|name: (audit|renamed)/g), [
    '--service-account-issuer=c',
    '--v=2',
    'name: renamed',
    'name: renamed',
  ]);
  t.regex(await node.text(KUBELET_FLAGS), /--node-labels=disk=ssd.*--v=3/);
  t.regex(await node.text('kubelet'), /memory.available: 1Gi\n +nodefs.available: 5%.*maxPods: 77/s);
});

test('empty sections and lists, and null, remove nothing, while false does', async (t) => {
  const node = await livedIn(t, TUNED);
  const stored = await readClusterConfiguration(node.cluster);
  const cluster = {
    apiServer: { extraArgs: [], certSANs: null },
    networking: { podSubnet: '' },
    etcd: { local: {} },
    proxy: {},
  };
  t.deepEqual(await node.apply({ cluster, init: { nodeRegistration: { kubeletExtraArgs: [] } }, kubelet: {} }), []);
  t.deepEqual(await readClusterConfiguration(node.cluster), stored);
  await node.apply({ cluster: { proxy: { disabled: false } } });
  t.deepEqual((await readClusterConfiguration(node.cluster)).proxy, {});
});

test('with prune the file is the whole truth', async (t) => {
  const node = await livedIn(t, TUNED);
  const cluster = { networking: TUNED.cluster.networking, etcd: { local: { dataDir: '/srv/etcd' } } };
  await node.apply({ cluster, init: { nodeRegistration: { kubeletExtraArgs: [] } }, kubelet: {} }, { prune: true });
  const texts = await Promise.all(['kube-apiserver', 'etcd', 'kubelet', KUBELET_FLAGS].map(node.text));
  t.notRegex(texts.join(''), /--v=2|audit|log-level|maxPods|disk=ssd/);
  t.is(await namesOn(node), undefined);
  t.regex(`${await node.copies()}`, /disk=ssd/);
});

test('a name that only the certificate has stays when another is added', async (t) => {
  const { cluster } = await livedIn(t);
  const node = await livedIn(t, { cluster: { apiServer: { certSANs: ['hand.example.test'] } } }, cluster);
  t.deepEqual(await node.apply(), []);
  await node.apply({ cluster: { apiServer: { certSANs: ['b.example.test'] } } });
  t.deepEqual(await namesOn(node), ['b', 'hand']);
});

test('a move to an external etcd is still refused', async (t) => {
  const node = await livedIn(t);
  const etcd = { external: { endpoints: ['https://192.0.2.40:2379'] } };
  await t.throwsAsync(node.apply({ cluster: { etcd } }), { code: 'unsafe-change' });
});

test('a wrong item is found at its line in the file, whatever the cluster has before it', async (t) => {
  const node = await livedIn(t, TUNED);
  const file = parseConfig(
    'apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\napiServer:\n  certSANs:\n    - "not a name"\n    - b.example.test\n',
    { file: 'c.yaml' },
  );
  t.like((await t.throwsAsync(node.apply(file))).problems, [{ location: 'c.yaml:5:7' }]);
});

test('one hardening setting does not turn the others off, unless the run prunes', async (t) => {
  const node = await livedIn(t);
  await node.apply({ tkadm: { hardening: { disableProfiling: true } } });
  await node.apply({ tkadm: { hardening: { auditLog: true } } });
  t.deepEqual(await readProtections(node.cluster), { hardening: { auditLog: true, disableProfiling: true } });
  await node.apply({ tkadm: { hardening: { auditLog: true } } }, { prune: true });
  t.notRegex(await node.text('kube-scheduler'), /profiling/);
});

test('patches replace only those of their own target, unless the run prunes', async (t) => {
  const node = await livedIn(t);
  const patching = (target: string) => ({ tkadm: { patches: [{ target, ...args({ v: '4' }) }] } });
  await node.apply(patching('kube-scheduler'));
  t.deepEqual(await node.apply(patching('kube-apiserver')), ['kube-apiserver']);
  t.deepEqual(await node.apply(patching('kube-apiserver'), { prune: true }), ['kube-scheduler']);
  await t.throwsAsync(node.apply(patching('kube-schedular')), {
    code: 'invalid-config',
    message: /patches\[0\]\.target/,
  });
});

test('an addon that is off stays off when its phase is skipped, whatever the file says', async (t) => {
  for (const proxy of [undefined, { disabled: false }]) {
    const node = await livedIn(t, TUNED);
    await node.apply({ cluster: { ...TUNED.cluster, proxy } }, { prune: true, skip: ['addon/kube-proxy'] });
    t.deepEqual((await readClusterConfiguration(node.cluster)).proxy, { disabled: true });
  }
});
