import {
  addUpgradeImages,
  controlPlaneArguments,
  eventually,
  hostTest,
  installPodNetwork,
  joinArguments,
  KUBERNETES_VERSION,
  PREVIOUS_KUBERNETES_VERSION,
  startLoadBalancer,
} from '../hosts/index.js';
import { memberNames, VERSION_FLAG } from '../support/control-planes.js';
import { nodeNames, tkadmJson, writeConfig } from '../support/hosts.js';
import { expectHeartbeat, KUBELET_DROP_INS, startWitness, statusProblems } from '../support/repairs.js';
import { serverVersion, storedConfig, TARGET } from '../support/rollouts.js';

const CONFIG = '/var/lib/kubelet/config.yaml';

hostTest(
  'both tools bring back a deleted Node and its lost config, and tkadm does so on a node of kubeadm',
  async (t, lab) => {
    const { cp1, ours, theirs } = await lab.up({ cp1: 11, ours: 21, theirs: 22 });
    const join = joinArguments(await cp1.tkadm('init', VERSION_FLAG));
    await Promise.all([ours.tkadm(...join), theirs.kubeadm(...join)]);

    for (const [host, tool] of [
      [ours, 'tkadm'],
      [theirs, 'kubeadm'],
      [theirs, 'tkadm'],
    ] as const) {
      for (const damage of ['true', `rm ${CONFIG}`]) {
        await cp1.kubectl('wait', '--for=create', `node/${host.name}`);
        await cp1.kubectl('delete', 'node', host.name);
        await host.sh(damage);
        const { code, stderr, seconds } = await host.exec([tool, ...join, '--ignore-preflight-errors=all']);
        t.log(`${tool} on ${host.name}, after "${damage}": ${seconds} s`);
        t.is(code, 0, stderr);
        await cp1.kubectl('wait', '--for=create', `node/${host.name}`);
        t.true(await host.exists(CONFIG));
      }
    }
    t.is(await theirs.run(['ls', KUBELET_DROP_INS]), '10-kubeadm.conf\n');

    const nodeRegistration = { kubeletExtraArgs: [{ name: 'node-ip', value: theirs.ipv4 }] };
    const other = await writeConfig(theirs, { JoinConfiguration: { nodeRegistration } });
    t.like((await tkadmJson(theirs, ...join, '--config', other)).json.error, {
      code: 'already-set-up',
      problems: [{ subject: 'nodeRegistration.kubeletExtraArgs' }],
    });

    await ours.sh('find /var/lib/kubelet/pki -name "kubelet-client-2*" -exec truncate -s 0 {} +');
    await ours.tkadm(...join);
    await expectHeartbeat(cp1, ours);
  },
);

hostTest('a worker whose certificate has expired gets a new one from a token, and keeps its pods', async (t, lab) => {
  const { cp1, ours, theirs } = await lab.up({ cp1: 11, ours: 21, theirs: 22 });
  const controllerManager = { extraArgs: [{ name: 'cluster-signing-duration', value: '40s' }] };
  const config = await writeConfig(cp1, { ClusterConfiguration: { controllerManager } });
  const first = joinArguments(await cp1.tkadm('init', VERSION_FLAG, '--config', config));
  await Promise.all([ours.tkadm(...first, '--node-name=ours.test'), theirs.kubeadm(...first)]);
  await cp1.tkadm('token', 'delete', `${first[3]}`);
  const nodes = [
    [ours, 'ours.test'],
    [theirs, 'theirs'],
  ] as const;
  const witnesses = await Promise.all(nodes.map(([host, name]) => startWitness(cp1, host, name)));
  const before = await Promise.all(witnesses.map((processId) => processId()));

  // A kubelet that cannot reach its cluster cannot renew.
  const drop = 'OUTPUT -p tcp --dport 6443 -j REJECT --reject-with tcp-reset';
  for (const [host] of nodes) await host.sh(`iptables -I ${drop}`);
  for (const [host] of nodes) {
    const problem = await eventually(async () => (await statusProblems(host, 'certificates'))[0], { what: 'expiry' });
    t.regex(`${problem.message} ${problem.hint}`, /expired.*`tkadm token create --print-join-command`/);
    await host.sh(`iptables -D ${drop}`);
  }
  const join = joinArguments(await cp1.tkadm('token', 'create', '--print-join-command'));
  for (const [host, name] of nodes) {
    t.regex(await host.tkadm(...join), /the kubelet has no valid certificate/);
    await expectHeartbeat(cp1, { name });
    t.deepEqual(await statusProblems(host, 'certificates'), []);
  }
  t.deepEqual(await Promise.all(witnesses.map((processId) => processId())), before);
  t.deepEqual(await nodeNames(cp1), ['cp1', 'ours.test', 'theirs']);
});

