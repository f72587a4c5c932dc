import { randomBytes } from 'node:crypto';
import { readdir, readFile, rm, stat } from 'node:fs/promises';
import { verifyBackup } from '../../../phases/index.js';
import { programPath, programTest, runCommand } from '../../hosts/index.js';
import { API_FILES, savedNode } from './support.js';

programTest('a backup is private, has the files that flags name, and opens with ordinary tools', async (t) => {
  const { root, etcdctl, save } = await savedNode(t);
  for (let key = 0; key < 20; key++) await etcdctl('put', `key${key}`, randomBytes(50_000).toString('hex'));
  const { dryRun, ...summary } = await save();
  t.is((await stat(`${root}/saved`)).mode & 0o777, 0o600);
  t.deepEqual(await verifyBackup({ root, file: '/saved' }), summary);
  t.deepEqual(summary.files.filter((path) => path.startsWith('/srv/')).sort(), Object.keys(API_FILES).sort());

  const byHand = 'cd "$0"; tar xzf saved; sha256sum --quiet -c SHA256SUMS; cat etcd/snapshot.db.* >snapshot.db';
  await runCommand(['sh', '-ec', byHand, root]);
  t.true((await readdir(`${root}/etcd`)).length > 1);
  await runCommand([
    await programPath('etcdutl'),
    'snapshot',
    'restore',
    `${root}/snapshot.db`,
    `--data-dir=${root}/new`,
  ]);
});

programTest(
  "a backup has tkadm's remembered files and other static pods, but nothing that is only this host's",
  async (t) => {
    const { put, save } = await savedNode(t);
    const pod = (name: string, path: string) =>
      JSON.stringify({ metadata: { name }, spec: { containers: [{}], volumes: [{ hostPath: { path } }] } });
    const kept = {
      'tkadm/patches.json': '{}',
      'manifests/vip.yaml': pod('vip', '/etc/kubernetes/vip.cfg'),
      'vip.cfg': '',
    };
    const left = {
      'tkadm/rollout.json': '{}',
      'tkadm/node-password.json': '{}',
      'tkadm/approver.conf': '{}',
      'tkadm/approver-started.json': '{}',
      'manifests/etcd.yaml.bak': pod('etcd', '/'),
      'pki/large': 'x'.repeat(5e6),
    };
    for (const [path, text] of Object.entries({ ...kept, ...left })) await put(`/etc/kubernetes/${path}`, text);
    const warnings: string[] = [];
    const { files } = await save({ onEvent: (event) => event.kind === 'warning' && warnings.push(event.message) });
    t.deepEqual(
      Object.keys({ ...kept, ...left }).filter((path) => files.includes(`/etc/kubernetes/${path}`)),
      Object.keys(kept),
    );
    t.regex(warnings.join(), /pki\/large is not in the backup/);
  },
);

programTest('a backup replaces a file only when told to, and refuses what it could not restore', async (t) => {
  const { root, config, put, save } = await savedNode(t);
  await put('/saved', 'older');
  await t.throwsAsync(save(), { code: 'file-exists' });
  await t.throwsAsync(save({ file: '/etc', overwrite: true }), { message: /not a plain file/ });
  await t.throwsAsync(save({ file: '/absent/saved' }), { message: /folder does not exist/ });
  await t.throwsAsync(save({ overwrite: true, passphrase: '' }), { code: 'passphrase-needed' });
  const external = { cluster: { ...config.cluster, etcd: { external: { endpoints: ['http://127.0.0.1:1'] } } } };
  await t.throwsAsync(save({ overwrite: true, config: external }), { code: 'external-etcd' });
  t.like(await save({ overwrite: true, dryRun: true }), { dryRun: true, snapshotSize: 0 });
  t.is(await readFile(`${root}/saved`, 'utf8'), 'older');

  t.like(await save({ overwrite: true, passphrase: 'caf\u00e9' }), { isEncrypted: true });
  t.like(await verifyBackup({ root, file: '/saved', passphrase: 'cafe\u0301' }), { nodeName: 'cp1' });
  await rm(`${root}/etc/kubernetes/pki/ca.key`);
  t.true((await save({ overwrite: true })).files.includes('/etc/kubernetes/kubelet.conf'));
  await rm(`${root}/etc/kubernetes/pki/sa.key`);
  await t.throwsAsync(save({ overwrite: true }), { code: 'incomplete-node', message: /sa\.key/ });
  await rm(`${root}/etc/kubernetes/manifests/kube-apiserver.yaml`);
  await t.throwsAsync(save({ overwrite: true }), { code: 'not-a-control-plane' });
});

programTest('a backup refuses a config that would restore an API server without the key to its Secrets', async (t) => {
  const { root, config, put, save } = await savedNode(t);
  const key = '/etc/kubernetes/pki/hardening/encryption.yaml';
  const plain = { ...config, cluster: { ...config.cluster, apiServer: {} } };
  const hardened = { ...plain, tkadm: { hardening: { encryptSecrets: true } } };
  await t.throwsAsync(save({ config: hardened }), { code: 'missing-encryption-key' });
  await put(key, 'kind: EncryptionConfiguration\n');
  await t.throwsAsync(save({ config: plain }), { code: 'encryption-in-use' });
  t.false((await readdir(root)).includes('saved'));
  t.true((await save({ config: hardened })).files.includes(key));
});
