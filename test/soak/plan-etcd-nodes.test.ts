import { eventually, sharedLab, startLoadBalancer, type TestHost } from '../hosts/index.js';
import { memberNames, writeAndRead } from '../support/control-planes.js';
import { nodeFiles, nodeNames, tkadmJson } from '../support/hosts.js';
import { clusterId, generatePlan, nodesWithRole } from '../support/plans.js';

const DEFERRED = '/etc/kubernetes/tkadm/deferred-join.yaml';
const address = (last: number) => `10.213.0.${last}`;

// Each test starts from where the one before left the cluster.
const planTest = sharedLab(async (lab) => ({
  ...(await lab.up({ e1: 31, e2: 32 })),
  plan: undefined as unknown as Awaited<ReturnType<typeof generatePlan>>,
  later: {} as Record<'cp1' | 'cp2' | 'w1', TestHost>,
}));

async function statusOf(host: TestHost) {
  const { role, checks } = (await tkadmJson(host, 'status')).json;
  const unwell = checks.filter(({ state }: { state: string }) => state !== 'ok');
  return { role, unwell: unwell.map(({ name }: { name: string }) => name), text: JSON.stringify(unwell) };
}

async function renewed(host: TestHost): Promise<string[]> {
  const [list = ''] = (await host.tkadm('certs', 'renew', 'all')).split('\n\nDone renewing');
  const lines = list.split('\n');
  return lines.map((line) => line.replace(/ renewed, .*/, ''));
}

planTest('two etcd nodes finish with no API server anywhere', async (t, fixture) => {
  const { e1, e2 } = fixture;
  fixture.plan = await generatePlan(t, `${address(21)}:8443`, {
    etcd: { e1: e1.ipv4, e2: e2.ipv4 },
    'control-plane': { cp1: address(11), cp2: address(12) },
    worker: { w1: address(21) },
  });
  const [second, first] = await fixture.plan.start(t, e2, e1);
  t.deepEqual(
    [first.planned, second.planned],
    [true, false].map((isFirst) => ({ role: 'etcd', isFirst })),
  );
  t.deepEqual(await memberNames(e2), ['e1', 'e2']);
  for (const host of [e1, e2]) {
    t.is(await host.sh('ls /etc/kubernetes/manifests'), 'etcd.yaml\n');
    t.is(await host.sh('ls /etc/kubernetes/pki'), 'ca.crt\netcd\n');
  }
});

planTest('before the API, init changes nothing again, and status and certs know the role', async (t, fixture) => {
  const { e1, e2, plan } = fixture;
  const before = await nodeFiles(e2);
  for (const { changes, stderr } of await plan.start(t, e1, e2)) {
    t.deepEqual(changes, []);
    t.notRegex(stderr, /is missing|is not as this config/);
  }
  t.is(await nodeFiles(e2), before);
  const status = await statusOf(e1);
  t.like(status, { role: 'etcd' });
  t.deepEqual(
    status.unwell.filter((name: string) => name !== 'runtime'),
    ['registration'],
    status.text,
  );
  t.deepEqual(await renewed(e1), ['etcd-healthcheck-client', 'etcd-peer', 'etcd-server']);
});

planTest(
  'after a reboot of one, two control planes and a worker follow, and all five register',
  async (t, fixture, lab) => {
    const { e1, e2, plan } = fixture;
    await e2.powerOff();
    await e2.powerOn();
    fixture.later = await lab.up({ cp1: 11, cp2: 12, w1: 21 });
    const { cp1, cp2, w1 } = fixture.later;
    await startLoadBalancer(w1, [cp1, cp2], { port: 8443 });
    await plan.start(t, w1, cp2, cp1);

    const isDone = async () => !(await e1.exists(DEFERRED)) && !(await e2.exists(DEFERRED));
    await eventually(isDone, { what: 'the etcd nodes to register', timeout: 40_000 }).catch(async (error) => {
      t.log(await e1.sh('journalctl -u tkadm-register -n 30'), await e2.sh('journalctl -u tkadm-register -n 30'));
      throw error;
    });
    t.deepEqual(await nodeNames(cp2), ['cp1', 'cp2', 'e1', 'e2', 'w1']);
    t.deepEqual([await nodesWithRole(cp1, 'etcd'), await nodesWithRole(cp1, 'control-plane')], ['e1 e2', 'cp1 cp2']);
    t.regex(
      await cp1.kubectl('get', 'node', 'e2', '-o=jsonpath={.spec.taints[*].key}'),
      /node-role.kubernetes.io\/etcd/,
    );
    t.false(await e2.exists('/etc/kubernetes/bootstrap-kubelet.conf'));
    t.false(await cp2.exists('/etc/kubernetes/manifests/etcd.yaml'));
    t.deepEqual(await memberNames(e1), ['e1', 'e2']);
  },
);

planTest(
  'once registered, each role has its status, and a control plane renews its etcd certificate',
  async (t, fixture) => {
    const { e2, later, plan } = fixture;
    for (const host of [e2, later.cp2]) {
      const { unwell, text } = await statusOf(host);
      // There is no pod network.
      t.deepEqual(
        unwell.filter((name: string) => name !== 'runtime'),
        ['node'],
        text,
      );
    }
    t.true((await renewed(later.cp2)).includes('apiserver-etcd-client'));
    for (const { changes } of await plan.start(t, e2, later.cp1, later.cp2)) t.deepEqual(changes, []);
  },
);

planTest('with both control planes lost, the first is rebuilt on what etcd holds', async (t, fixture, lab) => {
  const { later, plan } = fixture;
  const id = await clusterId(later.cp1);
  await writeAndRead(later.cp1, 'kept');
  await later.cp1.destroy();
  await later.cp2.destroy();
  const { cp1 } = await lab.up({ cp1: 11 });
  const [{ changes }] = await plan.start(t, cp1);
  const stored = changes.filter(
    ({ port, target }: Record<string, string>) => port === 'cluster' && !/Node/.test(`${target}`),
  );
  t.deepEqual(stored, []);
  t.is(await eventually(() => clusterId(cp1), { what: 'the load balancer', timeout: 10_000 }), id);
  t.is(await cp1.kubectl('get', 'cm', 'probe', '-o=jsonpath={.data.value}'), 'kept');
});

planTest('reset takes an etcd node out of etcd, and its file brings it back', async (t, { e1, e2, plan }) => {
  await e1.tkadm('reset', '--force');
  t.deepEqual(await memberNames(e2), ['e2']);
  t.is(await e1.sh('find /etc/systemd/system /etc/kubernetes -name "tkadm-*" -o -name "*.yaml"'), '');
  t.like((await plan.start(t, e1))[0], { planned: { isFirst: false } });
  t.deepEqual(await memberNames(e2), ['e1', 'e2']);
  await eventually(async () => !(await e1.exists(DEFERRED)), { what: 'e1 to register again', timeout: 40_000 });
});
