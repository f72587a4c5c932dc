import { copyFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { ExecutionContext } from 'ava';
import {
  eventually,
  hostTest,
  joinArguments,
  KUBERNETES_VERSION,
  PREVIOUS_KUBERNETES_VERSION,
  runCommand,
  type TestHost,
} from '../hosts/index.js';
import { ARCHIVE, carryArchive } from '../support/backups.js';
import { etcdctl } from '../support/control-planes.js';
import { nodeFiles, tkadmJson, writeConfig } from '../support/hosts.js';
import { scratchFolder } from '../support/scratch.js';

const PROTECTED = { hardening: { profile: 'standard' }, nodePasswords: true };

/** Leaves a new Secret called `name`, and reads the one called `earlier`. */
async function checkProtected(t: ExecutionContext, host: TestHost, name: string, earlier: string) {
  // Until the controller manager has made it, every pod is refused for that instead.
  await eventually(() => host.kubectl('get', 'serviceaccount', 'default'), { what: 'the default service account' });
  await t.throwsAsync(host.kubectl('run', 'root', '--image=x', '--privileged'), { message: /violates PodSecurity/ });
  await host.kubectl('create', 'secret', 'generic', name, '--from-literal=word=swordfish');
  t.regex(await etcdctl(host, 'get', `/registry/secrets/default/${name}`), /k8s:enc:secretbox/);
  t.is(atob(await host.kubectl('get', 'secret', earlier, '-o=jsonpath={.data.word}')), 'swordfish');
  t.notRegex(await host.kubectl('get', 'clusterrolebindings', '-o=name'), /node-autoapprove-bootstrap/);
  const { checks } = (await tkadmJson(host, 'status')).json;
  t.is(checks.find((check: { name: string }) => check.name === 'approver')?.state, 'ok');
  t.log(`protected after ${name}`);
}

hostTest("apply protects kubeadm's cluster, and an upgrade and a restore keep it so", async (t, lab) => {
  const binary = join(await scratchFolder(t), 'tkadm');
  await runCommand([process.execPath, 'dist/scripts/build-binary.js', binary]);
  const { cp1 } = await lab.up({ cp1: 11 }, { version: PREVIOUS_KUBERNETES_VERSION });
  await copyFile(binary, join(cp1.rootDirectory, 'opt/bin/tkadm'));
  const joinWorker = joinArguments(await cp1.kubeadm('init', `--kubernetes-version=v${PREVIOUS_KUBERNETES_VERSION}`));
  await cp1.kubectl('create', 'secret', 'generic', 'init', '--from-literal=word=swordfish');

  const apply = async (tkadm: object) =>
    (await tkadmJson(cp1, 'apply', '--yes', '--config', await writeConfig(cp1, { TkadmConfiguration: tkadm }))).json;
  t.is((await apply(PROTECTED)).error, undefined);
  await checkProtected(t, cp1, 'apply', 'init');
  t.regex(await cp1.sh('systemctl cat tkadm-approver'), /^ExecStart=\/opt\/bin\/tkadm approver /m);

  const before = await nodeFiles(cp1);
  t.deepEqual((await apply(PROTECTED)).changes, []);
  const silent = await writeConfig(cp1, { ClusterConfiguration: {} });
  t.deepEqual((await tkadmJson(cp1, 'apply', '--yes', '--config', silent)).json.changes, []);
  t.like((await apply({ hardening: { profile: 'standard', encryptSecrets: false } })).error, {
    code: 'encryption-in-use',
  });
  t.is(await nodeFiles(cp1), before);

  await cp1.use(KUBERNETES_VERSION);
  await cp1.tkadm('upgrade', 'apply', KUBERNETES_VERSION, '--yes', '--ignore-preflight-errors=ControlPlaneNodesReady');
  await checkProtected(t, cp1, 'upgrade', 'apply');

  await cp1.tkadm('backup', '--file', ARCHIVE);
  const bring = await carryArchive(cp1);
  await cp1.destroy();
  const { spare, w1 } = await lab.up({ spare: 11, w1: 21 });
  await bring(spare);
  await spare.tkadm('restore', '--file', ARCHIVE, '--yes');
  await checkProtected(t, spare, 'restore', 'upgrade');
  t.like((await tkadmJson(w1, ...joinWorker, '--node-name=cp1')).json.error, { code: 'node-name-taken' });
  await w1.tkadm(...joinWorker);
  t.regex(await spare.sh('journalctl -u tkadm-approver'), /Approved the CSR .* password of w1/);
});
