import { spawn } from 'node:child_process';
import { mkdir, readdir, readFile, rename, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { shellQuote } from '../../lib/base/shell.js';
import {
  eventually,
  KUBERNETES_VERSION,
  PREVIOUS_KUBERNETES_VERSION,
  programTest,
  runCommand,
} from '../hosts/index.js';
import { processCli } from '../support/process-cli.js';
import { processesIn } from '../support/programs.js';

const targets = (result: { json: { changes: { target: string }[] } }) =>
  result.json.changes.map(({ target }) => target);

programTest('init without root runs on loopback, restarts what died, and reset stops just that', async (t) => {
  const { state, tkadm, init, kubectl } = await processCli(t);
  t.true(targets(await init('--dry-run')).includes('start kube-apiserver'));
  await t.throwsAsync(readdir(state), { code: 'ENOENT' });

  const first = await init();
  t.is(first.code, 0, first.stdout);
  t.notRegex(first.stderr, /warning/i);
  t.log(`ready in ${first.seconds.toFixed(1)} s`);
  await kubectl(first.json.kubeconfig, 'create', 'configmap', 'kept');
  const before = await processesIn(state);
  t.deepEqual(Object.keys(before).sort(), ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler']);
  const sockets = (await runCommand(['ss', '-Hltnp'])).split('\n');
  const own = sockets.filter((line) => Object.values(before).some((pid) => line.includes(`pid=${pid},`)));
  t.deepEqual(
    own.map((line) => / (\S+):\d+ /.exec(line)?.[1]),
    Array(6).fill('127.0.0.1'),
  );
  t.deepEqual(targets(await init()), []);

  for (const name of ['etcd', 'kube-controller-manager', 'kube-scheduler'])
    process.kill(Number(before[name]), 'SIGKILL');
  await eventually(async () => Object.keys(await processesIn(state)).length === 1, { interval: 20 });
  t.deepEqual(targets(await init()), ['start etcd', 'start kube-controller-manager', 'start kube-scheduler']);
  t.is((await processesIn(state))['kube-apiserver'], before['kube-apiserver']);
  t.regex(await kubectl(first.json.kubeconfig, 'get', 'configmaps'), /kept/);

  await writeFile(join(state, 'notes.txt'), 'mine');
  t.is((await tkadm('reset')).code, 0);
  t.deepEqual(await processesIn(state), {});
  t.deepEqual(await readdir(state), ['notes.txt']);
});

programTest(
  'a bad flag is named at once, and neither the corrected config nor an updated program needs a reset',
  async (t) => {
    const { folder, state, init } = await processCli(t, PREVIOUS_KUBERNETES_VERSION);
    const config = join(folder, 'config.yaml');
    const head = 'apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\napiServer:\n  extraArgs:\n';
    await writeFile(config, `${head}  - { name: no-such-flag, value: "1" }\n`);
    const { json } = await init(`--config=${config}`);
    t.like(json.error, {
      code: 'component-failed',
      message: 'kube-apiserver cannot start: unknown flag: --no-such-flag',
    });
    t.like(json.error.problems[0], { subject: 'apiServer.extraArgs[0]', location: `${config}:5:5` });

    await writeFile(config, `${head}  - { name: v, value: "1" }\n`);
    t.like((await init(`--config=${config}`)).json, { kubernetesVersion: `v${PREVIOUS_KUBERNETES_VERSION}` });

    async function pretend(name: string, version: string): Promise<void> {
      // The programs are links into the cache, so they are moved and never written to.
      const program = join(folder, 'bin', name);
      await rename(program, `${program}-${version}`);
      const script = `#!/bin/sh\n[ "$1" != --version ] || exec echo ${version}\nexec '${program}-${version}' "$@"\n`;
      await writeFile(program, script, { mode: 0o755 });
    }
    const patched = PREVIOUS_KUBERNETES_VERSION.replace(/\d+$/, '99');
    await pretend('etcd', '3.5.99');
    await pretend('kube-apiserver', patched);
    const updated = await init(`--config=${config}`);
    t.like(updated.json, { kubernetesVersion: `v${patched}` });
    for (const name of ['etcd', 'kube-apiserver']) t.true(targets(updated).includes(`start ${name}`));

    await pretend('kube-apiserver', KUBERNETES_VERSION);
    const { error } = (await init(`--config=${config}`)).json;
    t.like(error, { code: 'already-set-up', problems: [{ subject: 'kubernetesVersion' }] });
    t.deepEqual(error.hint.match(/`.*?`/g), [`\`tkadm reset --executor process --state-dir ${shellQuote(state)}\``]);
  },
);

programTest(
  'reset spares a process that only has a recorded id, and a folder that holds no control plane',
  async (t) => {
    const { state, tkadm } = await processCli(t);
    await mkdir(join(state, 'etc/kubernetes'), { recursive: true });
    await runCommand(['chmod', '-R', '777', state]);
    t.deepEqual(targets(await tkadm('reset')), []);

    const bystander = spawn('sleep', ['60'], { detached: true, uid: process.getuid?.() === 0 ? 65534 : undefined });
    t.teardown(() => void bystander.kill());
    const boot = await readFile('/proc/sys/kernel/random/boot_id', 'utf8');
    await mkdir(join(state, 'processes'));
    const { dev, ino } = await stat(join(state, 'processes'), { bigint: true });
    await writeFile(join(state, 'processes/etcd.pid'), `${bystander.pid} 1 ${boot.trim()} ${dev}:${ino}`);
    await runCommand(['chmod', '-R', '777', state]);
    const result = await tkadm('reset');
    t.true(targets(result).includes(join(state, 'processes/etcd.pid')));
    t.false(targets(result).includes('stop etcd'));
    t.is(bystander.signalCode, null);

    await writeFile(join(state, 'control-plane.json'), '{"formatVersion":2}');
    t.is((await tkadm('reset')).json.error.code, 'newer-format');
  },
);
