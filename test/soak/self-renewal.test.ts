// Certificates that look after themselves: the kubelets' serving ones, and the control plane's.
import { setTimeout } from 'node:timers/promises';
import { generateKey } from '../../lib/model/pki/keys.js';
import { createSigningRequest } from '../../lib/model/pki/request.js';
import { eventually, hostTest, joinArguments, KUBERNETES_VERSION, sharedLab, type TestHost } from '../hosts/index.js';
import { tkadmJson, writeConfig } from '../support/hosts.js';
import {
  actionsIn,
  cluster,
  clusterJson,
  documentsFor,
  upWithWorkstation,
  writeClusterFile,
} from '../support/whole-cluster.js';

const API_SERVER = '/etc/kubernetes/manifests/kube-apiserver.yaml';
const checkOf = async (host: TestHost, name: string) =>
  (await tkadmJson(host, 'status')).json.checks.find((check) => check.name === name);

const onThree = sharedLab(async (lab) => {
  const fixture = await upWithWorkstation(lab, { cp1: 11, w1: 21, w2: 22 });
  const documents = documentsFor(fixture.all, fixture.endpoint);
  await writeClusterFile(fixture.desk, documents);
  const made = await cluster(fixture.desk, 'apply --yes');
  if (made.code !== 0) throw new Error(made.stderr);
  return { ...fixture, documents };
});

async function verifies(cp1: TestHost, { ipv4 }: TestHost): Promise<boolean> {
  return (
    (await cp1.exec(['curl', '-s', '--cacert', '/etc/kubernetes/pki/ca.crt', `https://${ipv4}:10250/healthz`])).code ===
    0
  );
}

/** Asks for a serving certificate with a node's own credentials, and gives the verdict. */
async function verdictFor(cp1: TestHost, node: TestHost, addresses: string[], dnsNames = [node.name]): Promise<string> {
  const identity = {
    commonName: `system:node:${node.name}`,
    organizations: ['system:nodes'],
    dnsNames,
    addresses,
    usages: [],
  };
  const request = btoa(createSigningRequest(identity, await generateKey('ECDSA-P256')));
  const spec = { request, signerName: 'kubernetes.io/kubelet-serving', usages: ['digital signature', 'server auth'] };
  const input = JSON.stringify({
    apiVersion: 'certificates.k8s.io/v1',
    kind: 'CertificateSigningRequest',
    metadata: { generateName: 'asked-' },
    spec,
  });
  const name = (
    await node.run(['kubectl', '--kubeconfig=/etc/kubernetes/kubelet.conf', 'create', '-f-', '-o=name'], { input })
  ).trim();
  const verdict = () => cp1.kubectl('get', name, '-o=jsonpath={range .status.conditions[*]}{.type}: {.message}{end}');
  return eventually(verdict, { what: 'a verdict' });
}

onThree(
  'the API server verifies kubelets only once all of them have a certificate',
  async (t, { desk, documents, cp1, w1, w2 }) => {
    const setting = { TkadmConfiguration: { kubeletServingCertificates: true } };
    await cp1.tkadm('apply', '--yes', '--config', await writeConfig(cp1, setting));
    await w1.tkadm('apply', '--yes');
    await eventually(async () => (await verifies(cp1, cp1)) && verifies(cp1, w1), { what: 'two certificates' });
    t.regex(await cp1.tkadm('apply', '--yes'), /does not verify kubelets yet, since the kubelet of w2/);
    t.notRegex(await cp1.readFile(API_SERVER), /kubelet-certificate-authority/);
    t.like(await checkOf(cp1, 'serving certificates'), { state: 'warning' });

    await writeClusterFile(desk, { ...documents, ...setting });
    t.deepEqual(actionsIn((await clusterJson(desk, 'apply --yes')).json), {
      cp1: 'verify-kubelets',
      w1: '',
      w2: 'change',
    });
    t.true(await verifies(cp1, w2));
    t.regex(await cp1.readFile(API_SERVER), /--kubelet-certificate-authority=\/etc\/kubernetes\/pki\/ca.crt/);
    t.is(await cp1.kubectl('get', '--raw=/api/v1/nodes/w2/proxy/healthz'), 'ok');
    t.like(await cluster(desk, 'apply --prune'), { code: 0, stdout: 'Nothing to change.\n' });
    t.notRegex(await cp1.tkadm('config', 'export'), /kubelet-certificate-authority/);
    t.is(
      await cp1.kubectl('get', 'clusterrolebinding/kubeadm:node-autoapprove-bootstrap', '-o=jsonpath={.kind}'),
      'ClusterRoleBinding',
    );
  },
);

