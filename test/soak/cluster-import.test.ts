// The commands of `tkadm cluster` that only read, on a cluster that kubeadm 1.33 made and people then edited.
// Each test goes on from the one before.

import { connectHost, parseConfig, run, validateConfig } from 'tkadm';
import { apply } from 'tkadm/phases';
import { readClusterFile } from '../../phases/workflows/cluster/file.js';
import {
  controlPlaneArguments,
  eventually,
  installPodNetwork,
  joinArguments,
  PREVIOUS_KUBERNETES_VERSION,
  sharedLab,
  sshOptions,
  startLoadBalancer,
  startSsh,
  type TestHost,
} from '../hosts/index.js';
import { nodeFiles, writeConfig } from '../support/hosts.js';

const VERSION = `v${PREVIOUS_KUBERNETES_VERSION}`;
const KUBELET_CONFIG = '/var/lib/kubelet/config.yaml';
const BOOKKEEPING = /^\/(etc\/kubernetes\/tkadm(\/|$)|var\/lib\/kubelet\/tkadm-)/;

async function editManifest(host: TestHost, name: string, edit: (text: string) => string) {
  const path = `/etc/kubernetes/manifests/${name}.yaml`;
  await host.writeFile(path, edit(await host.readFile(path)), 0o600);
}

const editConfigMap = (host: TestHost, name: string, script: string) =>
  host.sh(`export KUBECONFIG=/etc/kubernetes/admin.conf
    kubectl -n kube-system get cm ${name} -o yaml | sed '${script}' | kubectl replace -f -`);

const clusterTest = sharedLab(async (lab) => {
  const hosts = await lab.up({ cp1: 11, cp2: 12, w1: 21, desk: 31 }, { version: PREVIOUS_KUBERNETES_VERSION });
  const { cp1, cp2, w1, desk } = hosts;
  await startSsh([cp1, cp2, w1, desk], { clients: [desk, cp1] });
  const ClusterConfiguration = {
    kubernetesVersion: VERSION,
    controlPlaneEndpoint: await startLoadBalancer(cp1, [cp1, cp2], { port: 8443 }),
    networking: { podSubnet: '10.244.0.0/16' },
    scheduler: { extraArgs: [{ name: 'v', value: '2' }] },
  };
  const config = await writeConfig(cp1, { ClusterConfiguration, KubeletConfiguration: { eventBurst: 77 } });
  const printed = await cp1.kubeadm('init', '--config', config, '--upload-certs');
  const join = joinArguments(await cp1.kubeadm('token', 'create', '--print-join-command'));
  await Promise.all([
    w1.kubeadm(...join),
    eventually(() => cp1.kubectl('get', 'pod', 'etcd-cp1', '-n=kube-system'), {
      what: "etcd's pod",
      timeout: 90_000,
    }).then(() => cp2.kubeadm(...controlPlaneArguments(printed))),
  ]);
  await installPodNetwork(cp1, [cp1, cp2, w1]);

  await cp1.kubectl('label', 'node', 'w1', 'disk=ssd');
  await cp1.kubectl('taint', 'node', 'w1', 'gpu=yes:NoSchedule');
  await editConfigMap(cp1, 'kube-proxy', 's/metricsBindAddress: ""/metricsBindAddress: 0.0.0.0:10249/');
  await editConfigMap(
    cp1,
    'kubeadm-config',
    's/controllerManager: {}/controllerManager: {extraArgs: [{name: v, value: "3"}]}/',
  );
  for (const host of [cp1, cp2])
    await editManifest(host, 'kube-controller-manager', (text) =>
      text.replace('    - kube-controller-manager\n', '$&    - --v=3\n    - --node-monitor-period=4s\n'),
    );
  await editManifest(cp1, 'kube-scheduler', (text) => text.replace('cpu: 100m', 'cpu: 50m\n        memory: 64Mi'));
  await cp2.sh(`rm /etc/kubernetes/pki/apiserver.*
    kubeadm init phase certs apiserver --kubernetes-version=${VERSION} --apiserver-advertise-address=${cp2.ipv4} \\
      --control-plane-endpoint=${ClusterConfiguration.controlPlaneEndpoint} --apiserver-cert-extra-sans=api.example.test`);
  await editManifest(cp2, 'kube-apiserver', (text) =>
    text
      .replace('    - kube-apiserver\n', '$&    - --audit-log-path=/var/log/audit/log\n    - --event-ttl=2h\n')
      .replace(
        '    volumeMounts:\n',
        '    env: [{ name: VAULT_TOKEN, value: swordfish }]\n$&    - { name: audit, mountPath: /var/log/audit }\n',
      )
      .replace('  volumes:\n', '$&  - { name: audit, hostPath: { path: /var/log/audit, type: DirectoryOrCreate } }\n'),
  );
  await w1.sh(`echo 'maxPods: 42' >>${KUBELET_CONFIG}
    sed -i 's/ARGS="/&--node-ip=${w1.ipv4} --v=1 /' /var/lib/kubelet/kubeadm-flags.env; systemctl restart kubelet`);
  await eventually(() => cp2.run(['pgrep', '-f', '^kube-apiserver .*event-ttl']), {
    what: 'the edited API server',
    timeout: 120_000,
  });
  for (const host of [cp1, cp2, w1])
    await eventually(() => host.tkadm('status'), { what: host.name, timeout: 120_000 });
  return hosts;
});

