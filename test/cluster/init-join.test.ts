import {
  hostTest,
  installPodNetwork,
  joinArguments,
  KUBERNETES_VERSION,
  reachServiceByName,
  sharedLab,
} from '../hosts/index.js';
import { nodeFiles, nodeNames, tkadmJson, withFlag, writeConfig } from '../support/hosts.js';

const withoutKubeProxy = sharedLab(async (lab) => {
  const hosts = await lab.up({ cp1: 11, w1: 21, w2: 22 });
  const init = await hosts.cp1.exec(['tkadm', 'init', '--skip-phases', 'addon/kube-proxy', '-v', '5']);
  if (init.code !== 0) throw new Error(init.stderr);
  return { ...hosts, init, join: joinArguments(init.stdout) };
});

withoutKubeProxy('init prints the token for scripts, and keeps it out of the log', (t, { init, join }) => {
  const secret = join[join.indexOf('--token') + 1].split('.')[1];
  t.regex(
    init.stdout,
    /^tkadm join 10.213.0.11:6443 --token \S+ \\\n\t--discovery-token-ca-cert-hash sha256:\w{64}\s*$/m,
  );
  t.regex(init.stderr, /tkadm:http/);
  t.false(init.stderr.includes(secret));
});

withoutKubeProxy('a wrong pin or secret fails at once and writes nothing', async (t, { w1, join }) => {
  const before = await nodeFiles(w1);
  const id = join[join.indexOf('--token') + 1].slice(0, 6);
  for (const [args, code] of [
    [withFlag(join, '--discovery-token-ca-cert-hash', `sha256:${'0'.repeat(64)}`), 'ca-pin-mismatch'],
    [withFlag(join, '--token', `${id}.${'0'.repeat(16)}`), 'wrong-token-secret'],
  ]) {
    const events = await w1.exec(['tkadm', ...args]);
    t.is(events.code, 1);
    t.notRegex(events.stdout, /waiting/i);
    t.notRegex(events.stderr, /^\s+at /m);
    t.like((await tkadmJson(w1, ...args)).json, { error: { code } });
  }
  t.is(await nodeFiles(w1), before);
});

withoutKubeProxy(
  'join meets a real 403 for kube-proxy, warns once, and returns with the Node there',
  async (t, { cp1, w1, join }) => {
    const { code, stderr } = await w1.exec(['tkadm', ...join]);
    t.is(code, 0, stderr);
    t.is(stderr.match(/kube-system\/kube-proxy may not be read \(403\)/g)?.length, 1);
    t.deepEqual(await nodeNames(cp1), ['cp1', 'w1']);
    t.false(await w1.exists('/etc/kubernetes/bootstrap-kubelet.conf'));
  },
);

