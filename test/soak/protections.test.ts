import {
  controlPlaneArguments,
  eventually,
  joinArguments,
  KUBERNETES_VERSION,
  scriptPod,
  sharedLab,
  type TestHost,
} from '../hosts/index.js';
import { etcdctl } from '../support/control-planes.js';
import { nodeFiles, nodeNames, tkadmJson, writeConfig } from '../support/hosts.js';

const KEY_FILE = '/etc/kubernetes/pki/hardening/encryption.yaml';
const PASSWORD_FILE = '/etc/kubernetes/tkadm/node-password.json';
const KUBELET_CERTIFICATE = '/var/lib/kubelet/pki/kubelet-client-current.pem';

const clusterTest = sharedLab(async (lab) => {
  const hosts = await lab.up({ cp1: 11, cp2: 12, w1: 21, other: 22 });
  const config = await writeConfig(hosts.cp1, {
    ClusterConfiguration: { kubernetesVersion: `v${KUBERNETES_VERSION}`, controlPlaneEndpoint: hosts.cp1.ipv4 },
    TkadmConfiguration: { hardening: { profile: 'standard' }, nodePasswords: true },
  });
  const init = ['init', `--config=${config}`, '--upload-certs'];
  const printed = await hosts.cp1.tkadm(...init);
  return { ...hosts, init, printed, join: joinArguments(printed) };
});

async function requests(controlPlane: TestHost) {
  const { items } = JSON.parse(await controlPlane.kubectl('get', 'csr', '-o=json'));
  return items.map(({ metadata, spec, status }) => ({
    name: metadata.name,
    user: spec.username,
    verdict: status.conditions?.[0]?.reason,
    isIssued: Boolean(status.certificate),
  }));
}

clusterTest('a second control plane reads a Secret that is unreadable in etcd', async (t, { cp1, cp2, printed }) => {
  await cp1.kubectl('create', 'secret', 'generic', 'probe', '--from-literal=word=swordfish');
  const stored = await etcdctl(cp1, 'get', '/registry/secrets/default/probe');
  t.true(stored.includes('k8s:enc:secretbox:v1:key1:'), stored);
  t.false(stored.includes('swordfish'));

  const join = controlPlaneArguments(printed);
  const before = await nodeFiles(cp2);
  const keyless = await tkadmJson(cp2, ...join.slice(0, -2));
  t.true(keyless.json.error.message.includes(KEY_FILE));
  t.is(await nodeFiles(cp2), before);

  await cp2.tkadm(...join);
  const read = ['get', 'secret', 'probe', '-o=jsonpath={.data.word}', `--server=https://${cp2.ipv4}:6443`];
  t.is(atob(await cp2.kubectl(...read)), 'swordfish');
  t.is(await cp2.run(['stat', '-c%a', KEY_FILE]), '600\n');
  await eventually(() => cp2.sh('grep /secrets/probe /var/log/kubernetes/audit/audit.log'), { timeout: 5_000 });
});

clusterTest('a privileged pod is refused in default while kube-proxy runs', async (t, { cp1, cp2 }) => {
  for (const { ipv4 } of [cp1, cp2]) {
    const run = ['run', 'root', '--image=unused', '--privileged', `--server=https://${ipv4}:6443`];
    await t.throwsAsync(cp1.kubectl(...run), { message: /violates PodSecurity "baseline:latest": privileged/ });
  }
  await t.notThrowsAsync(cp1.apply(scriptPod('plain', cp1, 'true')));
  await cp1.kubectl('rollout', 'status', 'daemonset/kube-proxy', '-n=kube-system', '--timeout=60s');
  const query = '-o=jsonpath={.items[*].status.phase} {.items[0].spec.containers[0].securityContext.privileged}';
  t.is(await cp1.kubectl('get', 'pods', '-n=kube-system', '-l=k8s-app=kube-proxy', query), 'Running Running true');
});

