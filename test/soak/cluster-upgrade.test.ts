// A cluster that kubeadm made is imported and upgraded from one file, through real sshd and sudo.
import { allFinished } from '../hosts/command.js';
import {
  controlPlaneArguments,
  eventually,
  joinArguments,
  KUBERNETES_VERSION,
  PREVIOUS_KUBERNETES_VERSION,
  programPath,
  reachServiceByName,
  sharedLab,
} from '../hosts/index.js';
import { onHost } from '../hosts/places.js';
import { programsFolder, useKubeletFile, useKubeletPackage, withoutNodeAndTkadm } from '../support/kubelets.js';
import {
  actionsIn,
  cluster,
  clusterJson,
  FILE,
  FIVE,
  nodeLines,
  podNetwork,
  upWithWorkstation,
  watchReadyPods,
  webWithBudget,
} from '../support/whole-cluster.js';

const [OLD, NEW] = [`v${PREVIOUS_KUBERNETES_VERSION}`, `v${KUBERNETES_VERSION}`];
const API_SERVER = '/etc/kubernetes/manifests/kube-apiserver.yaml';

const onKubeadms = sharedLab(async (lab) => {
  const fixture = await upWithWorkstation(lab, { ...FIVE, w3: 23 }, { version: PREVIOUS_KUBERNETES_VERSION });
  const { desk, cp1, cp2, cp3, w1, w2, w3, all, endpoint } = fixture;
  await allFinished(all.map((host) => (host === w1 ? useKubeletPackage(host, desk) : useKubeletFile(host))));
  const printed = await cp1.kubeadm(
    'init',
    `--kubernetes-version=${OLD}`,
    `--control-plane-endpoint=${endpoint}`,
    '--pod-network-cidr=10.244.0.0/16',
    '--upload-certs',
  );
  for (const host of [cp2, cp3]) await host.kubeadm(...controlPlaneArguments(printed));
  await allFinished([w1, w2, w3].map((host) => host.kubeadm(...joinArguments(printed))));
  await cp1.apply(podNetwork(), ...webWithBudget());
  await cp2.sh(`sed -i 's/^    - kube-apiserver$/&\\n    - --event-ttl=2h/' ${API_SERVER}`);
  await w2.sh('echo "maxPods: 50" >>/var/lib/kubelet/config.yaml; systemctl restart kubelet');
  await cp1.kubectl('label', 'node/w1', 'disk=ssd');
  await cp1.kubectl('cordon', 'cp3');
  await withoutNodeAndTkadm(w2);
  for (const host of all) await host.use(KUBERNETES_VERSION, { only: 'images' });
  await cp1.kubectl('wait', '--for=jsonpath={.status.readyReplicas}=2', '--timeout=3m', 'deployment/web');
  await eventually(() => cp2.sh('pgrep -f -- --event-ttl=2[h]'), { what: 'the edit to take effect' });
  return fixture;
});

onKubeadms('the imported file has the edits, and its preview is empty', async (t, { desk, cp1 }) => {
  const file = await desk.tkadm('cluster', 'import', `--ssh=ops@${cp1.ipv4}`);
  t.log(file);
  t.regex(file, /event-ttl.*disk: ssd.*maxPods: 50/s);
  t.notRegex(file, /imageTag/);
  await desk.writeFile(
    FILE,
    file.replace('kind: Inventory', `$&\nprograms: ${onHost(await programsFolder(KUBERNETES_VERSION))}`),
  );
  t.like(await cluster(desk, 'apply --dry-run'), { code: 0, stdout: 'Nothing to change.\n', stderr: '' });
  t.like(await cluster(desk, 'apply'), { code: 0, stdout: 'Nothing to change.\n' });
  t.false(await cp1.exists('/etc/kubernetes/tkadm'));
  t.regex(await cp1.kubeadm('token', 'create', '--print-join-command'), /^kubeadm join/);
});

