import { eventually, hostTest, joinArguments, KUBERNETES_VERSION } from '../hosts/index.js';
import { tkadmJson, writeConfig } from '../support/hosts.js';

async function status(host) {
  const { code, json } = await tkadmJson(host, 'status');
  const failing = json.checks.filter(({ state }) => state !== 'ok');
  const problems = Object.fromEntries(
    failing.map(({ name, problems }) => [name, problems.map(({ message, hint }) => `${message} ${hint}`).join('\n')]),
  );
  return { code, ...json, problems };
}

hostTest('status explains a cluster that kubeadm made, also while its API server is down', async (t, lab) => {
  const { cp1, w1 } = await lab.up({ cp1: 11, w1: 21 });
  t.like(await status(w1), { code: 1, role: 'none' });
  const config = await writeConfig(cp1, {
    ClusterConfiguration: { kubernetesVersion: `v${KUBERNETES_VERSION}`, certificateValidityPeriod: '240h' },
    KubeletConfiguration: { serverTLSBootstrap: true },
  });
  await w1.sh(`sed -i 's|/pause:[^"]*|/pause:3.6|' /etc/containerd/config.toml && systemctl restart containerd`);
  await w1.tkadm(...joinArguments(await cp1.kubeadm('init', '--config', config)), '--node-name=named');

  const fresh = await status(cp1);
  t.like(fresh, { code: 1, role: 'control-plane', healthy: false });
  t.deepEqual(Object.keys(fresh.problems), ['certificates', 'node', 'CSRs'], JSON.stringify(fresh.problems));
  t.regex(fresh.problems.node, /NotReady for want of a pod network/);
  t.regex(fresh.problems.CSRs, /system:node:cp1 is pending.*kubectl certificate approve csr-/);
  t.regex(fresh.problems.certificates, /apiserver expires at .*certs renew/);
  t.is(fresh.checks.find(({ name }) => name === 'etcd members').detail, 'cp1 (leader); alarms: none');

  await w1.sh('echo "maxPods: 7" >>/var/lib/kubelet/config.yaml');
  const worker = await status(w1);
  t.like(worker, { role: 'worker', nodeName: 'named' });
  t.regex(worker.problems.runtime, /starts pods with \S+pause:3.6/);
  t.regex(worker.problems.files, /config.yaml differs from the cluster's config in maxPods /);

  await cp1.installCni('10.244.0.0/24');
  await cp1.kubectl('wait', '--for=condition=Ready', '--timeout=1m', 'node/cp1');
  const table = await cp1.tkadm('status');
  t.log(table);
  t.regex(table, /^cp1 \(control-plane\) is healthy\n\nCHECK +STATE +DETAIL\n/);

  await cp1.sh(
    `sed -i 's/--allow-privileged/--allow-priviliged/' /etc/kubernetes/manifests/kube-apiserver.yaml; ctr -n k8s.io tasks kill -s KILL $(ctr -n k8s.io containers list -q 'labels."io.kubernetes.container.name"==kube-apiserver'); systemctl restart kubelet`,
  );
  const down = await eventually(
    async () => {
      const now = await status(cp1);
      return /unknown flag: --allow-priviliged/.test(now.problems['kube-apiserver'] ?? '') && now;
    },
    { what: 'status to name the flag' },
  );
  t.like(down, { code: 1, problems: { etcd: undefined, 'etcd members': undefined, kubelet: undefined } });
  t.regex(down.problems['cluster API'], /cannot reach/);
  await w1.sh('systemctl stop kubelet');
  t.regex((await status(w1)).problems.kubelet, /stopped.*systemctl start kubelet/);
});
