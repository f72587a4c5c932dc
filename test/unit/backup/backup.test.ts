import { randomBytes } from 'node:crypto';
import { readdir, readFile, rm, stat } from 'node:fs/promises';
import { withSession } from '../../../lib/engine/session.js';
import { saveWayBack } from '../../../lib/operations/backup/way-back.js';
import { verifyBackup } from '../../../phases/index.js';
import { programPath, programTest, runCommand } from '../../hosts/index.js';
import { clusterWith, configOf, contextOf } from '../upgrade/support.js';
import { API_FILES, savedNode } from './support.js';

programTest('a backup is private, has the files that flags name, and opens with ordinary tools', async (t) => {
  const { root, etcdctl, save } = await savedNode(t);
  for (let key = 0; key < 20; key++) await etcdctl('put', `key${key}`, randomBytes(50_000).toString('hex'));
  const { dryRun, hadQuorum, ...summary } = await save();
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

programTest('a backup refuses files that restore would not accept', async (t) => {
  const { put, save } = await savedNode(t);
  // A manifest with such a name is left out, so nothing in the archive would account for the file that it mounts.
  const spec = { containers: [{}], volumes: [{ hostPath: { path: '/srv/vip.cfg' } }] };
  await put('/etc/kubernetes/manifests/a\\b.yaml', JSON.stringify({ metadata: { name: 'vip' }, spec }));
  await put('/srv/vip.cfg', '');
  await t.throwsAsync(save(), { code: 'incomplete-node', message: /vip\.cfg/ });
});

programTest(
  "what is saved before a new etcd minor is restore's to take, and outlasts any number of retries",
  async (t) => {
    const { root, config } = await savedNode(t);
    const stored = configOf(config);
    const upgraded = { ...stored, cluster: { ...stored.cluster, kubernetesVersion: 'v1.35.0' } };
    const attempt = (day: number, isOneWay: boolean) =>
      withSession({ root }, async (session) => {
        const clock = { ...session.gate.clock, now: () => new Date(Date.UTC(2030, 0, day)) };
        const context = { ...contextOf(session, upgraded), cluster: clusterWith({}), clock };
        await saveWayBack(context, [{ name: 'etcd', files: [], isOneWay }], stored.cluster);
      });
    const kept = async () =>
      (await readdir(`${root}/etc/kubernetes/tmp`)).filter((name) => name.includes('before')).sort();
    for (const day of [1, 2, 3, 4, 5]) await attempt(day, day === 1);
    t.like(await verifyBackup({ root, file: '/etc/kubernetes/tmp/tkadm-before-etcd-upgrade.backup' }), {
      createdAt: '2030-01-01T00:00:00Z',
      kubernetesVersion: 'v1.34.3',
    });

    await rm(`${root}/etc/kubernetes/pki/sa.key`);
    await attempt(6, true);
    t.deepEqual(await kept(), ['tkadm-before-etcd-upgrade.db', 'tkadm-before-etcd-upgrade.yaml']);
  },
);
