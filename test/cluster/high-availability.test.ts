import { controlPlaneArguments, eventually, joinArguments, sharedLab, startLoadBalancer } from '../hosts/index.js';
import { etcdHealth, memberNames, slowPhases, VERSION_FLAG, writeAndRead } from '../support/control-planes.js';
import { nodeFiles, nodeNames, tkadmJson, withFlag, writeConfig } from '../support/hosts.js';
import { killAt } from '../support/kills.js';

// Each test starts from where the one before left the cluster.
const clusterTest = sharedLab(async (lab) => {
  const hosts = await lab.up({ cp1: 11, cp2: 12, cp3: 13, w1: 21 });
  const { cp1, cp2, cp3, w1 } = hosts;
  const printed = await cp1.tkadm('init', VERSION_FLAG, `--control-plane-endpoint=${w1.ipv4}:8443`, '--upload-certs');
  const endpoint = await startLoadBalancer(w1, [cp1, cp2, cp3], { port: 8443 });
  return { ...hosts, endpoint, printed, join: controlPlaneArguments(printed) };
});

clusterTest('init succeeds before the load balancer is up, and publishes its address', async (t, { cp1, endpoint }) => {
  const info = await cp1.kubectl(
    'get',
    'configmap',
    'cluster-info',
    '-n=kube-public',
    '-o=jsonpath={.data.kubeconfig}',
  );
  t.true(info.includes(`server: https://${endpoint}`), info);
});

clusterTest('a wrong, expired or missing certificate key stops a join before it writes', async (t, fixture) => {
  const { cp1, cp2, join } = fixture;
  const before = await nodeFiles(cp2);
  const refusal = async (args: string[]) => (await tkadmJson(cp2, ...args)).json.error;
  t.like(await refusal(withFlag(join, '--certificate-key', 'ab'.repeat(32))), { code: 'wrong-certificate-key' });
  t.like(await refusal(join.slice(0, -2)), { code: 'missing-certificate' });

  const secret = ['secret', 'kubeadm-certs', '-n=kube-system'];
  const timer = await cp1.kubectl('get', ...secret, '-o=jsonpath={.metadata.ownerReferences[0].name}');
  await cp1.kubectl('delete', 'secret', timer, '-n=kube-system');
  await eventually(async () => (await cp1.kubectl('get', ...secret, '--ignore-not-found')) === '', {
    what: 'the certificates to go with their token',
  });
  const expired = await refusal(join);
  t.is(expired.code, 'certificates-not-uploaded');
  t.is(await nodeFiles(cp2), before);

  const [, ...remedy] = /`(.*?)`/.exec(expired.hint)?.[1]?.split(' ') ?? [];
  const key = (await cp1.tkadm(...remedy)).trim().split('\n').at(-1) ?? '';
  t.regex(key, /^[0-9a-f]{64}$/);
  fixture.join = withFlag(join, '--certificate-key', key);
});

clusterTest('a dry run of a join shows the learner, and adds none', async (t, { cp1, cp2, join }) => {
  const before = await nodeFiles(cp2);
  const { json } = await tkadmJson(cp2, ...join, '--dry-run');
  const learner = { action: 'create', target: `etcd learner at https://${cp2.ipv4}:2380` };
  t.like(json.changes?.find(({ port }: { port: string }) => port === 'etcd') ?? json, learner);
  t.deepEqual([await nodeFiles(cp2), await memberNames(cp1)], [before, ['cp1']]);
});

clusterTest(
  'two control planes and a worker join at once, one after a kill',
  async (t, { cp1, cp2, cp3, w1, printed, join }) => {
    const resumed = killAt(cp3, join, { after: 'kubelet-start', milliseconds: 20 }).then(() => tkadmJson(cp3, ...join));
    const joins = [tkadmJson(cp2, ...join), resumed, tkadmJson(w1, ...joinArguments(printed))];
    for (const { code, stdout, seconds, json } of await Promise.all(joins)) {
      t.is(code, 0, stdout);
      t.log(`${json.nodeName} joined in ${seconds.toFixed(1)} s: ${slowPhases(json)}`);
    }
    t.deepEqual(await memberNames(cp1), ['cp1', 'cp2', 'cp3']);
    t.deepEqual(await nodeNames(cp3), ['cp1', 'cp2', 'cp3', 'w1']);
    const marked = await cp1.kubectl('get', 'nodes', '-l=node-role.kubernetes.io/control-plane', '-o=name');
    t.is(marked, 'node/cp1\nnode/cp2\nnode/cp3\n');
    t.regex(await cp2.readFile('/etc/kubernetes/kubelet.conf'), new RegExp(`server: https://${cp2.ipv4}:6443`));
  },
);

