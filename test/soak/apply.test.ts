import { eventually, joinArguments, sharedLab, startLoadBalancer, type TestHost } from '../hosts/index.js';
import { writeAndRead } from '../support/control-planes.js';
import { tkadmJson, writeConfig } from '../support/hosts.js';
import {
  applying as applyingOnly,
  JOURNAL,
  killAfter,
  manifest,
  processIds,
  restartedSince,
  storedConfig,
  TARGET,
} from '../support/rollouts.js';

const BASE = { kubernetesVersion: TARGET, proxy: { disabled: true } };

/** The arguments that apply the cluster's first config with these changes. */
function applying(host: TestHost, cluster: object, others: Record<string, object> = {}) {
  return applyingOnly(host, { ...BASE, ...cluster }, others);
}

// Each test starts from where the one before left the cluster, which kubeadm made.
const clusterTest = sharedLab(async (lab) => {
  const { cp1, w1 } = await lab.up({ cp1: 11, w1: 21 });
  const printed = await cp1.kubeadm('init', '--config', await writeConfig(cp1, { ClusterConfiguration: BASE }));
  await w1.kubeadm(...joinArguments(printed));
  return { cp1, w1 };
});

clusterTest(
  "kubeadm's nodes are in line with its config, and an edit by hand goes only with --prune",
  async (t, { cp1, w1 }) => {
    t.deepEqual((await tkadmJson(cp1, ...(await applying(cp1, {})))).json.changes, []);
    t.deepEqual((await tkadmJson(w1, 'apply')).json.changes, []);
    await cp1.sh(
      "sed -i 's/^    - --leader-elect=true/&\\n    - --v=3/' /etc/kubernetes/manifests/kube-scheduler.yaml",
    );
    t.deepEqual((await tkadmJson(cp1, 'apply', '--yes')).json.changes, []);
    const { code, stderr } = await cp1.exec(['tkadm', 'apply', '--yes', '--prune']);
    t.is(code, 0, stderr);
    t.regex(stderr, /overwrites .*kube-scheduler\.yaml.*--v\b/);
    t.notRegex(await manifest(cp1, 'kube-scheduler'), /--v=3/);
  },
);

clusterTest('after a kill, the next run rolls back an API server that cannot start', async (t, { cp1 }) => {
  const before = await manifest(cp1, 'kube-apiserver');
  const args = await applying(cp1, { apiServer: { extraArgs: [{ name: 'no-such-flag', value: '1' }] } });
  await killAfter(cp1, 'Ran stop container kube-apiserver', ...args);
  t.true(await cp1.exists(JOURNAL));
  await t.throwsAsync(cp1.kubectl('get', '--raw=/readyz'));
  const { code, stderr } = await cp1.exec(['tkadm', 'apply', '--yes']);
  t.is(code, 0, stderr);
  t.regex(stderr, /The change to kube-apiserver .* has been undone/);
  t.is(await manifest(cp1, 'kube-apiserver'), before);
  t.is(await cp1.kubectl('get', '--raw=/readyz'), 'ok');
});

clusterTest('a late failure undoes the earlier steps too, and stores nothing', async (t, { cp1 }) => {
  const state = () => Promise.all([manifest(cp1, 'etcd'), manifest(cp1, 'kube-scheduler'), storedConfig(cp1)]);
  const before = await state();
  const volume = { name: 'gone', hostPath: '/no/such/file', mountPath: '/gone', pathType: 'File' };
  const args = await applying(cp1, {
    etcd: { local: { extraArgs: [{ name: 'log-level', value: 'warn' }] } },
    scheduler: { extraVolumes: [volume] },
  });
  const { code, stdout, stderr } = await cp1.exec(['tkadm', ...args]);
  t.log(stdout, stderr);
  t.is(code, 1);
  t.regex(stderr, /\/no\/such\/file does not exist\. Put back as before: etcd, kube-scheduler/);
  t.deepEqual(await state(), before);
  t.regex(await cp1.sh('etcdctl snapshot status /etc/kubernetes/tmp/tkadm-etcd-*.db -w json'), /"totalKey":[1-9]/);
  t.is(await writeAndRead(cp1, 'still here'), 'still here');
});

clusterTest('a setting that stops the kubelet is rolled back', async (t, { cp1 }) => {
  const before = await cp1.readFile('/var/lib/kubelet/kubeadm-flags.env');
  const InitConfiguration = { nodeRegistration: { kubeletExtraArgs: [{ name: 'no-such-flag', value: '1' }] } };
  const { json } = await tkadmJson(cp1, ...(await applying(cp1, {}, { InitConfiguration })));
  t.is(json.error.code, 'kubelet-failed');
  t.regex(json.error.message, /no-such-flag/);
  t.is(await cp1.readFile('/var/lib/kubelet/kubeadm-flags.env'), before);
  t.is(await cp1.sh('systemctl is-active kubelet'), 'active\n');
});

