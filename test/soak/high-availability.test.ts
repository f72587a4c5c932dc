import { controlPlaneArguments, eventually, sharedLab, type TestHost } from '../hosts/index.js';
import { etcdctl, etcdHealth, memberNames, slowPhases, writeAndRead } from '../support/control-planes.js';
import { nodeFiles, tkadmJson, writeConfig } from '../support/hosts.js';

const MANIFEST = '/etc/kubernetes/manifests/etcd.yaml';

// Each test leaves cp1 as etcd's only member.
const clusterTest = sharedLab(async (lab) => {
  const { cp1, cp2 } = await lab.up({ cp1: 11, cp2: 12 });
  const etcd = { local: { extraArgs: [{ name: 'quota-backend-bytes', value: `${16 * 2 ** 20}` }] } };
  const config = await writeConfig(cp1, { ClusterConfiguration: { controlPlaneEndpoint: cp1.ipv4, etcd } });
  const join = controlPlaneArguments(await cp1.tkadm('init', '--config', config, '--upload-certs'));
  return { cp1, cp2, join };
});

async function killOn(host: TestHost, join: string[], line: string): Promise<void> {
  const running = host.spawn(['tkadm', ...join]);
  await running.waitForOutput(line);
  await running.kill('SIGKILL');
  await running.result;
}

async function expectJoined(t, { cp1, cp2, join }): Promise<string> {
  const { json, stderr, seconds } = await tkadmJson(cp2, ...join);
  t.is(json.error, undefined);
  t.log(`finished in ${seconds.toFixed(1)} s: ${slowPhases(json)}`);
  t.deepEqual(await memberNames(cp1), ['cp1', 'cp2']);
  return stderr;
}

async function leave(t, { cp1, cp2 }): Promise<void> {
  await cp2.tkadm('reset', '--force');
  t.deepEqual(await memberNames(cp1), ['cp1']);
  await eventually(() => cp1.kubectl('delete', 'node', 'cp2', '--ignore-not-found').then(() => true), {
    what: 'the API',
  });
}

clusterTest(
  'a join killed between adding its learner and promoting it finishes on the next run',
  async (t, fixture) => {
    const { cp1, cp2, join } = fixture;
    await killOn(cp2, join, `Created ${MANIFEST}`);
    const learner = await eventually(async () => (await etcdHealth(cp1)).members.find(({ name }) => name === 'cp2'), {
      what: 'the learner to start',
    });
    t.true(learner.isLearner);
    t.is(await writeAndRead(cp1, 'with a learner'), 'with a learner');
    await expectJoined(t, fixture);
    t.is((await etcdHealth(cp1)).members[1]?.id, learner.id);
    await leave(t, fixture);
  },
);

clusterTest('the data of a learner that was removed is moved aside', async (t, fixture) => {
  const { cp1, cp2, join } = fixture;
  await killOn(cp2, join, `Created ${MANIFEST}`);
  await eventually(() => cp2.exists('/var/lib/etcd/member/wal'), { what: "the learner's data" });
  await cp1.tkadm(
    'etcd',
    'member',
    'remove',
    (await etcdHealth(cp1)).members.find(({ isLearner }) => isLearner)?.id ?? '',
    '--yes',
  );
  t.regex(await expectJoined(t, fixture), /was moved to \/var\/lib\/etcd\/member\.removed-/);
  t.regex(await cp2.sh('ls /var/lib/etcd/member.removed-*/wal'), /\.wal/);
  await leave(t, fixture);
});

clusterTest('an etcd that cannot start is named, and frees its place; later kills lose nothing', async (t, fixture) => {
  const { cp1, cp2, join } = fixture;
  const patch = [{ op: 'add', path: '/spec/containers/0/command/-', value: '--snapshot-cuont=1' }];
  await cp2.writeFile('/root/patches/etcd+json.json', JSON.stringify(patch));
  const { json, seconds } = await tkadmJson(cp2, ...join, '--patches=/root/patches');
  t.regex(json.error?.message ?? '', /snapshot-cuont/);
  t.log(`named in ${seconds.toFixed(1)} s`);
  t.deepEqual(await memberNames(cp1), ['cp1']);

  await killOn(cp2, join, 'Created etcd learner');
  await killOn(cp2, [...join, '--patches=/root/patches'], 'Waiting for etcd:');
  await killOn(cp2, join, 'now a voter');
  await killOn(cp2, join, '[control-plane-join]');
  // By now it needs neither the token nor the key.
  await cp1.kubectl('delete', 'secret', 'kubeadm-certs', '-n=kube-system');
  await expectJoined(t, fixture);
  await leave(t, fixture);
  await cp1.tkadm('init', 'phase', 'upload-certs', '--upload-certs', '--certificate-key', join.at(-1) ?? '');
});

clusterTest('a join that fails before it reaches its earlier learner frees the place too', async (t, fixture) => {
  const { cp1, cp2, join } = fixture;
  await killOn(cp2, join, 'Created etcd learner');
  await cp2.writeFile('/etc/default/kubelet', 'KUBELET_EXTRA_ARGS=--no-such-flag\n');
  t.regex((await tkadmJson(cp2, ...join)).json.error?.message ?? '', /no-such-flag/);
  t.deepEqual(await memberNames(cp1), ['cp1']);
  await cp2.sh('rm /etc/default/kubelet');
  await leave(t, fixture);
});

clusterTest('an API server that cannot start is named, and the corrected join succeeds', async (t, fixture) => {
  const { cp2, join } = fixture;
  const patch = [{ op: 'add', path: '/spec/containers/0/command/-', value: '--audit-log-pth=-' }];
  await cp2.writeFile('/root/api-patches/kube-apiserver+json.json', JSON.stringify(patch));
  const { json, seconds } = await tkadmJson(cp2, ...join, '--patches=/root/api-patches');
  t.regex(json.error?.message ?? '', /audit-log-pth/);
  t.log(`named in ${seconds.toFixed(1)} s`);
  t.true(seconds < 20);
  await expectJoined(t, fixture);
  await leave(t, fixture);
});

clusterTest('a full etcd is named, stops a join, and is made writable by its remedy', async (t, { cp1, cp2, join }) => {
  const put = 'etcdctl --cacert=ca.crt --cert=peer.crt --key=peer.key --endpoints=https://localhost:2379 put /filler';
  await cp1.sh(`cd /etc/kubernetes/pki/etcd; while head -c 1000000 /dev/zero | ${put}; do :; done`);
  t.regex(await eventually(() => etcdctl(cp1, 'alarm', 'list'), { what: 'the alarm' }), /NOSPACE/);
  await t.throwsAsync(writeAndRead(cp1, 'full'), { message: /database space exceeded/ });

  const before = await nodeFiles(cp2);
  const { error } = (await tkadmJson(cp2, ...join)).json;
  t.is(error?.code, 'etcd-unhealthy');
  t.regex(error.problems[0].message, /NOSPACE/);
  t.is(await nodeFiles(cp2), before);

  const listed = await cp1.tkadm('etcd', 'alarm', 'list');
  t.regex(listed, /^NOSPACE +cp1 /m);
  t.log(await cp1.sh(/`(.*?)`/.exec(listed)?.[1] ?? ''));
  t.is(await writeAndRead(cp1, 'again'), 'again');
  t.is(await etcdctl(cp1, 'alarm', 'list'), '');
  t.regex(await cp1.tkadm('etcd', 'defrag'), /^cp1 +\d\.\dMi +\d\.\dMi$/m);
  t.log(await cp1.tkadm('etcd', 'member', 'list'));
});
