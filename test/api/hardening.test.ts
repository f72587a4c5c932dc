import { readdir, readFile, rm, stat, writeFile } from 'node:fs/promises';
import { join as joinPath } from 'node:path';
import { type Config, run, type Workflow } from 'tkadm';
import { apply, join, upgradeApply } from 'tkadm/phases';
import { parseClusterConfiguration } from '../../lib/model/documents/stored.js';
import { withoutHardening } from '../../lib/model/hardening/flags.js';
import { eventually, programPath, programTest, runCommand } from '../hosts/index.js';
import { controlPlaneRoot, events, hosts, PROTECTIONS, shared } from '../support/protected-plane.js';
import { SELF_CONTAINED, scratchFolder } from '../support/scratch.js';

const KEY_FILE = 'etc/kubernetes/pki/hardening/encryption.yaml';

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