hostTest("apply brings back a control plane that has booted since kubeadm's package was removed", async (t, lab) => {
  const { cp1 } = await lab.up({ cp1: 11 });
  await cp1.kubeadm('init', VERSION_FLAG);
  await cp1.sh(`rm -r ${KUBELET_DROP_INS}`);
  await cp1.powerOff();
  await cp1.powerOn();
  const problem = await eventually(async () => (await statusProblems(cp1, 'kubelet'))[0], { what: 'the problem' });
  t.regex(`${problem.message} ${problem.hint}`, /runs no pods.*`tkadm apply`/);
  await cp1.tkadm('apply', '--yes');
  await expectHeartbeat(cp1, cp1);
  t.deepEqual(await statusProblems(cp1, 'kubelet'), []);
});

hostTest(
  "upgrade node refuses a control plane without its API server's manifest, until the hint is followed",
  async (t, lab) => {
    const { cp1 } = await lab.up({ cp1: 11 });
    await cp1.tkadm('init', VERSION_FLAG);
    await cp1.writeFile('/root/cluster.yaml', await storedConfig(cp1));
    await cp1.sh('rm /etc/kubernetes/manifests/kube-apiserver.yaml');
    const { error } = (await tkadmJson(cp1, 'upgrade', 'node')).json;
    t.is(error?.code, 'missing-manifest');
    await cp1.sh(`${/`(.*)`/.exec(error.hint)?.[1]}`.replace('FILE', '/root/cluster.yaml'));
    await cp1.tkadm('upgrade', 'node', '--ignore-preflight-errors=ControlPlaneNodesReady');
  },
);

hostTest(
  'two healthy control planes are upgraded by either tool, and a deleted one gets its role back',
  async (t, lab) => {
    const { cp1, cp2, lb } = await lab.up({ cp1: 11, cp2: 12, lb: 30 }, { version: PREVIOUS_KUBERNETES_VERSION });
    await Promise.all([cp1, cp2].map(addUpgradeImages));
    const printed = await cp1.tkadm(
      'init',
      `--kubernetes-version=v${PREVIOUS_KUBERNETES_VERSION}`,
      '--pod-network-cidr=10.244.0.0/16',
      `--control-plane-endpoint=${await startLoadBalancer(lb, [cp1, cp2])}`,
      '--upload-certs',
    );
    await cp2.tkadm(...controlPlaneArguments(printed));
    await cp1.kubectl('delete', 'node', 'cp2');
    await cp2.tkadm(...controlPlaneArguments(printed));
    t.regex(await cp1.kubectl('get', 'node', 'cp2', '-o=jsonpath={.spec.taints[*].key}'), /control-plane/);
    await installPodNetwork(cp1, [cp1, cp2]);
    await cp1.kubectl('wait', '--for=create', '-n=kube-system', 'pod/kube-apiserver-cp2', 'pod/etcd-cp2');

    const { code, stderr } = await cp1.exec(['tkadm', 'upgrade', 'apply', TARGET, '-y']);
    t.is(code, 0, stderr);
    t.regex(stderr, /the API is away meanwhile/);
    await cp2.use(KUBERNETES_VERSION, { only: 'programs' });
    await cp2.kubeadm('upgrade', 'node');
    t.deepEqual(await Promise.all([cp1, cp2].map(serverVersion)), [TARGET, TARGET]);
    t.deepEqual(await memberNames(cp1), ['cp1', 'cp2']);
  },
);