clusterTest(
  'an endpoint, a kubelet setting and an addon are added later, and the worker follows',
  async (t, { cp1, w1 }) => {
    const controlPlaneEndpoint = await startLoadBalancer(w1, [cp1], { port: 8443 });
    const cluster = { controlPlaneEndpoint, proxy: { disabled: false } };
    const KubeletConfiguration = { maxPods: 77 };
    const first = await tkadmJson(cp1, ...(await applying(cp1, cluster, { KubeletConfiguration })));
    t.deepEqual(first.json.nodesToDo, ['w1'], first.stderr);
    const server = `server: https://${controlPlaneEndpoint}`;
    const configMap = (name: string, namespace = 'kube-system') =>
      cp1.kubectl('get', 'configmap', name, `-n=${namespace}`, '-o=yaml');
    t.true((await cp1.readFile('/etc/kubernetes/admin.conf')).includes(server));
    t.true((await configMap('cluster-info', 'kube-public')).includes(server));
    t.true((await configMap('kube-proxy')).includes(server));

    await w1.tkadm('apply', '--yes');
    t.true((await w1.readFile('/etc/kubernetes/kubelet.conf')).includes(server));
    const capacity = () => cp1.kubectl('get', 'nodes', '-o=jsonpath={.items[*].status.capacity.pods}');
    await eventually(async () => (await capacity()) === '77 77', { what: 'both kubelets to use the setting' });

    const before = await processIds(cp1);
    const KubeProxyConfiguration = { iptables: { masqueradeAll: true } };
    const second = await tkadmJson(
      cp1,
      ...(await applying(cp1, cluster, { KubeletConfiguration, KubeProxyConfiguration })),
    );
    t.deepEqual(second.json.nodesToDo, [], second.stderr);
    t.deepEqual(
      second.json.changes.map(({ target }: { target: string }) => target),
      ['ConfigMap kube-system/kube-proxy', 'DaemonSet kube-system/kube-proxy'],
    );
    t.regex(await configMap('kube-proxy'), /masqueradeAll: true/);
    t.false((await restartedSince(cp1, before)).includes('kubelet'));
  },
);

clusterTest("credentials that may not read kube-proxy's config never write it", async (t, { cp1 }) => {
  const all = { apiGroups: ['*'], resources: ['*'] };
  const rules = [
    { ...all, verbs: ['list', 'create', 'patch', 'update', 'escalate', 'bind'] },
    {
      ...all,
      verbs: ['get'],
      resourceNames: ['kubeadm-config', 'kubelet-config', 'coredns', 'cluster-info', 'cp1'],
    },
  ];
  await cp1.apply({
    apiVersion: 'rbac.authorization.k8s.io/v1',
    kind: 'ClusterRole',
    metadata: { name: 'partial' },
    rules,
  });
  await cp1.kubectl('create', 'clusterrolebinding', 'partial', '--clusterrole=partial', '--user=partial');
  await cp1.writeFile('/root/partial.conf', await cp1.tkadm('kubeconfig', 'user', '--client-name=partial'));
  const file = await writeConfig(cp1, { KubeProxyConfiguration: { mode: 'nftables' } });
  for (const args of [
    ['apply', '--yes', '--config', file],
    ['upgrade', 'node', 'phase', 'addon', 'kube-proxy'],
  ]) {
    const { json, stderr } = await tkadmJson(cp1, ...args, '--kubeconfig=/root/partial.conf');
    t.deepEqual(json.changes, [], stderr);
  }
});

clusterTest(
  "one command rescues a control plane whose certificates have expired, the kubelet's too",
  async (t, { cp1 }) => {
    const brief = await cp1.tkadm(
      'kubeconfig',
      'user',
      '--client-name=system:node:cp1',
      '--org=system:nodes',
      '--validity-period=1s',
    );
    const pem = [...brief.matchAll(/client-(?:certificate|key)-data: (\S+)/g)]
      .map(([, data = '']) => atob(data))
      .join('');
    await cp1.writeFile('/var/lib/kubelet/pki/kubelet-client-current.pem', pem, 0o600);
    await cp1.tkadm(
      'certs',
      'renew',
      'all',
      '--config',
      await writeConfig(cp1, { ClusterConfiguration: { ...BASE, certificateValidityPeriod: '1s' } }),
    );
    await cp1.powerOff();
    await new Promise((resolve) => setTimeout(resolve, 2000));
    await cp1.powerOn();
    await eventually(async () => /expired/.test(await cp1.sh('journalctl -u kubelet --no-pager')), {
      what: 'the kubelet to fail',
    });
    await t.throwsAsync(cp1.kubectl('get', '--raw=/readyz', '--request-timeout=2s'));

    const started = new Date().toISOString();
    const { code, stdout, stderr, seconds } = await cp1.exec(['tkadm', 'certs', 'renew', 'all', '--restart']);
    t.log(`${seconds} s`, stdout, stderr);
    t.is(code, 0);
    t.is(await writeAndRead(cp1, 'rescued'), 'rescued');
    for (const lease of [
      'kube-node-lease/cp1',
      'kube-node-lease/w1',
      'kube-system/kube-scheduler',
      'kube-system/kube-controller-manager',
    ]) {
      const [namespace, name = ''] = lease.split('/');
      const renewal = () => cp1.kubectl('get', 'lease', name, `-n=${namespace}`, '-o=jsonpath={.spec.renewTime}');
      await eventually(async () => (await renewal()) > started, { what: `the lease ${lease} to be renewed` });
    }
  },
);