/** Calls a function of `tkadm/cluster` on a host, with that host's own ssh. */
async function call(host: TestHost, name: string, options: { ssh?: string; file?: string }) {
  const script = `import { dumpConfig, parseConfig } from '/src/dist/lib/index.js';
    const [name, { file, ...options }] = JSON.parse(process.argv[1]);
    const module = await import('/src/dist/phases/workflows/cluster/' + name.replace(/cluster/i, '').toLowerCase() + '.js');
    const said = [];
    const onEvent = ({ kind, message, hint }) => message && said.push([kind, message, hint].join(': '));
    const outcome = await module[name]({ ...options, config: file && parseConfig(file), onEvent }).then(
      (result) => ({ result: name === 'importCluster' ? dumpConfig(result) : result }),
      (error) => ({ error }));
    console.log(JSON.stringify({ ...outcome, said: said.join('\\n') }));`;
  return JSON.parse(await host.run(['node', '--input-type=module', '-e', script, JSON.stringify([name, options])]));
}

const importOn = (desk: TestHost) => call(desk, 'importCluster', { ssh: 'ops@cp1' });
const hostsIn = (file: string) =>
  Object.fromEntries(readClusterFile(parseConfig(file)).hosts.map((host) => [host.name, host]));
const firstChecks = ({ hosts }) => hosts.map(({ name, checks }) => `${name}: ${checks[0].detail}`);

/** What `apply` would change on a host that is given its part of the file. */
async function changesOn(target: TestHost, file: string, prune = false): Promise<string[]> {
  const { inventory, source, tkadm, ...shared } = parseConfig(file);
  const { name, role, kubeletExtraArgs = [], patches = [] } = hostsIn(file)[target.name];
  const config = {
    ...(role === 'control-plane' && shared),
    init: { nodeRegistration: { name, kubeletExtraArgs } },
    tkadm: { ...tkadm, patches: [...(tkadm?.patches ?? []), ...patches] },
  };
  await using host = await connectHost(sshOptions(target));
  const { changes } = await run(apply, { host, config, prune, dryRun: true });
  return changes
    .filter(({ target }) => !BOOKKEEPING.test(target))
    .map(({ target, diff }) => `${target}\n${diff ?? ''}`);
}

let imported = '';

clusterTest(
  "the file has each node's own settings, and applying it changes nothing",
  async (t, { cp1, cp2, w1, desk }) => {
    const before = await Promise.all([cp1, cp2, w1].map(nodeFiles));
    const { result: file, said, error } = await importOn(desk);
    t.log(file, said);
    t.is(error, undefined);
    imported = file;
    t.deepEqual(await Promise.all([cp1, cp2, w1].map(nodeFiles)), before);
    const config = parseConfig(file, { strict: true });
    t.deepEqual(validateConfig(config), []);
    t.notRegex(file, /image|certificatesDir|taints: null/i);
    t.like(config, {
      cluster: {
        kubernetesVersion: VERSION,
        clusterName: 'kubernetes',
        apiServer: undefined,
        controllerManager: { extraArgs: [{ name: 'v' }] },
      },
      kubelet: { eventBurst: 77, maxPods: undefined },
      kubeProxy: { metricsBindAddress: '0.0.0.0:10249' },
    });
    t.deepEqual(config.tkadm?.patches, [
      { target: 'kube-controller-manager', extraArgs: [{ name: 'node-monitor-period', value: '4s' }] },
    ]);
    const hosts = hostsIn(file);
    t.deepEqual(
      Object.values(hosts).map(({ ssh, address, patches }) => [ssh, address, patches.map(({ target }) => target)]),
      [
        ['ops@cp1', cp1.ipv4, ['kube-scheduler']],
        [`ops@${cp2.ipv4}`, cp2.ipv4, ['kube-apiserver', 'kube-apiserver']],
        [`ops@${w1.ipv4}`, undefined, ['kubeletconfiguration']],
      ],
    );
    t.like(hosts.w1, {
      labels: { disk: 'ssd' },
      taints: [{ key: 'gpu' }],
      kubeletExtraArgs: [{ name: 'node-ip' }, { name: 'v' }],
    });
    t.regex(said, /may hold a secret, in the patches of cp2 for kube-apiserver/);
    t.regex(said, /apiserver.crt on cp2 has names that the file leaves out: api.example.test/);
    t.is(said.split('\n').length, 2);

    for (const host of [cp1, cp2, w1]) t.deepEqual(await changesOn(host, file), [], host.name);
    // Pruning drops every edit that the file lacks, so this shows that it has them all.
    for (const host of [cp1, w1]) t.deepEqual(await changesOn(host, file, true), [], host.name);
    const pruned = await changesOn(cp2, file, true);
    t.true(pruned.length > 0 && !pruned.some((change) => change.includes('manifests/')), pruned.join());
  },
);

