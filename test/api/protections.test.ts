import { spawn } from 'node:child_process';
import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { cp, mkdtemp, readdir, readFile, rm, stat, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join as joinPath } from 'node:path';
import { text } from 'node:stream/consumers';
import test, { type ExecutionContext } from 'ava';
import {
  type Config,
  createToken,
  parseConfig,
  type RunOptions,
  run,
  runApprover,
  type TkadmEvent,
  type Workflow,
} from 'tkadm';
import { apply, controlPlane, init, join, startControlPlane, upgradeApply } from 'tkadm/phases';
import { parseClusterConfiguration } from '../../lib/config/stored.js';
import { withoutHardening } from '../../lib/hardening/flags.js';
import { claimRequest } from '../../lib/node-passwords/request.js';
import { generateKey } from '../../lib/pki/keys.js';
import { eventually, programPath, programTest, runCommand, tryCommand } from '../hosts/index.js';
import { linkPrograms } from '../support/programs.js';
import { SELF_CONTAINED, scratchFolder } from '../support/scratch.js';

const KEY_FILE = 'etc/kubernetes/pki/hardening/encryption.yaml';
const APPROVER = 'system:serviceaccount:tkadm-node-passwords:approver';
const PROTECTIONS = {
  hardening: { profile: 'standard' as const, podSecurity: { exemptNamespaces: ['kube-public'] } },
  nodePasswords: true,
};
const folder = await mkdtemp(joinPath(tmpdir(), 'tkadm-test-'));
const stopApprovers = new AbortController();
const events: TkadmEvent[] = [];
let started: ReturnType<typeof start> | undefined;

/** A control plane with every protection, and three approvers that have only their own rights. */
async function start() {
  const binDirectory = await linkPrograms(folder);
  const config: Config = { tkadm: PROTECTIONS };
  const plane = await startControlPlane({ binDirectory, config, onEvent: (event) => events.push(event) });
  const argv = (args: string) => [
    `${binDirectory}/kubectl`,
    `--kubeconfig=${plane.kubeconfig}`,
    `--cache-dir=${folder}`,
    ...args.split(' '),
  ];
  const kubectl = (args: string, input?: object) => runCommand(argv(args), { input: JSON.stringify(input) });
  const may = async (args: string) => (await tryCommand(argv(`auth can-i ${args}`))).stdout.trim() === 'yes';
  const token = await eventually(() =>
    kubectl('get secret approver -n=tkadm-node-passwords -o=jsonpath={.data.token}'),
  );
  const admin = await readFile(plane.kubeconfig, 'utf8');
  const kubeconfig = admin.replace(/client-certificate-data: .*\n\s*client-key-data: .*/, `token: ${atob(token)}`);
  if (kubeconfig === admin) throw new Error('admin.conf is not as expected');
  const approvers = [1, 2, 3].map(() => runApprover({ kubeconfig, signal: stopApprovers.signal }));
  const [, , apiServerEndpoint = '', , joinToken = '', , pin = ''] =
    (await createToken({ kubeconfig: plane.kubeconfig })).joinCommand?.split(' ') ?? [];
  const discovery = { bootstrapToken: { apiServerEndpoint, token: joinToken, caCertHashes: [pin] } };
  const initPhase = (only: string, options: RunOptions = {}) =>
    run(init, { root: plane.stateDirectory, kubeconfig: plane.kubeconfig, config: SELF_CONTAINED, only, ...options });
  return { ...plane, approverKubeconfig: kubeconfig, kubectl, may, approvers, discovery, initPhase };
}

function shared() {
  started ??= start();
  return started;
}

test.after.always(async () => {
  stopApprovers.abort();
  const plane = await started;
  await Promise.all(plane?.approvers ?? []).finally(() => plane?.stop());
  await rm(folder, { recursive: true });
});

/** Runs the phase of join that claims a name, and returns the subject of the certificate, or the error's code. */
async function claim(root: string, name: string, token?: string): Promise<string> {
  const { bootstrapToken } = (await shared()).discovery;
  const discovery = { bootstrapToken: { ...bootstrapToken, token: token ?? bootstrapToken.token } };
  const config = { join: { discovery, nodeRegistration: { name } } };
  const failure = await run(join, { root, config, only: 'kubelet-start' }).then(
    () => undefined,
    (error) => error.code,
  );
  if (failure) return failure;
  const written = await readFile(joinPath(root, 'etc/kubernetes/bootstrap-kubelet.conf'), 'utf8');
  return new X509Certificate(atob(/client-certificate-data: (\S+)/.exec(written)?.[1] ?? '')).subject;
}

