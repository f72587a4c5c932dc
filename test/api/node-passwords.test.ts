import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFile, writeFile } from 'node:fs/promises';
import { join as joinPath } from 'node:path';
import { text } from 'node:stream/consumers';
import { createToken, run, runApprover } from 'tkadm';
import { apply } from 'tkadm/phases';
import { generateKey } from '../../lib/model/pki/keys.js';
import { claimRequest } from '../../lib/node/passwords/request.js';
import { eventually, programTest } from '../hosts/index.js';
import { claim, controlPlaneRoot, hosts, node, shared, stopApprovers } from '../support/protected-plane.js';
import { scratchFolder } from '../support/scratch.js';

const APPROVER = 'system:serviceaccount:tkadm-node-passwords:approver';
const subject = (name: string) => `O=system:nodes\nCN=system:node:${name}`;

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
  t.regex(output, /^Watching for requests.*\nDenied the CSR .* the name race is held by/);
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
