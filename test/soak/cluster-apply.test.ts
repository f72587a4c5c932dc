// A whole cluster from one file, through real sshd and sudo.
import { KUBERNETES_VERSION, reachServiceByName, sharedLab, startSsh } from '../hosts/index.js';
import { nodeFiles } from '../support/hosts.js';
import {
  actionsIn,
  cluster,
  clusterJson,
  documentsFor,
  entryOf,
  FILE,
  FIVE,
  nodeLines,
  trustTestPrograms,
  upWithWorkstation,
  writeClusterFile,
} from '../support/whole-cluster.js';

const POLICY = '/etc/audit/policy.yaml';
const ALL_READY = Object.keys(FIVE).map((name) => `${name} v${KUBERNETES_VERSION} True`);

const onFive = sharedLab(async (lab) => {
  const fixture = await upWithWorkstation(lab, FIVE);
  const documents = documentsFor(fixture.all, fixture.endpoint);
  documents.ClusterConfiguration.apiServer = {
    extraArgs: [{ name: 'audit-policy-file', value: POLICY }],
    extraVolumes: [{ name: 'policy', hostPath: '/etc/audit', mountPath: '/etc/audit', pathType: 'Directory' }],
  };
  documents.Inventory.hosts[3] = entryOf(fixture.w1, { labels: { disk: 'ssd', 'node-role.kubernetes.io/worker': '' } });
  await fixture.cp1.writeFile(POLICY, 'apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: None}]\n');
  await writeClusterFile(fixture.desk, documents);
  return { ...fixture, documents };
});

const filesOn = (hosts) => Promise.all(hosts.map(nodeFiles));
const etcdMembers = async (host) =>
  JSON.parse(await host.tkadm('etcd', 'member', 'list', '-o=json'))
    .members.map(({ name }) => name)
    .sort();

onFive('a cluster that does not exist yet is previewed, and a "no" changes nothing', async (t, { desk, all }) => {
  const before = await filesOn(all);
  const { json } = await clusterJson(desk, 'apply --dry-run');
  t.deepEqual(actionsIn(json), {
    cp1: 'prepare init',
    cp2: 'prepare join',
    cp3: 'prepare join',
    w1: 'prepare join label',
    w2: 'prepare join',
  });
  t.regex(
    json.hosts[1].changes.find(({ target }) => target.endsWith('kube-apiserver.yaml')).diff,
    /advertise-address=10.213.0.12/,
  );
  t.true(json.changes.some(({ target }) => target === 'DaemonSet kube-system/network'));
  t.notRegex(JSON.stringify(json), /PRIVATE KEY|LS0tLS1CRUdJTiBSU0E/);
  const refused = await cluster(desk, 'apply', { input: 'n\n' });
  t.log(refused.stdout, refused.stderr);
  t.regex(refused.stdout, /^cp1, cp2, cp3, w1, w2: prepare$/m);
  t.regex(refused.stderr, /not confirmed.*\n.*--yes/);
  t.deepEqual(await filesOn(all), before);
});

onFive('no cluster is created while a control plane is out of reach', async (t, { desk, cp1, cp3 }) => {
  await cp3.powerOff();
  const { json, code } = await clusterJson(desk, 'apply --yes');
  await cp3.powerOn();
  t.like({ code, ...json }, { code: 3, error: { code: 'invalid-inventory', problems: [{ subject: 'cp3' }] } });
  t.false(await cp1.exists('/etc/kubernetes/pki'));
});

