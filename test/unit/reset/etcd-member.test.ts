import { readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ExecutionContext } from 'ava';
import { checkEtcd, run, type TkadmError, type TkadmEvent } from '../../../lib/index.js';
import { reset } from '../../../phases/index.js';
import { eventually, programTest } from '../../hosts/index.js';
import { imaginaryNode } from '../../support/imaginary-node.js';
import { intercept, type LoopbackEtcd, loopbackEtcd, refusing } from '../etcd/support.js';

const WAL = '/var/lib/etcd/member/wal';
const MANIFEST = '/etc/kubernetes/manifests/etcd.yaml';
const REFUSED = { error: { code: 'etcd-quorum-at-risk' }, left: [WAL, MANIFEST] };
const RESET = { error: undefined, left: [] };

/** Runs `remove-etcd-member` on an imaginary node that has this member's manifest, and reaches only this etcd. */
async function resetAs(
  t: ExecutionContext,
  etcd: LoopbackEtcd,
  member: { flags: string[] },
  { givesUp = false, hasData = true, database = '' } = {},
) {
  const command = member.flags.map((flag) => flag.replace(etcd.root, ''));
  const volumes = [{ name: 'etcd-data', hostPath: { path: '/var/lib/etcd' } }];
  const files = { [MANIFEST]: JSON.stringify({ spec: { containers: [{ command }], volumes } }) };
  if (hasData) files[WAL] = '';
  if (database) files['/var/lib/etcd/member/snap/db'] = database;
  for (const name of ['ca.crt', 'healthcheck-client.crt', 'healthcheck-client.key']) {
    const path = `/etc/kubernetes/pki/etcd/${name}`;
    files[path] = await readFile(etcd.root + path, 'utf8');
  }
  const { host } = await imaginaryNode(t, { files, overrides: { connect: etcd.host.connect } });
  const hints: string[] = [];
  const onEvent = (event: TkadmEvent) => event.kind === 'warning' && hints.push(event.hint ?? '');
  const config = { reset: { force: true, ignorePreflightErrors: [givesUp ? 'EtcdQuorum' : 'all'] } };
  const error = await run(reset, { host, only: 'remove-etcd-member', config, onEvent }).then(
    () => undefined,
    (thrown: TkadmError) => thrown,
  );
  const left: string[] = [];
  for (const path of [WAL, MANIFEST]) if (await host.stat(path)) left.push(path);
  return { error, left, hints };
}

const names = async ({ use }: LoopbackEtcd) => (await use((etcd) => etcd.members())).map(({ name }) => name);

programTest('control planes are reset one by one, down to the last', async (t) => {
  const etcd = await loopbackEtcd(t);
  const [b, c] = [await etcd.voter('b'), await etcd.voter('c')];
  t.like(await resetAs(t, etcd, c), { ...RESET, hints: { length: 0 } });
  t.like(await resetAs(t, etcd, b), { ...RESET, hints: { length: 0 } });
  t.deepEqual(await names(etcd), ['a']);
  t.like(await resetAs(t, etcd, etcd.first), { ...RESET, hints: { length: 0 } });
});

programTest('a member that the others left behind does not wait for a removal that cannot happen', async (t) => {
  const etcd = await loopbackEtcd(t);
  const b = await etcd.voter('b');
  const members = await etcd.use((port) => port.members());
  await resetAs(t, etcd, b);
  const removal = etcd.use((port) => port.remove(members.find(({ name }) => name === 'a')));
  await t.throwsAsync(removal, { code: 'etcd-quorum-at-risk', message: /only voter/ });
});

