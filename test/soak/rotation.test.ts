// Three control planes and a worker get new keys while they are in use.
import { X509Certificate } from 'node:crypto';
import { eventually, joinArguments, reachServiceByName, scriptPod, sharedLab } from '../hosts/index.js';
import { nodeFiles, nodeNames } from '../support/hosts.js';
import { rotate, startCaller, startWriter, storedAs } from '../support/rotation.js';
import { cluster, clusterJson, documentsFor, upWithWorkstation, writeClusterFile } from '../support/whole-cluster.js';

const PKI = '/etc/kubernetes/pki';
const ENCRYPTION = `${PKI}/hardening/encryption.yaml`;

const onFour = sharedLab(async (lab) => {
  const fixture = await upWithWorkstation(lab, { cp1: 11, cp2: 12, cp3: 13, w1: 21 });
  const { desk, all, endpoint, cp1, w1 } = fixture;
  await writeClusterFile(desk, {
    ...documentsFor(all, endpoint),
    TkadmConfiguration: { kubeletServingCertificates: true },
  });
  const made = await cluster(desk, 'apply --yes');
  if (made.code !== 0) throw new Error(made.stderr);
  await eventually(() => cp1.kubectl('get', 'serviceaccount/default'), { what: 'the default account' });
  return { ...fixture, callsSoFar: await startCaller(cp1, w1) };
});

const filesOn = (hosts) => Promise.all(hosts.map(nodeFiles));
const countIn = (pem: string) => pem.match(/BEGIN CERTIFICATE/g)?.length;
const withToken = (desk, endpoint, token) =>
  desk.sh(`curl -sk -o /dev/null -w '%{http_code}' -H 'Authorization: Bearer ${token}' https://${endpoint}/api`);

async function expectSettled(t, desk) {
  t.like(await cluster(desk, 'apply'), { code: 0, stdout: 'Nothing to change.\n' });
  await expectHealthy(t, desk);
}

async function expectHealthy(t, desk) {
  const isHealthy = async () => (await cluster(desk, 'status')).code === 0;
  await eventually(isHealthy, { what: 'a healthy cluster', timeout: 250_000 }).catch(async () =>
    t.fail((await cluster(desk, 'status')).stdout),
  );
}

onFour(
  'a rotation does not start with an external CA, a sick control plane or one out of reach',
  async (t, { desk, all, cp2, cp3 }) => {
    const refusal = async () => (await clusterJson(desk, 'rotate ca --yes')).json.error;
    await cp2.sh(`mv ${PKI}/ca.key /root`);
    t.like(await refusal(), { code: 'external-ca', host: 'cp2' });
    await cp2.sh(`mv /root/ca.key ${PKI}; systemctl stop kubelet`);
    t.like(await refusal(), { code: 'unhealthy-cluster', problems: [{ subject: 'cp2' }] });
    await cp2.sh('systemctl start kubelet');
    await cp3.sh('systemctl stop sshd');
    t.like(await refusal(), { code: 'invalid-inventory', problems: [{ subject: 'cp3' }] });
    await cp3.sh('systemctl start sshd');
    await expectSettled(t, desk);

    const before = await filesOn(all);
    const preview = await cluster(desk, 'rotate ca --dry-run');
    t.log(preview.stdout, preview.stderr);
    t.regex(preview.stdout, /^cp1, cp2, cp3 +control-plane +trust, sign, clients, servers /m);
    t.notRegex(preview.stdout, /PRIVATE KEY|LS0tLS1CRUdJTiBSU0E/);
    t.like(await cluster(desk, 'rotate ca', { input: 'n\n' }), { code: 1 });
    t.deepEqual(await filesOn(all), before);
  },
);