onFive(
  'one command makes five Ready nodes that carry traffic, and keeps a second run out',
  async (t, { desk, cp1, cp3, w1, w2 }) => {
    const running = desk.spawn(['tkadm', 'cluster', 'apply', '--yes', `--config=${FILE}`]);
    await running.waitForOutput('Creating the cluster');
    t.like((await clusterJson(desk, 'apply --yes')).json, { error: { code: 'already-running' } });
    const { code, stdout, stderr, seconds } = await running.result;
    t.log(stdout, stderr, `${seconds} s`);
    t.is(code, 0, stderr);
    t.deepEqual(await nodeLines(cp1), ALL_READY);
    t.deepEqual(await etcdMembers(cp3), ['cp1', 'cp2', 'cp3']);
    t.is(await cp3.readFile(POLICY), await cp1.readFile(POLICY));
    t.is(await cp1.kubectl('get', 'nodes', '-l=disk=ssd,node-role.kubernetes.io/worker', '-o=name'), 'node/w1\n');
    t.notRegex(await cp1.kubectl('get', 'secrets', '-nkube-system', '-o=name'), /kubeadm-certs|token.*\n.*token/);
    t.like(await reachServiceByName(cp1, { from: w1, to: w2 }), { answer: 'hello from w2' });
  },
);

onFive(
  'a second run changes nothing, and status and kubeconfig work from the workstation',
  async (t, { desk, all }) => {
    const before = await filesOn(all);
    for (let round = 0; round < 3; round++) {
      const again = await cluster(desk, 'apply');
      t.log(`A second run took ${again.seconds} s`);
      t.like(again, { code: 0, stdout: 'Nothing to change.\n', stderr: '' });
    }
    t.deepEqual(await filesOn(all), before);
    const status = await cluster(desk, 'status');
    t.log(status.stdout);
    t.like(status, { code: 0 });
    await desk.writeFile('/root/admin.conf', (await cluster(desk, 'kubeconfig')).stdout);
    t.regex(await desk.run(['kubectl', '--kubeconfig=/root/admin.conf', 'get', 'nodes']), /w2/);
  },
);

onFive(
  'a change is previewed once for the hosts that share it, and restarts only what it touches',
  async (t, { desk, documents, cp1, cp3, w1, w2 }) => {
    documents.ClusterConfiguration.scheduler = { extraArgs: [{ name: 'v', value: '2' }] };
    documents.KubeletConfiguration = { maxPods: 77 };
    documents.Inventory.hosts[3] = entryOf(w1);
    documents.Inventory.hosts[4] = entryOf(w2, {
      patches: 'patches',
      taints: [{ key: 'gpu', effect: 'PreferNoSchedule' }],
    });
    await desk.writeFile('/root/infra/patches/kubeletconfiguration.yaml', 'podPidsLimit: 999\n');
    await writeClusterFile(desk, documents);
    const { code, stdout, stderr } = await cluster(desk, 'apply', { input: 'y\n' });
    t.log(stdout, stderr);
    t.is(code, 0, stderr);
    t.is(stdout.match(/\+ +- --v=2/g).length, 1);
    t.regex(stdout, /^cp1, cp2, cp3 +control-plane +change +kubelet, kube-scheduler$/m);
    t.regex(await cp3.readFile('/etc/kubernetes/manifests/kube-scheduler.yaml'), /--v=2/);
    t.regex(await w2.readFile('/var/lib/kubelet/config.yaml'), /maxPods: 77.*podPidsLimit: 999/s);
    t.notRegex(await w1.readFile('/var/lib/kubelet/config.yaml'), /podPidsLimit/);
    t.like(await cluster(desk, 'apply'), { stdout: 'Nothing to change.\n' });

    const labelled = () => cp1.kubectl('get', 'nodes', '-l=disk', '-o=name');
    t.is(await labelled(), 'node/w1\n');
    t.like(actionsIn((await clusterJson(desk, 'apply --yes --prune')).json), { cp1: '', w1: 'label', w2: '' });
    t.is(await labelled(), '');
  },
);

