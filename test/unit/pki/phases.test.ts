import { X509Certificate } from 'node:crypto';
import { statSync } from 'node:fs';
import test from 'ava';
import { countKeys } from '../../../lib/engine/phase.js';
import { listPhases } from '../../../lib/engine/tree.js';
import type { Phase } from '../../../lib/index.js';
import { certs, joinCerts } from '../../../phases/certs/index.js';
import { joinKubeconfig, kubeconfig } from '../../../phases/kubeconfig/index.js';
import { daysAhead, handshake, scratchNode, staged } from './support.js';

const anotherAddress = {
  init: { localAPIEndpoint: { advertiseAddress: '192.0.2.11' }, nodeRegistration: { name: 'cp2' } },
};
const keysIn = (files: Record<string, string>) => Object.entries(files).filter(([name]) => name.endsWith('.key'));

for (const encryptionAlgorithm of ['RSA-2048', 'ECDSA-P384'] as const) {
  test(`${encryptionAlgorithm}: clients and servers accept each other, and a second run changes nothing`, async (t) => {
    const node = scratchNode(t, { cluster: { encryptionAlgorithm } });
    await node.run();
    const api = { ...node.pair('apiserver'), ca: node.read('pki/ca.crt') };
    t.is(await handshake(api, node.kubeconfig('kubelet')), 'system:node:cp1');
    t.regex(node.kubeconfig('admin').key, encryptionAlgorithm === 'RSA-2048' ? /BEGIN RSA/ : /BEGIN EC/);
    const etcd = (name: string) => ({ ...node.pair(name), ca: node.read('pki/etcd/ca.crt') });
    t.is(
      await handshake(etcd('etcd/server'), etcd('apiserver-etcd-client'), 'localhost'),
      'kube-apiserver-etcd-client',
    );
    t.is(await handshake(etcd('etcd/peer'), etcd('etcd/peer'), 'cp1'), 'cp1');
    const names = Object.keys(node.files());
    t.is(names.length, 27);
    for (const name of names) t.is(statSync(node.path(name)).mode & 0o777, name.endsWith('.crt') ? 0o644 : 0o600, name);
    t.deepEqual((await node.run()).changes, []);
  });
}

test('IPv6 has brackets in URLs and none in certificates, and each kubeconfig gets its own server', async (t) => {
  const node = scratchNode(t, {
    cluster: { controlPlaneEndpoint: '[fd00::9]:7443', networking: { serviceSubnet: 'fd01::/112' } },
    init: { localAPIEndpoint: { advertiseAddress: 'fd00::1' } },
  });
  await node.run();
  for (const address of ['fd00::9', 'fd00::1', 'fd01::1']) t.truthy(node.certificate('apiserver').checkIP(address));
  for (const name of ['admin', 'super-admin']) t.is(node.kubeconfig(name).server, 'https://[fd00::9]:7443');
  for (const name of ['kubelet', 'scheduler', 'controller-manager'])
    t.is(node.kubeconfig(name).server, 'https://[fd00::1]:6443');
  node.remove('kubelet.conf');
  await node.run({ config: { cluster: { featureGates: { ControlPlaneKubeletLocalMode: false } } } });
  t.is(node.kubeconfig('kubelet').server, 'https://[fd00::9]:7443');
});

test('folders, external etcd and the release decide what is written', async (t) => {
  const etcd = { external: { endpoints: ['http://192.0.2.20:2379'] } };
  const node = scratchNode(t, {
    cluster: { etcd, certificatesDir: '/etc/kubernetes/own', kubernetesVersion: 'v1.34.8' },
  });
  await node.run({ kubeconfigDirectory: '/etc/kubernetes/own' });
  t.deepEqual(
    Object.keys(node.files()).filter((name) => !name.startsWith('own/') || name.includes('etcd')),
    [],
  );
  t.is(new X509Certificate(node.read('own/apiserver-kubelet-client.crt')).subject, 'CN=kube-apiserver-kubelet-client');
});

test('a phase alone names the one before it', async (t) => {
  const node = scratchNode(t);
  t.regex(
    (await t.throwsAsync<Error & { hint: string }>(node.run({ only: 'certs/etcd-peer' }))).hint,
    /certs\/etcd-ca/,
  );
  await t.throwsAsync(node.run({ only: 'kubeconfig/admin' }), { code: 'missing-certificate' });
  t.deepEqual(node.files(), {});
});

test('keys are counted ahead: sixteen on a new node, none on a finished one', async (t) => {
  const node = scratchNode(t);
  const all = listPhases([certs, kubeconfig]).map(({ phase }) => phase);
  const counts: number[] = [];
  const count: Phase = {
    name: 'count',
    summary: '',
    run: async (context) => void counts.push(await countKeys(all, context)),
  };
  await node.run({}, staged('none', [count, certs, kubeconfig, { ...count, name: 'again' }]));
  t.deepEqual(counts, [16, 0]);
});

test('a key left by a killed run is reused, and a certificate without its key is an error', async (t) => {
  const node = scratchNode(t);
  await node.run({ only: 'certs' });
  const before = keysIn(node.files());
  node.remove('pki/front-proxy-ca.crt', 'pki/apiserver.crt', 'pki/sa.pub');
  await node.run();
  t.deepEqual(keysIn(node.files()), before);
  for (const name of ['sa', 'apiserver']) {
    node.remove(`pki/${name}.key`);
    await t.throwsAsync(node.run(), { code: 'missing-key', message: new RegExp(`${name}.key`) });
  }
  node.write('pki/ca.key', node.read('pki/etcd/ca.key'));
  await t.throwsAsync(node.run(), { code: 'mismatched-key' });
});