onFour('all CAs are replaced under a writer and an old pod, and then the old ones open nothing', async (t, fixture) => {
  const { desk, all, cp1, cp2, w1, callsSoFar } = fixture;
  await cp1.sh(`cp -r /etc/kubernetes /root/old`);
  await desk.writeFile('/root/writer.conf', await cp1.readFile('/etc/kubernetes/admin.conf'));
  const stopWriting = startWriter(desk);
  t.teardown(stopWriting);
  const first = await rotate(t, desk, 'ca');
  t.log(first.stdout, first.stderr);
  t.regex(first.stdout, /default\/caller.*--finish/s);
  t.regex((await cluster(desk, 'status')).stdout, /rotation of ca .* has not been finished/);
  t.regex(await cp2.tkadm('status'), /rotation.*ca, at the stage ready/);
  t.like(await clusterJson(desk, 'rotate encryption-key --yes'), { json: { error: { code: 'rotation-under-way' } } });
  t.like(await cluster(desk, 'apply'), { code: 0, stdout: 'Nothing to change.\n' });

  await desk.writeFile('/root/new.conf', (await cluster(desk, 'kubeconfig')).stdout);
  await desk.sh('mv /root/new.conf /root/writer.conf');
  t.log((await rotate(t, desk, 'ca --finish')).stdout);
  const { written, errors, longestGap } = await stopWriting();
  const calls = await callsSoFar();
  t.log(`${written.length} writes, at most ${longestGap} ms apart, and ${calls.worked} calls from the pod`, errors);
  const stored = (await cp1.kubectl('get', 'configmaps', '-o=name')).split('\n');
  t.deepEqual(
    written.filter((name) => !stored.includes(name)),
    [],
  );
  t.deepEqual(
    errors.filter((error) => /x509|tls:|Unauthorized|logged in/.test(error)),
    [],
  );
  t.true(written.length > 50 && calls.worked > 50);
  t.deepEqual(calls.errors, []);

  const asOldAdmin = await cp1.exec(['kubectl', '--kubeconfig=/root/old/super-admin.conf', 'get', 'nodes']);
  t.regex(asOldAdmin.stderr, /logged in|credentials/);
  const old = '/root/old/pki';
  for (const { ipv4 } of all.slice(0, 3)) {
    const ask = (port, client, path) =>
      cp1.exec(['curl', '-skf', `--cert`, `${client}.crt`, '--key', `${client}.key`, `https://${ipv4}:${port}${path}`]);
    t.is((await ask(2379, `${PKI}/etcd/healthcheck-client`, '/version')).code, 0);
    t.not((await ask(2379, `${old}/etcd/healthcheck-client`, '/version')).code, 0);
    t.is((await ask(10250, `${PKI}/apiserver-kubelet-client`, '/healthz')).code, 0);
    t.not((await ask(10250, `${old}/apiserver-kubelet-client`, '/healthz')).code, 0);
  }
  for (const name of ['ca', 'front-proxy-ca', 'etcd/ca', 'apiserver', 'etcd/peer', 'apiserver-etcd-client'])
    t.not(await cp1.readFile(`${PKI}/${name}.key`), await cp1.readFile(`${old}/${name}.key`), name);
  const oldKey = (await cp1.readFile(`${old}/ca.key`)).split('\n')[5];
  for (const host of all) t.is(await host.sh(`grep -rlF '${oldKey}' /etc/kubernetes /var/lib/kubelet/pki || true`), '');
  const ca = await cp1.readFile(`${PKI}/ca.crt`);
  const entry = (object, key) => cp1.kubectl('get', ...object.split(' '), `-o=go-template={{index .data "${key}"}}`);
  t.deepEqual(
    [countIn(ca), await w1.readFile(`${PKI}/ca.crt`), await entry('configmap/kube-root-ca.crt', 'ca.crt')],
    [1, ca, ca],
  );
  t.is(await entry('-nkube-system configmap/extension-apiserver-authentication', 'client-ca-file'), ca);
  t.true(
    new X509Certificate(await w1.readFile('/var/lib/kubelet/pki/kubelet-server-current.pem')).verify(
      new X509Certificate(ca).publicKey,
    ),
  );
  await cp2.tkadm('certs', 'renew', 'apiserver');
  t.is(countIn(await cp2.readFile(`${PKI}/apiserver.crt`)), 2);
  await cp2.tkadm('certs', 'renew', 'all', '--restart', '--expiring-within=1h');
  await expectSettled(t, desk);
  t.like(await reachServiceByName(cp1, { from: w1 }), { answer: 'hello from cp1' });
  t.regex((await rotate(t, desk, 'ca --finish')).stdout, /No rotation of ca is under way/);
});

