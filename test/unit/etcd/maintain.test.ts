import { readFile, writeFile } from 'node:fs/promises';
import { ownAccess, readTls } from '../../../lib/etcd/access.js';
import { callEtcd, decimalId } from '../../../lib/etcd/gateway.js';
import { checkEtcd, disarmEtcdAlarms } from '../../../lib/index.js';
import { withSession } from '../../../lib/workflow/session.js';
import { eventually, programPath, programTest, runCommand } from '../../hosts/index.js';
import { loopbackEtcd } from './support.js';

const QUOTA = 'quota-backend-bytes=1000000';
const VALUE = 'x'.repeat(100_000);
const alarmsAt = async (root: string) =>
  (await checkEtcd({ root })).alarms.map(({ kind, member }) => `${kind} ${member}`);

async function fill({ root, etcdctl }, keyOf: (index: number) => string) {
  let index = 0;
  const isRefused = () =>
    etcdctl('put', keyOf(index++), VALUE).then(
      () => false,
      ({ message }) => /space exceeded/.test(message),
    );
  await eventually(isRefused, { what: 'etcd to be full', interval: 10 });
  await eventually(async () => (await alarmsAt(root)).length > 0, { what: 'the alarm' });
}

programTest('NOSPACE is cleared by dropping the history, but not in a dry run', async (t) => {
  const etcd = await loopbackEtcd(t, [QUOTA]);
  const { root, etcdctl } = etcd;
  await fill(etcd, () => 'key');
  await disarmEtcdAlarms({ root, dryRun: true });
  t.deepEqual(await alarmsAt(root), ['NOSPACE a']);
  t.like(await disarmEtcdAlarms({ root }), [{ kind: 'NOSPACE', member: 'a' }]);
  await etcdctl('put', 'other', VALUE);
  t.deepEqual([await alarmsAt(root), await disarmEtcdAlarms({ root })], [[], []]);
});

programTest('NOSPACE stays while the data itself fills the quota', async (t) => {
  const etcd = await loopbackEtcd(t, [QUOTA]);
  await fill(etcd, (index) => `key${index}`);
  // As if the quota had been lowered since, to under two values: how many fitted depends on how etcd batched them.
  const manifest = `${etcd.root}/etc/kubernetes/manifests/etcd.yaml`;
  await writeFile(manifest, (await readFile(manifest, 'utf8')).replace(QUOTA, 'quota-backend-bytes=150000'));
  await t.throwsAsync(disarmEtcdAlarms({ root: etcd.root }), { code: 'etcd-still-full' });
  await etcd.etcdctl('del', '--prefix', 'key');
  t.is((await disarmEtcdAlarms({ root: etcd.root })).length, 1);
});

programTest('CORRUPT is cleared only by its name', async (t) => {
  const { root, first } = await loopbackEtcd(t);
  await withSession({ root }, async ({ host, etcd, gate: { signal } }) => {
    const body = { action: 'ACTIVATE', alarm: 'CORRUPT', memberID: decimalId((await etcd.members())[0]?.id ?? '') };
    const tls = await readTls(host, await ownAccess(host, undefined));
    await callEtcd(host.http, { endpoint: first.clientUrl, tls, path: 'maintenance/alarm', body, signal });
  });
  await t.throwsAsync(disarmEtcdAlarms({ root }), { code: 'etcd-corrupt' });
  await t.throwsAsync(disarmEtcdAlarms({ root, kinds: ['all'] }), { code: 'unknown-etcd-alarm' });
  t.deepEqual(await alarmsAt(root), ['CORRUPT a']);
  await disarmEtcdAlarms({ root, kinds: ['CORRUPT'] });
  t.deepEqual(await alarmsAt(root), []);
});

programTest("etcd's own tool restores a snapshot", async (t) => {
  const { root, use, etcdctl } = await loopbackEtcd(t);
  await etcdctl('put', 'key', VALUE);
  await use((etcd) => writeFile(`${root}/snapshot`, etcd.snapshot()));
  const etcdutl = await programPath('etcdutl');
  await runCommand([etcdutl, 'snapshot', 'restore', `${root}/snapshot`, `--data-dir=${root}/restored`]);
  t.regex(await runCommand([etcdutl, 'snapshot', 'status', `${root}/snapshot`, '-w', 'json']), /"revision":2,/);
});