test('files that do not fit are kept with a warning, and corrected with the same keys after an unfinished run', async (t) => {
  const node = scratchNode(t);
  await node.run();
  const [before, kubelet] = [node.files(), node.kubeconfig('kubelet')];
  t.deepEqual((await node.run({ config: anotherAddress })).changes, []);
  t.regex(node.warnings.join('\n'), /apiserver.crt is not valid for cp2, 192.0.2.11.*admin.conf points at/s);
  await node.run({ config: anotherAddress }, staged('unfinished'));
  t.deepEqual(keysIn(node.files()), keysIn(before));
  t.is(node.read('pki/ca.crt'), `${before['pki/ca.crt']}`);
  t.is(node.kubeconfig('kubelet').key, kubelet.key);
  t.is(node.kubeconfig('admin').server, 'https://192.0.2.11:6443');
  t.is(
    await handshake({ ...node.pair('apiserver'), ca: kubelet.ca }, node.kubeconfig('kubelet'), 'cp2'),
    'system:node:cp2',
  );
});

test('an expired certificate stops a new run, warns a finished one, and is reissued in an unfinished one', async (t) => {
  const node = scratchNode(t);
  await node.run();
  const later = { clock: daysAhead(400) };
  await t.throwsAsync(node.run(later), { code: 'expired-certificate' });
  t.deepEqual((await node.run(later, staged('finished'))).changes, []);
  t.is(node.warnings.length, 12);
  t.is((await node.run(later, staged('unfinished'))).changes.length, 12);
});

test("another CA's files are never corrected", async (t) => {
  const [node, other] = [scratchNode(t), scratchNode(t)];
  await Promise.all([node.run(), other.run()]);
  for (const names of [['admin.conf'], ['pki/apiserver.crt', 'pki/apiserver.key']]) {
    for (const name of names) node.write(name, other.read(name));
    await t.throwsAsync(node.run({}, staged('unfinished')), { code: 'wrong-ca', message: new RegExp(`${names[0]}`) });
  }
});

test("a finished node whose kubelet.conf points at the kubelet's own certificate gives no warning", async (t) => {
  const node = scratchNode(t);
  await node.run();
  const rotated = '$1: /var/lib/kubelet/pki/kubelet-client-current.pem';
  node.write('kubelet.conf', node.read('kubelet.conf').replace(/(client-\w+)-data: .*/g, rotated));
  t.deepEqual((await node.run({}, staged('finished'))).changes, []);
  t.deepEqual(node.warnings, []);
});

test('an empty or context-less kubeconfig is named', async (t) => {
  const node = scratchNode(t);
  await node.run();
  for (const text of [node.read('admin.conf').replace(/current-context.*/, ''), '']) {
    node.write('admin.conf', text);
    await t.throwsAsync(node.run(), { code: 'invalid-kubeconfig', message: /admin\.conf/ });
  }
});

test('with an external CA, files are verified and the missing ones listed', async (t) => {
  const node = scratchNode(t);
  await node.run();
  node.remove('pki/ca.key', 'pki/front-proxy-ca.key', 'pki/etcd/ca.key');
  t.deepEqual((await node.run()).changes, []);
  node.remove('pki/apiserver.crt', 'scheduler.conf');
  await t.throwsAsync(node.run(), { code: 'external-ca', message: /apiserver\.crt, .*scheduler\.conf$/ });
});

test('an intermediate CA with a non-ASCII name signs from a bundle, and vouches from inside a leaf file', async (t) => {
  const node = scratchNode(t);
  const newCa = 'req -x509 -utf8 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -addext basicConstraints=CA:TRUE';
  node.write('pki/openssl.cnf', '[req]\ndistinguished_name=name\n[name]\n');
  node.openssl(`${newCa} -config openssl.cnf -subj /CN=root -keyout root.key -out root.crt`);
  node.openssl(
    `${newCa} -config openssl.cnf -subj /O=Müller/CN=認証局 -keyout ca.key -out ca.crt -CA root.crt -CAkey root.key`,
  );
  const [root, intermediate] = [node.read('pki/root.crt'), node.read('pki/ca.crt')];
  node.write('pki/ca.crt', root + intermediate);
  await node.run();
  t.is(node.kubeconfig('admin').ca, root + intermediate);
  t.is(
    await handshake({ ...node.pair('apiserver'), ca: root + intermediate }, node.kubeconfig('admin')),
    'kubernetes-admin',
  );

  node.remove('pki/ca.key');
  node.write('pki/ca.crt', root);
  await t.throwsAsync(node.run({ only: 'certs/apiserver' }), { code: 'wrong-ca' });
  node.write('pki/apiserver.crt', node.read('pki/apiserver.crt') + intermediate);
  await t.notThrowsAsync(node.run({ only: 'certs/apiserver' }));
});

test("a joining node makes only its own files, and refuses another node's", async (t) => {
  const [first, node] = [scratchNode(t), scratchNode(t, anotherAddress)];
  const joining = staged('joining', [joinCerts, joinKubeconfig]);
  await t.throwsAsync(node.run({}, joining), { code: 'missing-certificate', message: /etcd\/ca\.crt, .*sa\.key/ });
  for (const only of ['certs/ca', 'certs/sa'])
    await t.throwsAsync(node.run({ only }, staged('joining')), { message: /must share/ });
  t.deepEqual(node.files(), {});

  await first.run();
  for (const [name, text] of Object.entries(first.files())) if (/[cs]a\.\w+$/.test(name)) node.write(name, text);
  await node.run({}, joining);
  t.deepEqual(
    Object.keys(node.files()),
    Object.keys(first.files()).filter((name) => !/^(kubelet|super)/.test(name)),
  );
  for (const name of ['pki/apiserver.crt', 'pki/apiserver.key']) node.write(name, first.read(name));
  await t.throwsAsync(node.run({}, joining), { code: 'wrong-certificate-names' });
});