onFive(
  'mistakes in the file are all named before anything changes, and a missing host is only reported',
  async (t, { desk, documents, cp1, cp2, cp3, w1 }) => {
    const hosts = [
      entryOf(cp1),
      entryOf(cp2, { role: 'worker' }),
      entryOf(cp3, { name: 'other' }),
      entryOf(w1),
      entryOf(w1, { name: 'w3', ssh: 'ops@w1' }),
    ];
    await writeClusterFile(desk, { ClusterConfiguration: { kubernetesVersion: 'v1.36.0' }, Inventory: { hosts } });
    const { error } = (await clusterJson(desk, 'apply --yes')).json;
    t.deepEqual(
      error.problems
        .map(({ subject }) => subject)
        .filter((subject) => subject !== 'cp3')
        .slice(0, 5),
      ['w1, w3', 'cp2', 'other', 'w3', 'other'],
    );
    t.true(error.problems.some(({ message }) => /skip a minor/.test(message)));

    await writeClusterFile(desk, {
      ...documents,
      Inventory: { ...documents.Inventory, hosts: documents.Inventory.hosts.slice(0, 4) },
    });
    t.like((await clusterJson(desk, 'apply --yes --prune')).json, { unlisted: ['w2'] });
    t.deepEqual(await nodeLines(cp1), ALL_READY);
    await writeClusterFile(desk, documents);
  },
);

onFive('the first control plane is destroyed, removed and replaced', async (t, fixture, lab) => {
  const { desk, cp2, w1 } = fixture;
  await fixture.cp1.destroy();
  t.regex((await cluster(desk, 'apply --yes')).stderr, /cp1: .*\n.*tkadm cluster remove cp1/);
  const removal = await cluster(desk, 'remove cp1 --yes');
  t.log(removal.stdout, removal.stderr, `${removal.seconds} s`);
  t.is(removal.code, 0, removal.stderr);
  t.deepEqual(await etcdMembers(cp2), ['cp2', 'cp3']);

  const { cp1 } = await lab.up({ cp1: 11 });
  await startSsh([cp1], { clients: [desk] });
  await trustTestPrograms(cp1);
  fixture.all[0] = cp1;
  t.like(actionsIn((await clusterJson(desk, 'apply --yes')).json), { cp1: 'prepare join', cp2: '', w1: '' });
  t.deepEqual(await nodeLines(cp1), ALL_READY);
  t.deepEqual(await etcdMembers(cp1), ['cp1', 'cp2', 'cp3']);
  t.like(await reachServiceByName(cp1, { from: w1 }), { answer: 'hello from cp1' });
});

onFive('a live control plane and a live worker are drained, reset and deleted', async (t, { desk, cp2, cp3, w2 }) => {
  for (const host of [cp3, w2]) {
    const { json } = await clusterJson(desk, `remove ${host.name} --yes`);
    t.regex(actionsIn(json)[host.name] ?? JSON.stringify(json), /^drain (remove reset|reset remove)$/);
    t.false(await host.exists('/etc/kubernetes/kubelet.conf'));
  }
  t.deepEqual(
    (await nodeLines(cp2)).map((line) => line.split(' ')[0]),
    ['cp1', 'cp2', 'w1'],
  );
  t.deepEqual(await etcdMembers(cp2), ['cp1', 'cp2']);
  t.like(await cluster(desk, 'remove w2 --yes'), { code: 0, stdout: 'Nothing to change.\n' });
  t.regex((await cluster(desk, 'remove w22 --yes')).stderr, /Neither the cluster nor the file has a node w22/);
});

onFive('reset asks, and then leaves no key and no data on any host', async (t, { desk, all }) => {
  t.like(await cluster(desk, 'reset', { input: 'n\n' }), { code: 1 });
  t.true(await all[0].exists('/etc/kubernetes/pki/ca.key'));
  const { code, stderr, seconds } = await cluster(desk, 'reset --yes');
  t.log(stderr, `${seconds} s`);
  t.is(code, 0, stderr);
  for (const host of all)
    t.is(await host.sh('find /etc/kubernetes /var/lib/etcd -type f 2>/dev/null || true'), '', host.name);
});
