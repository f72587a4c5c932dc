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
  type TestHost,
} from '../hosts/index.js';
import { accountsMadeEarlyButUnwanted } from '../parity/objects.js';
import { memberNames, slowPhases, writeAndRead } from '../support/control-planes.js';
import { nodeFiles, tkadmJson, writeConfig } from '../support/hosts.js';
import { statusProblems } from '../support/repairs.js';
import {
  JOURNAL,
  keepWriting,
  killAfter,
  manifest,
  processIds,
  serverVersion,
  storedConfig,
  TARGET,
} from '../support/rollouts.js';

const OLD = { version: PREVIOUS_KUBERNETES_VERSION };
const INIT = ['init', `--kubernetes-version=v${PREVIOUS_KUBERNETES_VERSION}`, '--pod-network-cidr=10.244.0.0/16'];
const WAY_BACK = '/etc/kubernetes/tmp/tkadm-before-etcd-upgrade.backup';

const imageOf = (host: TestHost, workload: string) =>
  host.kubectl('get', workload, '-n=kube-system', '-o=jsonpath={.spec.template.spec.containers[0].image}');

const kubeletIsUpgraded = (controlPlane: TestHost, { name }: TestHost) =>
  eventually(async () => (await controlPlane.kubectl('get', 'node', name)).match(`\\sReady .*${TARGET}`), {
    what: `the new kubelet on ${name}`,
  });

hostTest("kubeadm's cluster without kube-proxy is upgraded with its data and its edits", async (t, lab) => {
  const { cp1, w1 } = await lab.up({ cp1: 11, w1: 21 }, OLD);
  const printed = await cp1.kubeadm(...INIT, '--skip-phases=addon/kube-proxy');
  await w1.kubeadm(...joinArguments(printed));
  await Promise.all([installPodNetwork(cp1, [cp1, w1]), cp1.use(KUBERNETES_VERSION)]);
  t.deepEqual(await accountsMadeEarlyButUnwanted(cp1, PREVIOUS_KUBERNETES_VERSION), []);
  t.deepEqual(await statusProblems(cp1, 'files'), []);
  await writeAndRead(cp1, 'from before');
  const edit = (name: string, script: string) =>
    cp1.sh(
      `export KUBECONFIG=/etc/kubernetes/admin.conf; kubectl -n kube-system get cm ${name} -o yaml | sed '${script}' | kubectl replace -f -`,
    );
  await edit('coredns', 's/ttl 30/ttl 17/');
  await edit('kubelet-config', 's/^    healthzPort: .*/&\\n    maxPods: 77/');
  t.deepEqual(
    (await tkadmJson(cp1, 'apply', '--dry-run')).json.changes
      .map(({ target }: { target: string }) => target)
      .filter((target: string) => /manifests|pki/.test(target)),
    [],
  );

  const before = await nodeFiles(cp1);
  const plans = await Promise.all(
    ['tkadm', 'kubeadm'].map((tool) =>
      cp1.run([tool, 'upgrade', 'plan', TARGET, '-o=json', '--ignore-preflight-errors=CreateJob']),
    ),
  );
  const [ours, theirs] = plans.map((text) => JSON.parse(text.slice(text.indexOf('{'))));
  const rows = (plan: { availableUpgrades: { components: { name: string }[] }[] }) =>
    plan.availableUpgrades[0]?.components
      .filter(({ name }) => !/^(kubeadm|kube-proxy)$/.test(name))
      .map((row) => JSON.stringify(row))
      .sort();
  t.deepEqual([ours.kind, ours.apiVersion, rows(ours)], [theirs.kind, theirs.apiVersion, rows(theirs)]);
  t.log(await cp1.tkadm('upgrade', 'plan'));
  t.regex(await cp1.tkadm('upgrade', 'diff', TARGET), new RegExp(`^\\+ +image: .*kube-apiserver:${TARGET}`, 'm'));
  await cp1.tkadm('upgrade', 'apply', TARGET, '--dry-run');
  t.like(await cp1.exec(['tkadm', 'upgrade', 'apply', TARGET], { input: 'n\n' }), { code: 1 });
  t.is(await nodeFiles(cp1), before);

  const certificate = await cp1.readFile('/etc/kubernetes/pki/etcd/peer.crt');
  const upgrade = await cp1.exec(['tkadm', 'upgrade', 'apply', TARGET, '--yes']);
  t.log(`upgrade apply took ${upgrade.seconds} s`, upgrade.stdout, upgrade.stderr);
  t.is(upgrade.code, 0);
  t.notRegex(upgrade.stderr, /overwrites/);
  t.is(await serverVersion(cp1), TARGET);
  t.regex(await storedConfig(cp1), new RegExp(`kubernetesVersion: ${TARGET}`));
  t.regex(await manifest(cp1, 'etcd'), /etcd:3\.6/);
  t.not(await cp1.readFile('/etc/kubernetes/pki/etcd/peer.crt'), certificate);
  t.is(await cp1.kubectl('get', 'configmap', 'probe', '-o=jsonpath={.data.value}'), 'from before');
  t.notRegex(await cp1.kubectl('get', 'daemonsets,configmaps,serviceaccounts', '-n=kube-system'), /kube-proxy/);
  t.regex(await cp1.kubectl('get', 'configmap', 'coredns', '-n=kube-system', '-o=yaml'), /ttl 17/);
  t.regex(await imageOf(cp1, 'deployment/coredns'), /v1\.12\.1$/);
  t.regex(await cp1.tkadm('backup', 'verify', '--file', WAY_BACK), new RegExp(PREVIOUS_KUBERNETES_VERSION));
  t.deepEqual((await tkadmJson(cp1, 'upgrade', 'apply', TARGET, '--yes')).json.changes, []);

  await w1.tkadm('upgrade', 'node');
  t.regex(await w1.readFile('/var/lib/kubelet/config.yaml'), /maxPods: 77/);
  await w1.use(KUBERNETES_VERSION, { only: 'programs' });
  await Promise.all([cp1, w1].map((host) => host.sh('systemctl restart kubelet')));
  await Promise.all([cp1, w1].map((host) => kubeletIsUpgraded(cp1, host)));
});