onFour('a new service account key voids old tokens, and running pods get new ones', async (t, fixture) => {
  const { desk, cp1, w1, endpoint, callsSoFar } = fixture;
  const annotations = { 'kubernetes.io/service-account.name': 'default' };
  await cp1.apply({
    apiVersion: 'v1',
    kind: 'Secret',
    type: 'kubernetes.io/service-account-token',
    metadata: { name: 'ci', annotations },
  });
  const legacy = () => cp1.kubectl('get', 'secret/ci', '-o=jsonpath={.data.token}').then(atob);
  const tokens = [
    (await cp1.kubectl('create', 'token', 'default')).trim(),
    await eventually(legacy, { what: 'the token' }),
  ];
  const answers = () => Promise.all(tokens.map((token) => withToken(desk, endpoint, token)));

  t.regex((await rotate(t, desk, 'service-account-key')).stdout, /default\/ci/);
  t.deepEqual(await answers(), ['200', '200']);
  t.regex((await rotate(t, desk, 'service-account-key --finish')).stdout, /default\/ci/);
  t.deepEqual(await answers(), ['401', '401']);
  t.deepEqual((await callsSoFar()).errors, []);
  await cp1.kubectl('patch', 'secret', 'ci', '-p', '{"data":{"token":null}}');
  t.is(await withToken(desk, endpoint, await eventually(legacy, { what: 'the new token' })), '200');

  // The approver's own token is new too.
  await w1.sh('rm /var/lib/kubelet/pki/kubelet-server-*; systemctl restart kubelet');
  await eventually(() => w1.exists('/var/lib/kubelet/pki/kubelet-server-current.pem'), {
    what: 'a new serving certificate',
  });
  await expectSettled(t, desk);
});

onFour(
  'encryption is turned on, and its key is then replaced for Secrets and ConfigMaps',
  async (t, { desk, all, cp1, cp3 }) => {
    await rotate(t, desk, 'encryption-key');
    await rotate(t, desk, 'encryption-key --finish');
    const [first, ...others] = await storedAs(cp1, '/registry/secrets/');
    t.regex(first, /^secretbox key-/);
    t.deepEqual(others, []);
    t.like(await cluster(desk, 'apply --prune --dry-run'), { stdout: 'Nothing to change.\n' });
    await expectSettled(t, desk);

    for (const host of all.slice(0, 3)) {
      await host.sh(`sed -i 's/^\\( *\\)- secrets$/&\\n\\1- configmaps/' ${ENCRYPTION}; pkill -9 -x kube-apiserver`);
      await eventually(() => host.kubectl(`--server=https://${host.ipv4}:6443`, 'get', '--raw=/readyz'), {
        what: 'the API server',
      });
    }
    await cp1.kubectl('create', 'configmap', 'hidden', '--from-literal=word=swordfish');
    t.deepEqual(await storedAs(cp1, '/registry/configmaps/'), ['plain', first]);
    // An API server that was killed soon after its start counts as crashing, until it has run for twice as long.
    await expectHealthy(t, desk);

    await rotate(t, desk, 'encryption-key');
    await rotate(t, desk, 'encryption-key --finish');
    const now = await storedAs(cp1, '/registry/secrets/');
    t.true(now.length === 1 && now[0] !== first, `${now}`);
    t.deepEqual(await storedAs(cp1, '/registry/configmaps/'), now);
    t.false((await storedAs(cp1, '/registry/')).includes(first));
    t.false((await cp3.readFile(ENCRYPTION)).includes(first.split(' ')[1]));
    t.is(await cp3.kubectl('get', 'configmap/hidden', '-o=jsonpath={.data.word}'), 'swordfish');
    await expectSettled(t, desk);
  },
);

onFour('after all that, tkadm joins a control plane and kubeadm a worker', async (t, { cp1 }, lab) => {
  const { cp4, w2 } = await lab.up({ cp4: 14, w2: 22 });
  const key = (await cp1.tkadm('init', 'phase', 'upload-certs', '--upload-certs')).trim().split('\n').at(-1);
  const printed = await cp1.kubeadm('token', 'create', '--print-join-command');
  await w2.kubeadm(...joinArguments(printed));
  await cp4.tkadm(...joinArguments(printed), '--control-plane', `--certificate-key=${key}`);
  t.deepEqual(await nodeNames(cp1), ['cp1', 'cp2', 'cp3', 'cp4', 'w1', 'w2']);
  t.is(countIn(await cp4.readFile(`${PKI}/apiserver.crt`)), 2);
  // The API server verifies these kubelets, so their logs show that both got a serving certificate.
  for (const host of [cp4, w2]) {
    await cp1.apply(scriptPod(`on-${host.name}`, host, 'echo hello'));
    t.is(
      await eventually(() => cp1.kubectl('logs', `on-${host.name}`), {
        what: `a log from ${host.name}`,
        timeout: 120_000,
      }),
      'hello\n',
    );
  }
});
