// Lines from public scripts. Each runs once with kubeadm and once with tkadm behind a link named kubeadm.

import { eventually, hostTest, KUBERNETES_VERSION, type Lab, type TestHost } from '../hosts/index.js';
import type { Tool } from '../parity/files.js';
import { asKubeadm, EDIT_KUBE_PROXY } from '../support/scripts.js';

const LONG_NAME = 'n'.repeat(64);
const INIT = `kubeadm init --kubernetes-version "$(kubeadm version -o short)" --control-plane-endpoint=10.213.0.11: --upload-certs`;
// With a version in it, kubeadm asks no server for one.
const UPLOAD = 'kubeadm init phase upload-certs --upload-certs --config /root/cluster.yaml';

const ON_CONTROL_PLANE = [
  "grep 'initialized successfully' init.out",
  'tail -n 2 init.out',
  'tail -n 12 init.out | head -n 3',
  "grep -A 2 'kubeadm join' init.out | head -n 3",
  "grep -A 3 'Then you can join any number of worker nodes' init.out",
  "grep -A 4 'You can now join any number of control-plane nodes' init.out",
  "grep -A 1 'Using certificate key' init.out",
  "grep 'Using token' init.out",
  "sed -n '/initialized successfully/,$p' init.out | grep -nE 'mkdir|sudo|export|kubeadm join'",
  "kubeadm token list | grep 'default bootstrap' | tr -s ' '",
  "kubeadm token list | grep 'Proxy for managing TTL' | tr -s ' '",
  "kubeadm token create --print-join-command | grep 'kubeadm join'",
  `kubeadm config print init-defaults | sed 's/kubernetesVersion: 1.34.0/kubernetesVersion: ${KUBERNETES_VERSION}/' | sed -n '/^apiServer/,$p' | tee cluster.yaml | grep ${KUBERNETES_VERSION}`,
  `${UPLOAD} | sed -n 3p`,
  `${UPLOAD} | grep -vw -e certificate -e Namespace`,
  `${UPLOAD} --skip-certificate-key-print`,
  `${EDIT_KUBE_PROXY} >/dev/null; kubectl -n kube-system get cm kube-proxy -o 'jsonpath={.data.config\\.conf}'`,
  "kubectl -n kube-system get cm kubelet-config -o 'jsonpath={.data.kubelet}{.metadata.annotations}'",
  "kubeadm certs check-expiration | grep -E '^(CERTIFICATE|apiserver) ' | tr -s ' ' | sed 's/ [0-9:]* UTC//'",
  "kubeadm certs renew all | grep -o 'Done renewing certificates'",
];

const ON_WORKER = [
  "sh join.sh | grep 'This node has joined the cluster'",
  'cat /var/lib/kubelet/config.yaml /var/lib/kubelet/instance-config.yaml',
  "kubeadm upgrade node | grep 'successfully upgraded'",
];

/** What differs from one cluster to the next, and the spaces that kubeadm leaves at the ends of lines. */
const steady = (output: string) =>
  output
    .replace(/(?<!hash":"sha256:)\b[\da-f]{64}\b/g, 'HEX')
    .replace(/\b\w{6}\.\w{16}\b/g, 'TOKEN')
    .replace(/\d+[hm] \S+Z/g, 'TIME')
    .replace(/ +$/gm, '');

async function outputsOf(tool: Tool, lab: Lab) {
  const { cp1, w1 } = await lab.up({ cp1: 11, w1: 21 });
  const [onControlPlane, onWorker] = [await asKubeadm(tool, cp1), await asKubeadm(tool, w1)];
  const outputs: Record<string, string> = {};
  await onControlPlane(`${INIT} > init.out`);
  for (const line of ON_CONTROL_PLANE) outputs[line] = steady(await onControlPlane(line));
  await w1.writeFile('/root/join.sh', await onControlPlane('tail -n 2 init.out'));
  for (const line of ON_WORKER) outputs[line] = steady(await onWorker(line));
  await onWorker('kubeadm reset -f');
  return { outputs, cp1, w1, join: (await w1.readFile('/root/join.sh')).trimEnd() };
}

const hasNode = async (cp1: TestHost, name: string) => (await cp1.kubectl('get', 'nodes', '-o=name')).includes(name);

hostTest('scripts get from tkadm what they get from kubeadm', async (t, lab) => {
  const kubeadm = await outputsOf('kubeadm', lab);
  // kubeadm reports success for a name that is too long, and the node never registers.
  await kubeadm.w1.sh(`${kubeadm.join} --node-name ${LONG_NAME}`);
  const refusal = async () => /Unable to register node.*63/.test(await kubeadm.w1.sh('journalctl -u kubelet'));
  await eventually(refusal, { what: 'the API server to refuse the Node' });
  t.false(await hasNode(kubeadm.cp1, LONG_NAME));
  await Promise.all([kubeadm.cp1.destroy(), kubeadm.w1.destroy()]);

  const { outputs, cp1, w1, join } = await outputsOf('tkadm', lab);
  t.deepEqual(outputs, kubeadm.outputs);
  t.deepEqual(
    Object.keys(outputs).filter((line) => outputs[line]?.trim() === ''),
    [],
  );
  t.regex(Object.values(outputs).join(), /strictARP: true.*metricsBindAddress: 0\.0\.0\.0:10249\nmode: iptables/s);

  const longJoin = `${join.replace('kubeadm', 'tkadm')} --node-name ${LONG_NAME}`;
  const { code, stderr } = await w1.exec(['sh', '-c', longJoin]);
  t.is(code, 2);
  t.regex(stderr, /has 64 characters.*at most 63.*node-labels/s);
  const nodeRegistration = { kubeletExtraArgs: [{ name: 'node-labels', value: 'kubernetes.io/hostname=short' }] };
  const config = { apiVersion: 'kubeadm.k8s.io/v1beta4', kind: 'JoinConfiguration', nodeRegistration };
  await w1.writeFile('/root/join.json', JSON.stringify(config));
  await w1.sh(`${longJoin} --config /root/join.json`);
  t.true(await hasNode(cp1, LONG_NAME), "the hint's way to keep the name works");
});