onKubeadms(
  'one changed line upgrades all but a worker that is off, and a budget is kept',
  async (t, { desk, cp1, cp2, w1, w2, w3 }) => {
    t.timeout(1_200_000);
    await cp1.kubectl('drain', 'w3', '--ignore-daemonsets');
    await cp1.kubectl('uncordon', 'w3');
    await w3.powerOff();
    await cp1.kubectl('wait', '--for=condition=Ready=Unknown', '--timeout=2m', 'node/w3');
    await desk.sh(`sed -i 's/^kubernetesVersion: .*/kubernetesVersion: ${NEW}/' ${FILE}`);
    const preview = await cluster(desk, 'apply --dry-run');
    t.log(preview.stderr);
    t.regex(preview.stdout, /^This upgrades the cluster from .*DaemonSet kube-system\/kube-proxy/s);
    t.regex(preview.stdout, /^w3 +worker +left out/m);
    t.regex(preview.stdout, /Pod default\/web-/);
    t.regex(preview.stderr, /^warning: cp1, cp2, cp3: etcd should be at/m);

    const fewest = await watchReadyPods(desk, cp1);
    const { code, stdout, stderr, seconds } = await cluster(desk, 'apply --yes');
    t.log(stdout, stderr, `${seconds} s`);
    t.is(code, 1);
    t.regex(stderr, /error: w3 is not done/);
    const { least, samples } = await fewest();
    t.log(`${samples} samples`);
    t.true(least >= 1 && samples > 20);
    t.deepEqual(await nodeLines(cp1), [
      `cp1 ${NEW} True`,
      `cp2 ${NEW} True`,
      `cp3 ${NEW} True cordoned`,
      `w1 ${NEW} True`,
      `w2 ${NEW} True`,
      `w3 ${OLD} Unknown`,
    ]);
    t.regex(await cp2.readFile(API_SERVER), new RegExp(`--event-ttl=2h.*kube-apiserver:${NEW}`, 's'));
    t.notRegex(await cp1.readFile(API_SERVER), /event-ttl/);
    t.regex(await w2.readFile('/var/lib/kubelet/config.yaml'), /maxPods: 50/);
    t.regex(await w1.sh('dpkg -l kubelet'), new RegExp(`^hi +kubelet +${KUBERNETES_VERSION}`, 'm'));
    t.regex(await cp1.kubectl('get', 'daemonset/kube-proxy', '-nkube-system', '-o=wide'), new RegExp(NEW));
  },
);

onKubeadms('a budget that blocks is named, and costs no pod', async (t, { desk, cp1, w3 }) => {
  await w3.powerOn();
  await cp1.kubectl('wait', '--for=condition=Ready', '--timeout=2m', 'node/w3');
  await cp1.apply(...webWithBudget({ name: 'alone', replicas: 1, nodeName: 'w3' }));
  await cp1.kubectl('wait', '--for=jsonpath={.status.readyReplicas}=1', '--timeout=2m', 'deployment/alone');
  const pods = () => cp1.kubectl('get', 'pods', '-l=app=alone', '-o=jsonpath={..uid}');
  const before = await pods();
  const { code, stderr } = await cluster(desk, 'apply --yes --drain-timeout=5s');
  t.log(stderr);
  t.is(code, 1);
  t.regex(stderr, /w3: .*default\/alone/);
  t.is(await pods(), before);
  t.is((await nodeLines(cp1)).at(-1), `w3 ${OLD} True`);
  await cp1.kubectl('delete', 'deployment/alone', 'pdb/alone');
});

onKubeadms('the next run finishes that worker, and kubeadm still works', async (t, { desk, cp1, w1, w3 }) => {
  const { w3: actions, ...others } = actionsIn((await clusterJson(desk, 'apply --yes')).json);
  t.regex(actions, /drain.* kubelet$/);
  t.deepEqual(Object.values(others), ['', '', '', '', '']);
  t.is((await nodeLines(cp1)).at(-1), `w3 ${NEW} True`);
  t.notRegex(await cp1.kubectl('get', 'configmaps', '-nkube-system'), /tkadm-upgrade/);
  t.like(await cluster(desk, 'apply'), { code: 0, stdout: 'Nothing to change.\n' });
  t.like(await reachServiceByName(cp1, { from: w3, to: w1 }), { answer: 'hello from w1' });
  const kubeadm = onHost(await programPath('kubeadm', KUBERNETES_VERSION));
  t.regex(await cp1.run([kubeadm, 'upgrade', 'plan', NEW]), /Cluster version: 1\.34/);
});