onThree(
  'a worker gets nothing but its own name and address, whatever its Node says',
  async (t, { desk, cp1, w1, w2 }) => {
    t.regex(await verdictFor(cp1, w1, [w1.ipv4]), /^Approved/);
    t.regex(await verdictFor(cp1, w1, [w1.ipv4, '10.213.0.77']), /^Denied: 10.213.0.77 is not among those pinned/);
    t.regex((await cluster(desk, 'status')).stdout, /system:node:w1 was denied a serving certificate/);

    await w1.sh('systemctl stop kubelet');
    await cp1.kubectl('delete', '-ntkadm-node-addresses', 'configmap/w1');
    const claimed = [w1.ipv4, cp1.ipv4, desk.ipv4, w2.ipv4, '10.96.0.1', '127.0.0.1'];
    const addresses = claimed.map((address) => ({ type: 'InternalIP', address }));
    await cp1.kubectl(
      'patch',
      'node/w1',
      '--subresource=status',
      '--type=merge',
      '-p',
      JSON.stringify({ status: { addresses } }),
    );
    for (const address of [cp1.ipv4, desk.ipv4])
      t.regex(await verdictFor(cp1, w1, [address]), /^Denied: .* clients know the API server/);
    t.regex(await verdictFor(cp1, w1, [w2.ipv4]), /^Denied: .* of the node w2/);
    for (const address of ['10.96.0.1', '127.0.0.1']) t.regex(await verdictFor(cp1, w1, [address]), /^Denied/);
    t.regex(await verdictFor(cp1, w1, [], ['kubernetes.default.svc']), /^Denied/);
    t.regex(await verdictFor(cp1, w2, [w2.ipv4]), /^Approved/);
    await w1.sh('systemctl start kubelet');
  },
);

onThree('turning it off leaves logs working, and no approver', async (t, { desk, documents, cp1 }) => {
  await writeClusterFile(desk, { ...documents, TkadmConfiguration: { kubeletServingCertificates: false } });
  t.like(await cluster(desk, 'apply --yes'), { code: 0 });
  t.notRegex(await cp1.readFile(API_SERVER), /kubelet-certificate-authority/);
  t.is(await cp1.kubectl('get', '--raw=/api/v1/nodes/w1/proxy/healthz'), 'ok');
  t.false(await cp1.exists('/etc/systemd/system/tkadm-approver.service'));
  t.like(await cluster(desk, 'apply'), { code: 0, stdout: 'Nothing to change.\n' });
});

hostTest('with certificates of two minutes, the timer keeps a cluster alive past their end', async (t, lab) => {
  const { cp1, w1 } = await lab.up({ cp1: 11, w1: 21 });
  const config = await writeConfig(cp1, {
    ClusterConfiguration: { kubernetesVersion: `v${KUBERNETES_VERSION}`, certificateValidityPeriod: '2m' },
    TkadmConfiguration: { renewCertificates: true },
  });
  const printed = await cp1.tkadm('init', '--config', config);
  await cp1.sh('cp /etc/kubernetes/admin.conf /root/first.conf');
  await setTimeout(150_000);
  t.not((await cp1.exec(['kubectl', '--kubeconfig=/root/first.conf', 'get', 'nodes'])).code, 0);
  // A join needs the API server, etcd and the controller manager.
  await w1.tkadm(...joinArguments(printed));
  t.is(await eventually(() => cp1.kubectl('get', '--raw=/api/v1/nodes/w1/proxy/healthz'), { what: 'the API' }), 'ok');
  const renewal = await checkOf(cp1, 'renewal');
  t.is(renewal.state, 'ok');
  t.regex(renewal.detail, /last renewed at/);

  await cp1.sh('mv /etc/kubernetes/pki/front-proxy-ca.key /root');
  const failure = async () => (await checkOf(cp1, 'renewal')).problems[0]?.message;
  t.regex(
    await eventually(failure, { what: 'the failure to show', timeout: 150_000, interval: 5_000 }),
    /external: front-proxy-client/,
  );
  await eventually(() => cp1.tkadm('reset', '--force'), { what: 'a reset between two renewals' });
  t.notRegex(await cp1.sh('systemctl list-timers --all; ls /etc/systemd/system'), /tkadm-renew/);
});