clusterTest('a second join changes nothing, although etcd has grown since the first', async (t, { cp2, cp3, join }) => {
  for (const host of [cp2, cp3]) {
    const before = await nodeFiles(host);
    const { json, stderr } = await tkadmJson(host, ...join);
    t.deepEqual(json.changes ?? json, []);
    t.notRegex(stderr, /is missing|is not as this config/);
    t.like((await tkadmJson(host, 'join')).json, { role: 'control-plane', changes: [] });
    // With no discovery, a single phase finds the cluster by admin.conf.
    const flags = host === cp2 ? join.slice(1) : ['--control-plane'];
    t.deepEqual((await tkadmJson(host, 'join', 'phase', 'etcd-join', ...flags)).json.changes, []);
    t.is(await nodeFiles(host), before);
  }
});

clusterTest('with the first control plane switched off, the API still takes writes', async (t, { cp1, cp2 }) => {
  await cp1.powerOff();
  t.is(await eventually(() => writeAndRead(cp2, 'without cp1'), { what: 'a write', timeout: 40_000 }), 'without cp1');
});

clusterTest('while a member is down, no other may leave', async (t, { cp2, cp3 }) => {
  const health = await etcdHealth(cp2);
  t.deepEqual([health.hasQuorum, ...health.members.map(({ isHealthy }) => isHealthy)], [true, false, true, true]);
  const [removal, reset] = await Promise.all([
    tkadmJson(cp2, 'etcd', 'member', 'remove', 'cp3', '--yes'),
    cp3.exec(['tkadm', 'reset'], { input: 'y\n' }),
  ]);
  t.is(removal.json.error?.code, 'etcd-quorum-at-risk');
  t.regex(reset.stderr, /Without cp3, etcd would have no quorum/);
  t.deepEqual(await memberNames(cp3), ['cp1', 'cp2', 'cp3']);
});

clusterTest(
  'a destroyed control plane is removed, and replaced under its name and address',
  async (t, fixture, lab) => {
    const { cp2, join } = fixture;
    await fixture.cp1.destroy();
    const { cp1 } = await lab.up({ cp1: 11 });
    const before = await nodeFiles(cp1);
    const { error } = (await tkadmJson(cp1, ...join)).json;
    t.is(error?.code, 'etcd-member-exists');
    t.regex(error.hint, /tkadm etcd member remove cp1/);
    // A member that is down may come back, so another node waits for it as long as `etcdAPICall` says.
    const flag = (name: string) => join[join.indexOf(name) + 1];
    const bootstrapToken = {
      apiServerEndpoint: join[1],
      token: flag('--token'),
      caCertHashes: [flag('--discovery-token-ca-cert-hash')],
    };
    const JoinConfiguration = {
      discovery: { bootstrapToken },
      nodeRegistration: { name: 'cp4' },
      controlPlane: { certificateKey: flag('--certificate-key'), localAPIEndpoint: { advertiseAddress: cp1.ipv6 } },
      timeouts: { etcdAPICall: '3s' },
    };
    const other = (await tkadmJson(cp1, 'join', '--config', await writeConfig(cp1, { JoinConfiguration }))).json.error;
    t.is(other?.code, 'etcd-unhealthy');
    t.regex(other.problems[0].hint, /tkadm etcd member remove cp1/);
    t.is(await nodeFiles(cp1), before);

    t.regex((await cp2.exec(['tkadm', 'etcd', 'member', 'remove', 'cp1'], { input: 'n\n' })).stderr, /not confirmed/);
    await cp2.tkadm('etcd', 'member', 'remove', 'cp1', '--yes');
    t.deepEqual(await memberNames(cp2), ['cp2', 'cp3']);
    await cp1.tkadm(...join);
    t.deepEqual(await memberNames(cp1), ['cp1', 'cp2', 'cp3']);
    t.is(
      await cp1.kubectl(`--server=https://${cp1.ipv4}:6443`, 'get', 'cm', 'probe', '-o=jsonpath={.data.value}'),
      'without cp1',
    );
  },
);

clusterTest('reset takes a node out of etcd', async (t, { cp2, cp3 }) => {
  await cp3.tkadm('reset', 'phase', 'remove-etcd-member');
  t.notRegex(await cp3.sh('ls -A /etc/kubernetes/manifests'), /etcd/);
  await cp3.tkadm('reset', '--force');
  t.deepEqual(await memberNames(cp2), ['cp1', 'cp2']);
  t.true((await etcdHealth(cp2)).hasQuorum);
});