hostTest('three control planes upgrade, one of them killed halfway, and lose no acknowledged write', async (t, lab) => {
  const { cp1, cp2, cp3, lb } = await lab.up({ cp1: 11, cp2: 12, cp3: 13, lb: 30 }, OLD);
  const planes = [cp1, cp2, cp3];
  await Promise.all(planes.map(addUpgradeImages));
  const endpoint = await startLoadBalancer(lb, planes);
  const printed = await cp1.tkadm(...INIT, `--control-plane-endpoint=${endpoint}`, '--upload-certs');
  await Promise.all([cp2, cp3].map((host) => host.tkadm(...controlPlaneArguments(printed))));
  await installPodNetwork(cp1, planes);
  await eventually(
    async () =>
      (await cp1.kubectl('get', 'pods', '-n=kube-system', '-l=component=kube-apiserver')).match(/Running/g)?.length ===
      3,
  );
  const joinedWith = (await manifest(cp3, 'etcd')).match(/--initial-cluster.*/g);
  const stopWriting = await keepWriting(lb, cp1);

  const { etcd = '' } = await processIds(cp3);
  await cp3.sh(`kill -STOP ${etcd}`);
  const refused = await tkadmJson(cp1, 'upgrade', 'apply', TARGET, '--yes');
  await cp3.sh(`kill -CONT ${etcd}`);
  t.is(refused.json.error?.code, 'etcd-quorum-at-risk', refused.stderr);

  const upgrade = async (host: TestHost, ...args: string[]) => {
    const { code, json, seconds, stderr } = await tkadmJson(host, 'upgrade', ...args);
    t.log(`${host.name}: ${seconds} s (${slowPhases(json)})`, stderr);
    if (code !== 0) throw new Error(stderr);
    return json.controlPlanesToDo;
  };
  t.deepEqual(await upgrade(cp1, 'apply', TARGET, '--yes'), ['cp2', 'cp3']);
  await killAfter(cp2, 'Updated /etc/kubernetes/manifests/etcd.yaml', 'upgrade', 'node');
  t.true(await cp2.exists(JOURNAL));
  t.deepEqual(await upgrade(cp2, 'node'), ['cp3']);
  t.regex(await imageOf(cp1, 'daemonset/kube-proxy'), new RegExp(PREVIOUS_KUBERNETES_VERSION));
  t.deepEqual(await upgrade(cp3, 'node'), []);
  t.regex(await imageOf(cp1, 'daemonset/kube-proxy'), new RegExp(TARGET));

  const { acknowledged, failed, longestGap } = await stopWriting();
  t.log(`${acknowledged.length} writes acknowledged, ${failed} failed, longest gap ${longestGap} ms`);
  const kept = (await cp1.kubectl('get', 'configmaps', '-o=jsonpath={.items[*].metadata.name}')).split(' ');
  t.true(acknowledged.length > 50);
  t.deepEqual(
    acknowledged.filter((name) => !kept.includes(name)),
    [],
  );
  t.deepEqual(await Promise.all(planes.map(serverVersion)), [TARGET, TARGET, TARGET]);
  t.deepEqual(await memberNames(cp2), ['cp1', 'cp2', 'cp3']);
  t.deepEqual((await manifest(cp3, 'etcd')).match(/--initial-cluster.*/g), joinedWith);
  t.false(await cp2.exists(JOURNAL));
  const again = await tkadmJson(
    cp1,
    'init',
    `--kubernetes-version=${TARGET}`,
    ...INIT.slice(2),
    `--control-plane-endpoint=${endpoint}`,
  );
  t.deepEqual(again.json.changes, [], again.stderr);
  t.notRegex(again.stderr, /manifests.*not as this config/);
});