clusterTest('a control plane imports its own cluster, and a worker is refused', async (t, { cp1, cp2, desk }) => {
  t.like(hostsIn((await call(cp1, 'importCluster', {})).result), { cp1: { ssh: undefined }, cp2: { ssh: cp2.ipv4 } });
  t.like(await call(desk, 'importCluster', { ssh: 'ops@w1' }), { error: { code: 'not-a-control-plane' } });
});

clusterTest('status reports each host, and a wrong entry is a finding', async (t, { cp1, cp2, w1, desk }) => {
  await cp1.kubectl('cordon', 'w1');
  const { result } = await call(desk, 'clusterStatus', { file: imported });
  t.like(result, {
    healthy: true,
    kubernetesVersion: { file: VERSION, cluster: VERSION },
    hosts: [
      { name: 'cp1', controlPlaneVersion: VERSION, kubeletVersion: VERSION, ready: true, cordoned: false },
      { name: 'cp2' },
      { name: 'w1', controlPlaneVersion: undefined, ready: true, cordoned: true },
    ],
  });
  t.false(result.hosts.some(({ checks }) => checks.some(({ name }) => name === 'CSRs')));
  const file = `apiVersion: tkadm/v1alpha1
kind: Inventory
hosts:
- { name: cp1, role: control-plane, ssh: ops@cp1 }
- { name: cp2, role: worker, ssh: ops@${cp2.ipv4} }
- { name: w2, role: worker, ssh: ops@${w1.ipv4} }
- { name: w3, role: worker, ssh: ops@desk }
- { name: w4, role: worker, ssh: 'ssh://ops@cp2:23' }`;
  const wrong = (await call(desk, 'clusterStatus', { file })).result;
  t.deepEqual(firstChecks(wrong), [
    'cp1: as listed',
    'cp2: another role',
    'w2: another node',
    'w3: no node',
    'w4: unreachable',
  ]);
  t.deepEqual([wrong.healthy, wrong.unlisted], [false, ['w1']]);
});

clusterTest(
  'the kubeconfig has an address that answers, or comes with a tunnel that works',
  async (t, { cp1, cp2, desk }) => {
    async function fetched(...flags: string[]) {
      const { result, said } = await call(desk, 'clusterKubeconfig', { file: imported });
      await desk.writeFile('/root/kubeconfig', result);
      const works = async (...more) =>
        (await desk.exec(['kubectl', '--kubeconfig=/root/kubeconfig', 'get', 'nodes', ...flags, ...more])).code === 0;
      return { server: /server: (.*)/.exec(result)?.[1], said, works };
    }
    const block = (port: number) => desk.sh(`iptables -A OUTPUT -p tcp -d 10.213.0.0/16 --dport ${port} -j REJECT`);
    const shared = await fetched();
    t.deepEqual([shared.server, shared.said, await shared.works()], [`https://${cp1.ipv4}:8443`, '', true]);
    await block(8443);
    const direct = await fetched();
    t.deepEqual([direct.server, await direct.works()], [`https://${cp1.ipv4}:6443`, true]);

    await block(6443);
    const none = await fetched();
    const [tunnel, flags] = [...none.said.matchAll(/`(.*?)`/g)].map(([, command]) => command.split(' '));
    const ssh = desk.spawn(tunnel);
    await eventually(() => none.works(...flags), { what: 'the tunnel' });
    await ssh.kill('SIGTERM');

    // ssh reaches this one over IPv6, as it would at a cloud machine's public address.
    await desk.writeFile('/root/.ssh/servers/public', `Host public\n  HostName ${cp2.ipv6}\n`);
    const { result } = await call(desk, 'clusterKubeconfig', {
      file: imported.replace(`ops@${cp2.ipv4}`, 'ops@public'),
    });
    t.true(result.includes(`https://[${cp2.ipv6}]:6443`));
    await desk.sh('iptables -F OUTPUT');
  },
);