clusterTest('each control plane runs an approver without root, and init again changes nothing', async (t, fixture) => {
  const { cp1, cp2, init } = fixture;
  for (const host of [cp1, cp2]) {
    t.is(await host.sh('systemctl is-enabled tkadm-approver'), 'enabled\n');
    const status = await host.sh('cat /proc/$(systemctl show --value -p MainPID tkadm-approver)/status');
    t.regex(status, /^Uid:(\s65534){4}$/m);
    t.regex(status, /^CapPrm:\s0+$/m);
    t.log(/^VmRSS.*/m.exec(status)?.[0]);
  }
  t.like((await tkadmJson(cp1, ...init)).json, { changes: { length: 0 } });
});

clusterTest('a second host gets no certificate for a taken name, by tkadm or by kubeadm', async (t, fixture) => {
  const { cp1, w1, other, join } = fixture;
  // From here on the second control plane's approver does the work.
  await cp1.sh('systemctl stop tkadm-approver');
  const joined = await tkadmJson(w1, ...join);
  t.is(joined.code, 0, joined.stderr);
  t.log(`joined in ${joined.seconds.toFixed(1)} s`);
  await w1.tkadm('reset', '--force');
  const earlier = (await requests(cp1)).map(({ name }) => name);

  // The Node is not Ready, so neither client stops itself.
  for (const name of ['w1', 'cp1']) {
    const { json } = await tkadmJson(other, ...join, `--node-name=${name}`);
    t.like(json.error, { code: 'node-name-taken', phase: 'kubelet-start' });
    t.regex(json.error.message, /another node password/);
  }
  await other.tkadm('reset', '--force');

  // kubeadm's upgrade makes the binding for automatic approval again, as this phase does.
  const cluster = await writeConfig(cp1, { ClusterConfiguration: { kubernetesVersion: `v${KUBERNETES_VERSION}` } });
  await cp1.kubeadm('init', 'phase', 'bootstrap-token', `--config=${cluster}`);
  const bootstrapToken = { apiServerEndpoint: join[1], token: join[3], caCertHashes: [join[5]] };
  const config = await writeConfig(other, {
    JoinConfiguration: {
      discovery: { bootstrapToken },
      nodeRegistration: { name: 'w1' },
      timeouts: { tlsBootstrap: '6s' },
    },
  });
  t.not((await other.exec(['kubeadm', 'join', `--config=${config}`])).code, 0);
  t.false(await other.exists(KUBELET_CERTIFICATE));
  const attempts = (await requests(cp1)).filter(({ name }) => !earlier.includes(name));
  t.deepEqual(attempts.map(({ verdict = 'pending', isIssued }) => `${verdict} ${isIssued}`).sort(), [
    'NodeNameTaken false',
    'NodeNameTaken false',
    'pending false',
  ]);
  await other.tkadm('reset', '--force');
});

clusterTest('the true node rejoins after reset, and renews its own certificate', async (t, { cp1, w1, join }) => {
  const password = await w1.readFile(PASSWORD_FILE);
  await w1.tkadm(...join);
  t.is(await w1.readFile(PASSWORD_FILE), password);
  t.false(await w1.exists('/etc/kubernetes/bootstrap-kubelet.conf'));
  const own = (await requests(cp1)).filter(({ user }) => user === 'system:node:w1');
  t.deepEqual(
    own.map(({ verdict, isIssued }) => `${verdict} ${isIssued}`),
    ['AutoApproved true', 'AutoApproved true'],
  );
});

clusterTest('deleting the Node frees its name, and reset removes the approver', async (t, fixture) => {
  const { cp1, cp2, w1, other, join } = fixture;
  await cp2.tkadm('reset', '--force');
  t.is((await cp2.exec(['systemctl', 'is-active', 'tkadm-approver'])).stdout, 'inactive\n');
  t.is(await cp2.sh('find /etc/systemd/system /etc/kubernetes -name "*approver*" -o -name encryption.yaml'), '');
  t.true(await cp2.exists(PASSWORD_FILE));

  await cp1.tkadm('approver', 'install');
  await w1.tkadm('reset', '--force');
  await cp1.kubectl('delete', 'node', 'w1');
  await other.tkadm(...join, '--node-name=w1');
  t.deepEqual(await nodeNames(cp1), ['cp1', 'cp2', 'w1']);
  t.like((await tkadmJson(w1, ...join)).json.error, { code: 'node-name-taken' });
});