const subject = (name: string) => `O=system:nodes\nCN=system:node:${name}`;
const node = (name: string) => ({ apiVersion: 'v1', kind: 'Node', metadata: { name } });
const hosts = (t: ExecutionContext, count: number) =>
  Promise.all(Array.from({ length: count }, () => scratchFolder(t)));

programTest('a hardened API server refuses, encrypts, logs and does not profile', async (t) => {
  t.timeout(120_000);
  const { kubectl, stateDirectory } = await shared();
  await t.throwsAsync(kubectl('run root --image=x --privileged'), { message: /violates PodSecurity "baseline/ });
  t.regex(await kubectl('run plain --image=x'), /created/);
  for (const namespace of ['kube-system', 'kube-public'])
    t.regex(await eventually(() => kubectl(`run root --image=x --privileged -n=${namespace}`)), /created/);
  await t.throwsAsync(kubectl('get --raw=/debug/pprof/cmdline'), { message: /NotFound/ });

  await kubectl('create secret generic probe --from-literal=word=swordfish');
  await kubectl('create configmap probe --from-literal=word=marlin');
  const log = joinPath(stateDirectory, 'var/lib/etcd/member/wal');
  const [segment = ''] = (await readdir(log)).filter((name) => name.endsWith('.wal'));
  const written = await readFile(joinPath(log, segment));
  t.deepEqual([written.includes('marlin'), written.includes('swordfish')], [true, false]);

  const audit = await readFile(joinPath(stateDirectory, 'var/log/kubernetes/audit/audit.log'), 'utf8');
  t.regex(audit, /"verb":"create".*"resource":"secrets","namespace":"default","name":"probe"/);
  t.false(audit.includes(btoa('swordfish')));
  const [, key = ''] = /secret: (\S+)/.exec(await readFile(joinPath(stateDirectory, KEY_FILE), 'utf8')) ?? [];
  t.false(JSON.stringify(events).includes(key));
});

programTest('kubeadm accepts the stored config, which has the flags', async (t) => {
  const { kubectl } = await shared();
  const stored = await kubectl('get cm kubeadm-config -n=kube-system -o=jsonpath={.data.ClusterConfiguration}');
  t.regex(stored, /encryption-provider-config/);
  const file = joinPath(await scratchFolder(t), 'config.yaml');
  await writeFile(file, stored);
  t.regex(await runCommand([await programPath('kubeadm'), 'config', 'validate', `--config=${file}`]), /ok/);
});

programTest(
  'uploading a config keeps the hardening that it is silent about, and may not drop encryption',
  async (t) => {
    const { kubectl, initPhase } = await shared();
    const stored = () => kubectl('get cm kubeadm-config tkadm-config -n=kube-system -o=jsonpath={.items[*].data}');
    const before = await stored();
    const own = await kubectl('get cm kubeadm-config -n=kube-system -o=jsonpath={.data.ClusterConfiguration}');
    const unflagged = withoutHardening(parseClusterConfiguration(own), PROTECTIONS);
    const config = { init: SELF_CONTAINED.init, cluster: unflagged };
    t.notRegex(JSON.stringify(config), /encryption-provider-config/);
    await initPhase('upload-config/kubeadm', { config });
    t.is(await stored(), before);
    const dropping = { ...config, tkadm: { hardening: { auditLog: true } } };
    await t.throwsAsync(initPhase('upload-config/kubeadm', { config: dropping }), { code: 'encryption-in-use' });
    t.is(await stored(), before);
  },
);

programTest('a joining control plane gets the same files, and without the key writes none', async (t) => {
  const { discovery, initPhase, kubectl, stateDirectory } = await shared();
  const { certificateKey } = await initPhase('upload-certs', { uploadCerts: true });
  const asControlPlane = { certificateKey, localAPIEndpoint: { advertiseAddress: '192.0.2.12' } };
  const config = { join: { discovery, controlPlane: asControlPlane, nodeRegistration: { name: 'cp2' } } };
  const [root = '', keyless = ''] = await hosts(t, 2);
  await run(join, { root, config, only: 'control-plane-prepare' });
  const files = (of: string) => runCommand(['sh', '-c', `cd ${of}/etc/kubernetes/pki/hardening; sha256sum *`]);
  t.is(await files(root), await files(stateDirectory));
  t.is((await stat(joinPath(root, KEY_FILE))).mode & 0o777, 0o600);

  await kubectl('patch secret kubeadm-certs -n=kube-system -p={"data":{"tkadm-encryption.yaml":null}}');
  await t.throwsAsync(run(join, { root: keyless, config, only: 'control-plane-prepare' }), {
    message: /lacks \S+encryption.yaml, which/,
  });
  t.deepEqual(await readdir(keyless), []);
});

/** The files of a control plane of this cluster, under a root. */
async function controlPlaneRoot(t: ExecutionContext, name: string): Promise<string> {
  const { kubectl, stateDirectory } = await shared();
  const root = await scratchFolder(t);
  const inRoot = (path: string) => joinPath(root, 'etc/kubernetes', path);
  await cp(joinPath(stateDirectory, 'etc/kubernetes/pki/hardening'), inRoot('pki/hardening'), { recursive: true });
  const stored = await kubectl('get cm kubeadm-config -n=kube-system -o=jsonpath={.data.ClusterConfiguration}');
  const tkadm = { hardening: { podSecurity: { exemptNamespaces: ['kube-public'] } } };
  await run([controlPlane], { root, config: { ...parseConfig(stored), tkadm, init: SELF_CONTAINED.init } });
  await claim(root, name);
  await cp(inRoot('bootstrap-kubelet.conf'), inRoot('kubelet.conf'));
  await kubectl('create -f -', node(name));
  return root;
}

programTest('apply and upgrade follow the stored settings, and refuse a control plane without the key', async (t) => {
  const { kubeconfig } = await shared();
  const root = await controlPlaneRoot(t, 'cp1');
  const rehearse = async (workflow: Workflow, only: string, config: Config = {}) =>
    (await run(workflow, { root, kubeconfig, only, config, dryRun: true })).changes
      .map(({ target, diff = '' }) => `${target}\n${diff}`)
      .join('\n');

  t.is(await rehearse(upgradeApply, 'bootstrap-token'), '');
  t.regex(await rehearse(upgradeApply, 'post-upgrade'), /^\+ExecStart=\S+ \S+tkadm.js approver --uid=65534$/m);
  t.notRegex(await rehearse(apply, 'upload-config'), /kubeadm-config|tkadm-config/);
  const without = (hardening: object) => ({ tkadm: { hardening: { profile: 'standard' as const, ...hardening } } });
  const unlogged = await rehearse(apply, 'upload-config', without({ auditLog: false }));
  t.regex(unlogged, /^- +- name: audit-log-path$/m);
  t.notRegex(unlogged, /^-.*(encryption|nodePasswords)/m);

  await t.throwsAsync(rehearse(apply, 'node', without({ encryptSecrets: false })), {
    code: 'encryption-in-use',
  });
  await writeFile(joinPath(root, KEY_FILE), 'rotated');
  t.regex(await rehearse(apply, 'upload-config'), /tkadm-encryption/);
  await rm(joinPath(root, KEY_FILE));
  await t.throwsAsync(rehearse(apply, 'node'), { code: 'missing-encryption-key' });
  await t.throwsAsync(rehearse(upgradeApply, 'control-plane'), {
    code: 'missing-encryption-key',
  });
});

programTest('of several hosts that claim one name at once, one gets it, and keeps it', async (t) => {
  const roots = await hosts(t, 4);
  const outcomes = await Promise.all(roots.map((root) => claim(root, 'race')));
  t.deepEqual(outcomes.toSorted(), [subject('race'), ...Array(3).fill('node-name-taken')]);
  t.deepEqual(await Promise.all(roots.map((root) => claim(root, 'race'))), outcomes);
});

programTest("an existing Node's name is protected, and deleting the Node frees it", async (t) => {
  const { kubectl } = await shared();
  const [first = '', second = ''] = await hosts(t, 2);
  await kubectl('create -f -', node('w1'));
  t.is(await claim(first, 'w1'), 'node-name-taken');
  await kubectl('delete node w1');
  t.is(await claim(first, 'w1'), subject('w1'));

  await kubectl('create -f -', node('w1'));
  const owner = 'get cm w1 -n=tkadm-node-passwords -o=jsonpath={.metadata.ownerReferences[0].name}';
  t.is(await eventually(() => kubectl(owner), { timeout: 10_000 }), 'w1');
  t.deepEqual([await claim(first, 'w1'), await claim(second, 'w1')], [subject('w1'), 'node-name-taken']);
  await kubectl('delete node w1');
  t.deepEqual([await claim(second, 'w1'), await claim(first, 'w1')], [subject('w1'), 'node-name-taken']);
});

programTest('a proof from another CSR, or a requester outside the group, is denied', async (t) => {
  const { kubectl } = await shared();
  const request = async () =>
    claimRequest({ nodeName: 'w2', key: await generateKey('ECDSA-P256'), password: await generateKey('ECDSA-P256') });
  const verdictOn = async (csr: object, group: string) => {
    const name = await kubectl(`create -f - -o=name --as=someone --as-group=${group}`, csr);
    return eventually(() => kubectl(`get ${name.trim()} -o=jsonpath={.status.conditions[0].reason}`), { interval: 50 });
  };
  const [one, other] = [await request(), await request()];
  const joiners = 'system:bootstrappers:kubeadm:default-node-token';
  t.is(await verdictOn({ ...one, spec: other.spec }, joiners), 'InvalidClaim');
  await kubectl('create clusterrolebinding others --clusterrole=system:node-bootstrapper --group=others');
  t.is(await verdictOn(other, 'others'), 'RequesterNotAllowed');
  t.is(await kubectl('get cm w2 -n=tkadm-node-passwords --ignore-not-found'), '');
});

programTest("a token of another group joins, given kubeadm's rights and the documented ones", async (t) => {
  const { kubeconfig, kubectl } = await shared();
  const group = 'system:bootstrappers:mine';
  for (const role of ['system:node-bootstrapper', 'kubeadm:get-nodes'])
    await kubectl(`create clusterrolebinding mine:${role} --clusterrole=${role} --group=${group}`);
  for (const role of ['kubeadm:nodes-kubeadm-config', 'kubeadm:kubelet-config'])
    await kubectl(`create rolebinding mine:${role} -n=kube-system --role=${role} --group=${group}`);
  for (const [, args = ''] of (await readFile('docs/node-passwords.md', 'utf8')).matchAll(/^kubectl (.*=)GROUP$/gm))
    await kubectl(args + group);
  const { token } = await createToken({ kubeconfig, groups: [group] });
  t.is(await claim(await scratchFolder(t), 'w3', token), subject('w3'));
});

programTest('the command works without root, says what it denies, and ends well when it is stopped', async (t) => {
  const { approverKubeconfig, approvers } = await shared();
  const [root = ''] = await hosts(t, 1);
  const file = joinPath(root, 'approver.conf');
  await writeFile(file, approverKubeconfig, { mode: 0o600 });
  const uid = process.getuid?.() === 0 ? ['--uid=65534'] : [];
  const approver = spawn(process.execPath, ['dist/bin/tkadm.js', 'approver', `--kubeconfig=${file}`, ...uid]);
  t.teardown(() => void approver.kill('SIGKILL'));
  const errors = text(approver.stderr);
  let output = '';
  approver.stdout.on('data', (chunk) => {
    output += chunk;
  });
  stopApprovers.abort();
  await Promise.all(approvers);
  await eventually(async () => output.includes('Watching'), { what: 'the approver to start' });
  t.is(await claim(root, 'race'), 'node-name-taken');
  await eventually(async () => output.includes('Denied'), { what: 'its verdict to be printed' });
  t.notRegex(await readFile(`/proc/${approver.pid}/status`, 'utf8'), /^Uid:.*\s0\s/m);
  approver.kill('SIGTERM');
  t.deepEqual([await once(approver, 'exit'), await errors], [[0, null], '']);
  t.regex(output, /^Watching for claims.*\nDenied the CSR .* the name race is held by/);
});

programTest('the approver has no other rights, and automatic approval stays away until it is turned off', async (t) => {
  const { approverKubeconfig, kubeconfig, kubectl, may, initPhase } = await shared();
  const stop = new AbortController();
  const approver = runApprover({ kubeconfig: approverKubeconfig, signal: stop.signal });
  const root = await controlPlaneRoot(t, 'cp3').finally(() => stop.abort());
  await approver;
  for (const what of ['get secrets -A', 'create configmaps -n=kube-system', 'delete nodes'])
    t.false(await may(`${what} --as=${APPROVER}`), what);

  const approves = (subresource: string, group: string) =>
    may(`create certificatesigningrequests --subresource=${subresource} --as=someone --as-group=${group}`);
  const joiners = 'system:bootstrappers:kubeadm:default-node-token';
  const bindings = () => kubectl('get clusterrolebindings -o=name');
  await initPhase('bootstrap-token');
  t.notRegex(await bindings(), /node-autoapprove-bootstrap/);
  const role = 'system:certificates.k8s.io:certificatesigningrequests:nodeclient';
  await kubectl(`create clusterrolebinding by-hand --clusterrole=${role} --group=${joiners}`);
  t.false(await approves('nodeclient', joiners));
  t.true(await approves('selfnodeclient', 'system:nodes'));

  await kubectl('delete clusterrolebinding by-hand');
  const config = { tkadm: { nodePasswords: false } };
  const turnOff = () => run(apply, { root, kubeconfig, only: 'upload-config', config });
  await turnOff();
  t.regex(await bindings(), /node-autoapprove-bootstrap/);
  t.notRegex(await bindings(), /tkadm:approver/);
  t.true(await approves('nodeclient', joiners));
  t.regex(await kubectl('get cm tkadm-config -n=kube-system -o=yaml'), /nodePasswords: false/);

  // An administrator who then approves by hand is not overruled.
  await kubectl('delete clusterrolebinding kubeadm:node-autoapprove-bootstrap');
  await turnOff();
  t.notRegex(await bindings(), /node-autoapprove-bootstrap/);
});