programTest('data that would bring quorum back is kept, but the last one that runs may go', async (t) => {
  const etcd = await loopbackEtcd(t);
  const b = await etcd.voter('b');
  await b.kill();
  // With its own etcd down, a node looks for its peers on the usual port.
  etcd.routes.set(2379, etcd.first.port);
  await eventually(async () => !(await etcd.use((port) => port.health())).leader, { what: 'the leader to step down' });
  const [plain, forced, withoutData, last] = await Promise.all([
    resetAs(t, etcd, b),
    resetAs(t, etcd, b, { givesUp: true }),
    resetAs(t, etcd, b, { hasData: false }),
    resetAs(t, etcd, etcd.first),
  ]);
  t.like(plain, REFUSED);
  for (const outcome of [forced, withoutData, last]) {
    t.like(outcome, RESET);
    t.regex(outcome.hints.join(), /tkadm restore/);
  }
});

programTest('a first member that is down finds the later ones in its data', async (t) => {
  const etcd = await loopbackEtcd(t);
  const b = await etcd.voter('b');
  const readDatabase = () => readFile(`${etcd.root}/a/member/snap/db`, 'latin1');
  await eventually(async () => (await readDatabase()).includes(b.peerUrl), { what: 'etcd to store the member' });
  await etcd.first.kill();
  etcd.routes.set(2379, b.port);
  // On loopback, its own address in this flag would lead to the other member.
  const flags = etcd.first.flags.filter((flag) => !flag.startsWith('--initial-cluster='));
  await eventually(async () => (await resetAs(t, etcd, b)).hints.length > 0, { what: 'the other to miss its leader' });
  t.like(await resetAs(t, etcd, { flags }), RESET);
  t.like(await resetAs(t, etcd, { flags }, { database: await readDatabase() }), REFUSED);
});

programTest('a single look at an etcd that is slow to fail still gives the cause', async (t) => {
  const etcd = await loopbackEtcd(t);
  await intercept(t, etcd, etcd.first, () => sleep(1_200, refusing('disk failure')));
  const look = etcd.use((port) => port.using({ timeout: 0 }).health());
  await t.throwsAsync(look, { code: 'etcd-refused', message: /disk failure/ });
});

programTest('after a failed removal, data is kept if the others need its vote', async (t) => {
  const etcd = await loopbackEtcd(t);
  const b = await etcd.voter('b');
  const failRemovals = (member: { port: number }) =>
    intercept(t, etcd, member, (method, passOn) => (method === 'MemberRemove' ? refusing('disk failure') : passOn()));
  for (const member of [etcd.first, b]) await failRemovals(member);
  t.like(await resetAs(t, etcd, b), REFUSED);
  t.like(await resetAs(t, etcd, b, { givesUp: true }), RESET);

  const c = await etcd.voter('c');
  await failRemovals(c);
  t.like(await resetAs(t, etcd, c), { ...RESET, hints: { length: 1 } });
});

programTest(
  'a voter that this host cannot reach still counts for quorum, which only EtcdQuorum gives up',
  async (t) => {
    const etcd = await loopbackEtcd(t);
    const { root, host, first, routes } = etcd;
    const [b, c] = [await etcd.voter('b'), await etcd.voter('c')];
    await c.kill();
    routes.delete(b.port);
    const health = await eventually(async () => checkEtcd({ root, host }).then((now) => now.hasQuorum && now));
    t.like(health, { members: [{ isHealthy: true }, { isHealthy: false }, { isHealthy: false }] });
    t.like(await resetAs(t, etcd, first), REFUSED);
    t.like(await resetAs(t, etcd, first, { givesUp: true }), RESET);
    t.deepEqual(await names(etcd), ['a', 'b', 'c']);
  },
);

programTest('with one of three members down, force and all keep the quorum', async (t) => {
  const etcd = await loopbackEtcd(t);
  const [b, c] = [await etcd.voter('b'), await etcd.voter('c')];
  await c.kill();
  const refused = await resetAs(t, etcd, b);
  t.like(refused, REFUSED);
  t.regex(refused.error.hint, /ignorePreflightErrors: \['EtcdQuorum'\]/);
  t.deepEqual(await names(etcd), ['a', 'b', 'c']);
});
