import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { withSession } from '../../../lib/engine/session.js';
import { checkEtcd, removeEtcdMember } from '../../../lib/index.js';
import { programTest } from '../../hosts/index.js';
import { scratchFolder } from '../../support/scratch.js';
import { scriptedApi } from '../../support/scripted-api.js';
import { freeUrl, intercept, loopbackEtcd } from './support.js';

programTest('two join at once; a dead member is removed, but never one that quorum needs', async (t) => {
  const { root, use, voter } = await loopbackEtcd(t);
  await t.throwsAsync(removeEtcdMember({ root, member: 'a' }), { code: 'etcd-quorum-at-risk' });
  const [b, c] = await Promise.all([voter('b'), voter('c')]);
  const states = async () => (await checkEtcd({ root })).members.map((one) => [one.name, one.isHealthy, one.isLearner]);
  t.deepEqual(
    await states(),
    ['a', 'b', 'c'].map((name) => [name, true, false]),
  );

  await c.kill();
  await t.throwsAsync(removeEtcdMember({ root, member: 'b' }), { code: 'etcd-quorum-at-risk' });
  await t.throwsAsync(removeEtcdMember({ root, member: 'd' }), { code: 'unknown-etcd-member' });
  await removeEtcdMember({ root, member: 'c', dryRun: true });
  t.deepEqual((await states()).at(-1), ['c', false, false]);
  t.like(await removeEtcdMember({ root, member: c.member.id }), { name: 'c' });

  await b.kill();
  t.like(await use((etcd) => etcd.health(({ leader }) => !leader)), { hasQuorum: false, leader: undefined });
  await t.throwsAsync(removeEtcdMember({ root, member: 'b' }), { code: 'etcd-unhealthy' });
});

programTest('changes whose replies are lost are made once, and the leader can remove itself', async (t) => {
  const running = await loopbackEtcd(t);
  const b = await running.learner('b');
  const { member } = b;
  const lost: string[] = [];
  for (const target of [running.first, b]) {
    await intercept(t, running, target, async (method, passOn) => {
      const answer = await passOn();
      if (!/Add|Promote|Remove/.test(method) || answer.status !== 0) return answer;
      lost.push(method);
      throw new Error('the reply is lost');
    });
  }
  await running.use(async (etcd) => {
    await etcd.promote(member);
    const [unstarted] = await etcd.addLearner(await freeUrl());
    await etcd.remove(unstarted ?? member);
    t.deepEqual(lost, ['MemberPromote', 'MemberAdd', 'MemberRemove']);

    const [leader] = (await etcd.health()).members;
    t.like(leader, { name: 'a', isLeader: true });
    await etcd.remove(leader ?? member);
    t.like(await etcd.health(), { leader: 'b', members: { length: 1 } });
  });
});

programTest('a learner that died is not promoted, and nobody else takes its place', async (t) => {
  const { use, learner } = await loopbackEtcd(t);
  const { member, kill } = await learner('b');
  await use((etcd) => etcd.health(({ members }) => members.every(({ isHealthy }) => isHealthy)));
  await kill();
  await use(async (patient) => {
    const etcd = patient.using({ timeout: 500 });
    await t.throwsAsync(etcd.promote(member), { message: /ECONNREFUSED/ });
    const error = await t.throwsAsync(etcd.addLearner(await freeUrl()), { code: 'etcd-learner-in-the-way' });
    t.like(error, {
      hint: `Finish that join by running it again. If it was given up, run \`tkadm etcd member remove ${member.id}\` on a control plane.`,
    });
    t.deepEqual(
      (await etcd.members()).map(({ isLearner }) => isLearner),
      [false, true],
    );
    await etcd.remove(member);
    await t.throwsAsync(etcd.promote(member), { code: 'etcd-member-removed' });
  });
});

programTest('an API that will not say where etcd is gets the blame, and not etcd', async (t) => {
  const root = await scratchFolder(t);
  await mkdir(`${root}/etc/kubernetes/manifests`, { recursive: true });
  await writeFile(
    `${root}/etc/kubernetes/manifests/etcd.yaml`,
    JSON.stringify({
      spec: { containers: [{ command: ['etcd', '--trusted-ca-file=/etc/kubernetes/pki/etcd/ca.crt'] }] },
    }),
  );
  const ask = (kubeconfig) =>
    withSession({ root }, ({ etcd, cluster }) =>
      etcd.using({ cluster: cluster.using({ kubeconfig }), tls: {}, timeout: 1_000 }).members(),
    );
  const refusing = await scriptedApi(t, [{ status: 403, body: { kind: 'Status', message: 'pods is forbidden' } }]);
  await t.throwsAsync(ask(refusing.kubeconfig), { code: 'etcd-unreachable', message: /403.*pods is forbidden/ });
  const empty = await scriptedApi(t, [{ body: { items: [] } }]);
  await t.throwsAsync(ask(empty.kubeconfig), { message: /lists no pod of etcd/ });
  empty.close();
  await t.throwsAsync(ask(empty.kubeconfig), { message: /ECONNREFUSED|refused/ });
});

programTest('an etcd that is down, or has another CA, is told apart', async (t) => {
  const [ours, theirs] = [await loopbackEtcd(t), await loopbackEtcd(t)];
  await ours.first.kill();
  await t.throwsAsync(checkEtcd({ root: ours.root, host: ours.host }), { code: 'etcd-unreachable' });
  ours.routes.set(theirs.first.port, theirs.first.port);
  const asking = ours.use((etcd) => etcd.using({ endpoints: [theirs.first.clientUrl] }).members());
  await t.throwsAsync(asking, { code: 'etcd-untrusted' });
  // This time it is etcd that does not accept the client, which it says only after the handshake.
  const pem = (root: string, name: string) => readFile(`${root}/etc/kubernetes/pki/etcd/${name}`, 'utf8');
  const tls = {
    ca: await pem(theirs.root, 'ca.crt'),
    cert: await pem(ours.root, 'peer.crt'),
    key: await pem(ours.root, 'peer.key'),
  };
  await t.throwsAsync(
    theirs.use((etcd) => etcd.using({ tls }).members()),
    { code: 'etcd-untrusted' },
  );
  await t.throwsAsync(checkEtcd({ root: `${ours.root}/empty` }), { code: 'no-etcd' });
});
