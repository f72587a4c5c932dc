import { readFile, writeFile } from 'node:fs/promises';
import { checkEtcd, defragmentEtcd, disarmEtcdAlarms, type TkadmEvent } from '../../../lib/index.js';
import { eventually, programPath, programTest, runCommand } from '../../hosts/index.js';
import { amended, intercept, loopbackEtcd } from './support.js';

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

programTest('CORRUPT is cleared only by its name, and stops a defragmentation', async (t) => {
  const { root, raise } = await loopbackEtcd(t);
  await raise('CORRUPT', 'a');
  const onEvent = ({ kind }: TkadmEvent) => t.not(kind, 'change');
  await t.throwsAsync(defragmentEtcd({ root, onEvent }), { code: 'etcd-corrupt' });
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

programTest("with several members, each one's compaction, quota, health and alarm count", async (t) => {
  const etcd = await loopbackEtcd(t);
  const { root, host, first, voter, raise, etcdctl } = etcd;
  const [b, c] = [await voter('b'), await voter('c')];
  const calls: string[] = [];
  let statusOfB = {};
  let onDefragment = async () => {};
  for (const [name, member] of Object.entries({ a: first, b, c })) {
    await intercept(t, etcd, member, async (method, passOn) => {
      if (/Compact|Defragment/.test(method)) calls.push(`${method} ${name}`);
      if (method === 'Defragment') await onDefragment();
      return name === 'b' && method === 'Status' ? amended(await passOn(), statusOfB) : passOn();
    });
  }
  await etcdctl('put', 'key', VALUE);
  await raise('NOSPACE', 'a');

  // As etcd 3.6 tells it.
  statusOfB = { dbSizeQuota: 50_000n };
  await t.throwsAsync(disarmEtcdAlarms({ root, host }), { code: 'etcd-still-full', message: /b holds .* is 50000/ });
  t.deepEqual(calls.slice(0, 3).sort(), ['Compact a', 'Compact b', 'Compact c']);

  statusOfB = {};
  onDefragment = () => raise('NOSPACE', 'b');
  t.deepEqual((await disarmEtcdAlarms({ root, host })).map(({ member }) => member).sort(), ['a', 'b']);
  await etcdctl('put', 'other', VALUE);

  onDefragment = async () => {
    if (calls.at(-1) === 'Defragment b') statusOfB = { leader: 0n };
  };
  await t.throwsAsync(defragmentEtcd({ root, host }), { code: 'etcd-unhealthy', message: /^b .* it has no leader/ });
  t.is(calls.at(-1), 'Defragment b');
});

programTest('a defragmentation warns first of a dead voter, and refuses without quorum', async (t) => {
  const { root, host, voter, use } = await loopbackEtcd(t);
  const [b, c] = [await voter('b'), await voter('c')];
  const seen: string[] = [];
  const onEvent = ({ kind }: TkadmEvent) => /change|warning/.test(kind) && seen.push(kind);
  await c.kill();
  await use((etcd) => etcd.health(({ hasQuorum }) => hasQuorum));
  await defragmentEtcd({ root, host, onEvent });
  t.deepEqual(seen.splice(0), ['warning', 'change', 'change']);
  await b.kill();
  await t.throwsAsync(defragmentEtcd({ root, host, onEvent }), { code: 'etcd-unhealthy', message: /Without quorum/ });
  t.deepEqual(seen, []);
});
