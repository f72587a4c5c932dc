// Rotations that are killed, aborted or miss a node. With one control plane, a kill also takes the API away.
import { eventually, reachServiceByName, sharedLab, WORKLOAD_IMAGE } from '../hosts/index.js';
import { killRotation, rotate, sharedKeysOn, storedAs } from '../support/rotation.js';
import { seeded } from '../support/seeded.js';
import { cluster, clusterJson, documentsFor, upWithWorkstation, writeClusterFile } from '../support/whole-cluster.js';

const random = seeded(Number(process.env.SEED ?? 1));
const within = (milliseconds: number) => Math.floor(random() * milliseconds);

/** A line of the output in each stage, and for how many milliseconds after it the stage is sure to last. */
const CA_STAGES = [
  ['Restarting etcd', 2_000],
  ['Changing the CA that signs', 800],
  ['Replacing client certificates', 6_000],
  ['Replacing server certificates', 3_000],
] as const;

const onTwo = sharedLab(async (lab) => {
  const fixture = await upWithWorkstation(lab, { cp1: 11, w1: 21 });
  const { desk, all, cp1 } = fixture;
  await writeClusterFile(desk, documentsFor(all));
  const made = await cluster(desk, 'apply --yes');
  if (made.code !== 0) throw new Error(made.stderr);
  await cp1.kubectl('create', 'secret', 'generic', 'mine', '--from-literal=word=swordfish');
  return fixture;
});

async function expectWorking(t, { desk, cp1 }) {
  const isHealthy = async () => (await cluster(desk, 'status')).code === 0;
  await eventually(isHealthy, { what: 'a healthy cluster' }).catch(() => {});
  const status = await cluster(desk, 'status');
  t.true(status.code === 0 && !status.stdout.includes('rotation'), status.stdout);
  t.like(await cluster(desk, 'apply'), { code: 0, stdout: 'Nothing to change.\n' });
  t.is(atob(await cp1.kubectl('get', 'secret/mine', '-o=jsonpath={.data.word}')), 'swordfish');
}

onTwo('a kill in each stage is finished by the next run', async (t, fixture) => {
  const { desk, cp1, w1 } = fixture;
  // As kube-vip does, it mounts admin.conf itself.
  const container = {
    name: 'vip',
    image: WORKLOAD_IMAGE,
    command: ['sh', '-c', 'trap exit TERM; cp /admin.conf /out/vip.conf; sleep 9999 & wait'],
    securityContext: { runAsUser: 0 },
  };
  const volumeMounts = [
    { name: 'admin', mountPath: '/admin.conf' },
    { name: 'out', mountPath: '/out' },
  ];
  const volumes = [
    { name: 'admin', hostPath: { path: '/etc/kubernetes/admin.conf' } },
    { name: 'out', hostPath: { path: '/tmp' } },
  ];
  const spec = { hostNetwork: true, containers: [{ ...container, volumeMounts }], volumes };
  await cp1.writeFile(
    '/etc/kubernetes/manifests/vip.yaml',
    JSON.stringify({ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'vip' }, spec }),
  );
  const old = await cp1.readFile('/etc/kubernetes/super-admin.conf');

  for (const [text, span] of CA_STAGES) await killRotation(t, desk, 'ca', text, within(span));
  t.like((await clusterJson(desk, 'rotate ca --finish --yes')).json, { error: { code: 'rotation-under-way' } });
  await rotate(t, desk, 'ca');
  await killRotation(t, desk, 'ca --finish', 'Restarting kube-apiserver', within(2_000));
  t.like((await clusterJson(desk, 'rotate ca --abort --yes')).json, { error: { code: 'rotation-under-way' } });
  await rotate(t, desk, 'ca --finish');
  await cp1.writeFile('/root/old.conf', old);
  t.regex((await cp1.exec(['kubectl', '--kubeconfig=/root/old.conf', 'get', 'nodes'])).stderr, /logged in|credentials/);
  await eventually(() => cp1.sh('cmp /tmp/vip.conf /etc/kubernetes/admin.conf && echo same'), {
    what: 'the pod to have the new admin.conf',
    timeout: 180_000,
  });
  await cp1.sh('rm /etc/kubernetes/manifests/vip.yaml');
  await expectWorking(t, fixture);
  t.like(await reachServiceByName(cp1, { from: w1 }), { answer: 'hello from cp1' });
});

for (const [text, span] of CA_STAGES) {
  onTwo(`a rotation that is killed at "${text}" can be aborted`, async (t, fixture) => {
    const { desk, all } = fixture;
    const before = await Promise.all(all.map(sharedKeysOn));
    await killRotation(t, desk, 'ca', text, within(span));
    t.regex((await rotate(t, desk, 'ca --abort')).stdout, /back on its old keys/);
    t.deepEqual(await Promise.all(all.map(sharedKeysOn)), before);
    await expectWorking(t, fixture);
  });
}

onTwo('a worker that is off blocks the finish, and is caught up when it returns', async (t, fixture) => {
  const { desk, cp1, w1 } = fixture;
  const blocked = { error: { code: 'rotation-under-way', problems: [{ subject: 'w1' }] } };
  await w1.powerOff();
  t.like((await clusterJson(desk, 'rotate ca --yes')).json, {
    error: { code: 'hosts-failed', problems: [{ subject: 'w1' }] },
  });
  t.like((await clusterJson(desk, 'rotate ca --finish --yes')).json, blocked);
  await w1.powerOn();
  await eventually(() => desk.sh('ssh ops@w1 hostname'), { what: 'sshd' });
  t.like((await clusterJson(desk, 'rotate ca --finish --yes')).json, blocked);
  t.like((await clusterJson(desk, 'rotate ca --yes')).json, { hosts: [{ actions: [] }, { actions: ['ready'] }] });
  await rotate(t, desk, 'ca --finish');
  await expectWorking(t, fixture);
  t.like(await reachServiceByName(cp1, { from: w1 }), { answer: 'hello from cp1' });
});

for (const [subject, texts] of [
  ['ca', []],
  ['service-account-key', ['Trusting both keys', 'Changing the key that signs', 'Refreshing tokens']],
  ['encryption-key', ['Applying the config', 'Changing the key that encrypts', 'Writing each object again']],
] as const) {
  onTwo(`${subject} goes back from its last stage, through kills on the way there and back`, async (t, fixture) => {
    const { desk, all, cp1 } = fixture;
    const before = await Promise.all(all.map(sharedKeysOn));
    for (const text of texts)
      await killRotation(t, desk, subject, text, text.startsWith('Writing') ? 0 : within(1_500));
    await rotate(t, desk, subject);
    await killRotation(t, desk, `${subject} --abort`, 'Restarting kube-apiserver', within(1_500));
    await rotate(t, desk, `${subject} --abort`);
    t.deepEqual(await Promise.all(all.map(sharedKeysOn)), before);
    t.deepEqual(await storedAs(cp1, '/registry/secrets/'), ['plain']);
    await expectWorking(t, fixture);
  });
}