clusterTest('a revoked admin.conf is not handed out', async (t, { cp1, desk }) => {
  await cp1.kubectl('delete', 'clusterrolebinding', 'kubeadm:cluster-admins');
  const { error } = await eventually(
    async () => {
      const outcome = await call(desk, 'clusterKubeconfig', { file: imported });
      return outcome.error && outcome;
    },
    { what: 'the refusal' },
  );
  t.like(error, { code: 'forbidden', problems: [{ subject: 'cp1' }, { subject: 'cp2' }] });
  t.like(await importOn(desk), { result: imported });
  await cp1.sh(`kubectl --kubeconfig=/etc/kubernetes/super-admin.conf create clusterrolebinding kubeadm:cluster-admins \\
    --clusterrole=cluster-admin --group=kubeadm:cluster-admins`);
});

clusterTest('an expired admin.conf is passed over', async (t, { cp1, cp2, desk }) => {
  await cp1.sh(`cp /etc/kubernetes/admin.conf /root/
    tkadm kubeconfig user --client-name=kubernetes-admin --org=kubeadm:cluster-admins --validity-period=1s >/root/brief.conf
    cp /root/brief.conf /etc/kubernetes/admin.conf; sleep 2`);
  const { result } = await call(desk, 'clusterKubeconfig', { file: imported });
  const alone = await call(desk, 'clusterKubeconfig', {
    file: imported.replace(/(name: cp2\n +role: )control-plane/, '$1worker'),
  });
  await cp1.sh('cp /root/admin.conf /etc/kubernetes/');
  const keyIn = (text: string) => /client-certificate-data: (.*)/.exec(text)?.[1];
  t.is(keyIn(result), keyIn(await cp2.readFile('/etc/kubernetes/admin.conf')));
  t.like(alone, { error: { code: 'expired-certificate' } });
});

clusterTest(
  'what only lags or pins an image is no patch, and no host is taken for another',
  async (t, { cp1, w1, desk }) => {
    await editConfigMap(cp1, 'kubelet-config', 's/eventBurst: 77/&\\n    registryBurst: 11/');
    await editManifest(cp1, 'kube-scheduler', (text) => text.replace(/image: .*/, `$&@sha256:${'0'.repeat(64)}`));
    const nodeAt = (name: string, address: string, operatingSystem = 'linux') => ({
      apiVersion: 'v1',
      kind: 'Node',
      metadata: { name },
      status: { addresses: [{ type: 'InternalIP', address }], nodeInfo: { operatingSystem } },
    });
    await desk.sh(`mkdir -p /etc/kubernetes; kubeadm init phase certs ca --kubernetes-version=${VERSION}
    kubeadm init phase kubeconfig kubelet --kubernetes-version=${VERSION} --node-name=moved`);
    await cp1.apply(
      nodeAt('old', w1.ipv4),
      nodeAt('moved', desk.ipv4),
      nodeAt('off', '10.213.0.99'),
      nodeAt('win', '10.213.0.98', 'windows'),
    );
    const { result: file, said } = await importOn(desk);
    t.log(said);
    const hosts = hostsIn(file);
    t.like(hosts, {
      old: { ssh: 'ops@old', patches: undefined },
      moved: { ssh: 'ops@moved' },
      off: { ssh: 'ops@10.213.0.99' },
      win: undefined,
    });
    for (const name of ['cp1', 'cp2', 'w1']) t.deepEqual(hosts[name], hostsIn(imported)[name]);
    for (const told of [
      /old is listed .* is the node w1/,
      /moved is listed .* another cluster/,
      /off is listed without/,
      /Windows nodes: win/,
      /on w1 is behind .*: registryBurst/,
      /on cp1 has an edit .*image's version/,
    ])
      t.regex(said, told);

    const foreign = `${imported}- { name: moved, role: worker, ssh: ops@desk }\n`;
    t.is(firstChecks((await call(desk, 'clusterStatus', { file: foreign })).result).at(-1), 'moved: another cluster');
  },
);

clusterTest('status and kubeconfig work with the API down', async (t, { cp1, cp2, desk }) => {
  await cp1.powerOff();
  await cp2.sh('systemctl stop kubelet; kill -KILL $(pgrep -x kube-apiserver)');
  const [{ result }, kubeconfig] = await Promise.all(
    ['clusterStatus', 'clusterKubeconfig'].map((name) => call(desk, name, { file: imported })),
  );
  t.deepEqual(firstChecks(result), ['cp1: unreachable', 'cp2: as listed', 'w1: as listed']);
  t.like(result, {
    healthy: false,
    checks: [{ state: 'error' }],
    hosts: [{ healthy: false }, { controlPlaneVersion: VERSION }, { kubeletVersion: VERSION, ready: undefined }],
  });
  t.regex(kubeconfig.said, /No API server has confirmed that the admin.conf of cp2 works/);
  t.regex(kubeconfig.result, /client-key-data/);
});