hostTest('kubeadm upgrades a cluster that tkadm made', async (t, lab) => {
  const { cp1 } = await lab.up({ cp1: 11 }, OLD);
  await addUpgradeImages(cp1);
  await cp1.tkadm(...INIT);
  await Promise.all([installPodNetwork(cp1, [cp1]), cp1.use(KUBERNETES_VERSION, { only: 'programs' })]);
  await writeAndRead(cp1, 'from before');
  await cp1.kubectl('wait', '--for=create', 'serviceaccount/default', '-n=kube-system');
  const { code, stderr, seconds } = await cp1.exec(['kubeadm', 'upgrade', 'apply', TARGET, '--yes']);
  t.log(`kubeadm upgrade apply took ${seconds} s`);
  t.is(code, 0, stderr);
  t.is(await serverVersion(cp1), TARGET);
  t.regex(await imageOf(cp1, 'daemonset/kube-proxy'), new RegExp(TARGET));
  t.is(await cp1.kubectl('get', 'configmap', 'probe', '-o=jsonpath={.data.value}'), 'from before');
});

hostTest(
  'an upgrade warns before it asks, refuses a copy of a manifest, and is undone by a restore',
  async (t, lab) => {
    const { cp1 } = await lab.up({ cp1: 11 }, OLD);
    await addUpgradeImages(cp1);
    const ClusterConfiguration = {
      kubernetesVersion: `v${PREVIOUS_KUBERNETES_VERSION}`,
      networking: { podSubnet: '10.244.0.0/16' },
      scheduler: { extraArgs: [{ name: 'v', value: '1' }] },
      etcd: { local: { extraArgs: [{ name: 'wal-dir', value: '/var/lib/etcd/wal' }] } },
    };
    await cp1.tkadm('init', '--config', await writeConfig(cp1, { ClusterConfiguration }));
    await installPodNetwork(cp1, [cp1]);
    await writeAndRead(cp1, 'from before');
    const scheduler = '/etc/kubernetes/manifests/kube-scheduler.yaml';
    await cp1.sh(`sed -i 's/--v=1/--v=3/' ${scheduler}`);
    await cp1.sh('echo "maxPods: 77" >>/var/lib/kubelet/config.yaml');
    const declined = await cp1.exec(['tkadm', 'upgrade', 'apply', TARGET], { input: 'n\n' });
    t.regex(declined.stderr, /overwrites .*kube-scheduler\.yaml: --v was 3.*not confirmed/s);

    await cp1.sh(`cp ${scheduler} ${scheduler}.bak`);
    t.is((await tkadmJson(cp1, 'upgrade', 'apply', TARGET, '--yes')).json.error?.code, 'stray-manifest');
    await cp1.sh(`rm ${scheduler}.bak`);
    await cp1.tkadm('upgrade', 'apply', TARGET, '--yes');
    t.regex(await cp1.readFile('/var/lib/kubelet/config.yaml'), /maxPods: 77/);
    await writeAndRead(cp1, 'from after');

    await cp1.tkadm('restore', '--file', WAY_BACK, '--yes');
    t.is(await serverVersion(cp1), `v${PREVIOUS_KUBERNETES_VERSION}`);
    t.regex(await manifest(cp1, 'etcd'), /--wal-dir=.*etcd:3\.5/s);
    t.is(await cp1.kubectl('get', 'configmap', 'probe', '-o=jsonpath={.data.value}'), 'from before');
    t.notRegex(await cp1.tkadm('apply', '--dry-run'), /manifests\/etcd\.yaml/);
  },
);