withoutKubeProxy('a clock that is a day behind is named', async (t, { w2, join }) => {
  const env = { FAKETIME_DONT_FAKE_MONOTONIC: '1' };
  const value = (flag) => join[join.indexOf(flag) + 1];
  const bootstrapToken = {
    apiServerEndpoint: join[1],
    token: value('--token'),
    caCertHashes: [value('--discovery-token-ca-cert-hash')],
  };
  const config = await writeConfig(w2, {
    JoinConfiguration: { discovery: { bootstrapToken }, timeouts: { discovery: '2s' } },
  });
  const { stdout } = await w2.exec(['faketime', '-f', '-1d', 'tkadm', 'join', '--config', config, '-o', 'json'], {
    env,
  });
  const { code, message } = JSON.parse(stdout).error;
  t.is(code, 'clock-skew');
  t.regex(message, /^Gave up after 2s .*: This host's clock is 2[34]h\w+ behind/);
});

withoutKubeProxy('an admin meets a real 404 for kube-proxy, and the skip is stored', async (t, { cp1 }) => {
  const program = `import * as c from '/src/dist/componentconfigs/index.js';
    console.log(JSON.stringify({ proxy: await c.fetchKubeProxyConfig(), kubelet: await c.fetchKubeletConfig() }));`;
  const fetched = JSON.parse(await cp1.run(['node', '--input-type=module', '-e', program]));
  t.like(fetched, {
    proxy: { status: 'absent' },
    kubelet: { status: 'found', config: { clusterDNS: ['10.96.0.10'] } },
  });
  t.regex(
    await cp1.kubectl('get', 'configmap/kubeadm-config', '-nkube-system', '-o=jsonpath={.data.*}'),
    /^proxy:\n {2}disabled: true$/m,
  );
});

withoutKubeProxy('the name of a Ready Node is refused', async (t, { cp1, w1, w2, join }) => {
  await w1.installCni('10.244.1.0/24');
  await cp1.kubectl('wait', '--for=condition=Ready', '--timeout=1m', 'node/w1');
  const before = await nodeFiles(w2);
  t.like(await tkadmJson(w2, ...join, '--node-name', 'w1'), { code: 1, json: { error: { code: 'node-name-taken' } } });
  t.is(await nodeFiles(w2), before);
});

hostTest('with default phases, tkadm and kubeadm both join, and a pod reaches a Service by name', async (t, lab) => {
  const { cp1, w1, w2 } = await lab.up({ cp1: 11, w1: 21, w2: 22 });
  const { json } = await tkadmJson(cp1, 'init', '--pod-network-cidr', '10.244.0.0/16');
  t.like(json, { kubeconfig: '/etc/kubernetes/admin.conf', kubernetesVersion: `v${KUBERNETES_VERSION}` });
  t.true(json.joinCommand.includes(`--token ${json.token} --discovery-token-ca-cert-hash ${json.caCertHashes[0]}`));
  t.notRegex(JSON.stringify(json), /client-key-data|bootstrapToken/);
  await Promise.all([w1.sh(json.joinCommand), w2.kubeadm(...joinArguments(json.joinCommand))]);
  await installPodNetwork(cp1, [cp1, w1, w2]);
  t.like(await reachServiceByName(cp1, { from: w1, to: w2 }), { answer: 'hello from w2' });
});

/** Runs each exported phase alone on a host. */
async function runEachPhase(host, kubeconfig) {
  const program = `import { run } from '/src/dist/lib/index.js';
    import * as phases from '/src/dist/phases/index.js';
    const [succeeded, refusals, changes] = [[], new Set(), []];
    for (const [name, phase] of Object.entries(phases).filter(([, value]) => value.summary))
      await run(phase, { kubeconfig: '${kubeconfig}' }).then(
        (result) => succeeded.push(name) && changes.push(...result.changes),
        (error) => refusals.add(error.code),
      );
    console.log(JSON.stringify({ succeeded, refusals: [...refusals], changes }));`;
  return JSON.parse(await host.run(['node', '--input-type=module', '-e', program]));
}

hostTest('tkadm joins a cluster that kubeadm made, by token and by file, and will not init over it', async (t, lab) => {
  const { cp1, w1, w2, w3 } = await lab.up({ cp1: 11, w1: 21, w2: 22, w3: 23 });
  const join = joinArguments(
    await cp1.kubeadm('init', `--kubernetes-version=v${KUBERNETES_VERSION}`, '--pod-network-cidr=10.244.0.0/16'),
  );
  const label = `note=it's "a" $b`;
  await w2.writeFile(
    '/root/bare.conf',
    await cp1.kubectl('get', 'configmap/cluster-info', '-nkube-public', '-o=jsonpath={.data.kubeconfig}'),
  );
  const config = await writeConfig(w2, {
    JoinConfiguration: {
      discovery: { file: { kubeConfigPath: '/root/bare.conf' }, tlsBootstrapToken: join[join.indexOf('--token') + 1] },
      nodeRegistration: {
        name: 'named',
        taints: [{ key: 'a', value: 'b', effect: 'NoSchedule' }],
        kubeletExtraArgs: [{ name: 'provider-id', value: label }],
      },
    },
  });
  await w3.writeFile('/root/admin.conf', await cp1.readFile('/etc/kubernetes/admin.conf'));
  t.deepEqual(await runEachPhase(w3, '/root/admin.conf'), {
    succeeded: ['addon', 'coreDns', 'kubeProxy', 'showJoinCommand', 'uploadCerts', 'uploadConfig'],
    refusals: ['not-a-control-plane'],
    changes: [],
  });
  await Promise.all([
    w1.tkadm(...join),
    w2.tkadm('join', '--config', config),
    w3.tkadm('join', '--discovery-file', '/root/admin.conf'),
  ]);
  t.deepEqual(await nodeNames(cp1), ['cp1', 'named', 'w1', 'w3']);
  const { spec } = JSON.parse(await cp1.kubectl('get', 'node/named', '-o=json'));
  t.is(spec.providerID, label);
  t.true(spec.taints.some(({ key, value }) => key === 'a' && value === 'b'));
  t.like((await tkadmJson(w2, 'join')).json, { nodeName: 'named', changes: [] });
  const elsewhere = await tkadmJson(w2, 'join', `--discovery-token-ca-cert-hash=sha256:${'0'.repeat(64)}`);
  t.like(elsewhere.json, { error: { code: 'already-set-up' } });

  const objects = () =>
    cp1.kubectl('get', '-nkube-system', 'cm/kubeadm-config', 'cm/kube-proxy', '-o=jsonpath={..data}');
  const stored = await objects();
  await cp1.tkadm('init', 'phase', 'upload-config', 'all');
  await cp1.tkadm('init', 'phase', 'addon', 'kube-proxy');
  t.is(await objects(), stored);

  for (const host of [cp1, w1]) {
    const before = await nodeFiles(host);
    const { json } = await tkadmJson(host, 'init', '--service-dns-domain=other.test', '--ignore-preflight-errors=all');
    t.is(json.error.code, 'already-set-up');
    t.deepEqual(
      json.error.problems.map(({ subject }) => subject),
      host === cp1 ? ['networking.dnsDomain', 'networking.podSubnet'] : [],
    );
    t.is(await nodeFiles(host), before);
  }
});

hostTest('the example program does the same init through run', async (t, lab) => {
  const { cp1, w1 } = await lab.up({ cp1: 11, w1: 21 });
  const config = await writeConfig(cp1, { ClusterConfiguration: { kubernetesVersion: `v${KUBERNETES_VERSION}` } });
  const printed = await cp1.run(['node', '/src/dist/examples/init.js', config]);
  t.regex(printed, /kube-proxy's configuration is absent/);
  await w1.tkadm(...joinArguments(printed));
  t.deepEqual(await nodeNames(cp1), ['cp1', 'w1']);
});
