import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdir, writeFile } from 'node:fs/promises';
import type { Socket } from 'node:net';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { build } from 'esbuild';
import { connectHost, createHost, createMemoryHost, definePhase, type Host, run, type SocketAddress } from 'tkadm';
import { nodeStatus, preflight } from 'tkadm/phases';
import { withSession } from '../../lib/engine/session.js';
import { CLI_BUNDLE } from '../../scripts/bundling.js';
import { eventually, programTest, runCommand } from '../hosts/index.js';
import { imaginaryNode } from '../support/imaginary-node.js';
import { SELF_CONTAINED, scratchFolder } from '../support/scratch.js';
import { scriptedApi } from '../support/scripted-api.js';

const SHELL = ['sh', '-c'];

programTest("a remote host's lock keeps off a tkadm that runs there, until the host is closed", async (t) => {
  const remote = await connectHost({ shell: SHELL, name: 'far' });
  const name = `test:${process.pid}`;
  t.truthy(await remote.lock(name));
  t.is(await createHost().lock(name), undefined);
  await remote.close();
  t.truthy(await createHost().lock(name));
  t.like(await t.throwsAsync(remote.stat('/')), { code: 'host-unreachable', host: 'far' });
});

programTest('a caller that falls silent loses its lock, and one that only waits does not', async (t) => {
  const name = `silent:${process.pid}`;
  const program = `import { connectHost } from 'tkadm';
    await (await connectHost({ shell: ['sh', '-c'], timeout: 1_500 })).lock('${name}');
    console.log('locked');`;
  const caller = spawn(process.execPath, ['--input-type=module', '-e', program]);
  t.teardown(() => caller.kill('SIGKILL'));
  await once(caller.stdout, 'data');
  await sleep(3_500);
  t.is(await createHost().lock(name), undefined);
  caller.kill('SIGSTOP');
  t.truthy(await eventually(() => createHost().lock(name)));
});

programTest('a stream is asked for no more than the other machine takes, and a close removes its draft', async (t) => {
  const folder = await scratchFolder(t);
  const host = await connectHost({ shell: SHELL });
  let [pid, pulled] = [0, 0];
  async function* endless() {
    pid = await freeze(host);
    for (; pulled < 100; pulled++) yield Buffer.alloc(2 ** 20);
  }
  const writing = t.throwsAsync(host.writeStream(`${folder}/file`, endless(), { mode: 0o600 }), { message: /closed/ });
  await eventually(async () => pid, { interval: 10 });
  await sleep(200);
  t.true(pulled <= 3, `${pulled} MiB were asked for`);
  t.deepEqual(await readdir(folder), ['.file.tkadm-new']);
  const closing = host.close();
  process.kill(pid, 'SIGCONT');
  await Promise.all([closing, writing]);
  t.deepEqual(await readdir(folder), []);
});

programTest('a write that the disk refuses halfway leaves the old file, and the connection works on', async (t) => {
  const path = `${await scratchFolder(t)}/file`;
  await using host = await connectHost({ shell: ['sh', '-c', 'ulimit -f 1000; eval "$0"'] });
  await host.writeFile(path, Buffer.from('old'), 0o600);
  for (const size of [2 ** 20 + 1, 2 ** 24]) {
    await t.throwsAsync(host.writeFile(path, Buffer.alloc(size), 0o600), { code: 'EFBIG' });
    t.deepEqual([await host.list(dirname(path)), `${await host.readFile(path)}`], [['file'], 'old']);
  }
});

programTest('a broken python3, and another program that prints into the connection, are named', async (t) => {
  const folder = await scratchFolder(t);
  await writeFile(`${folder}/python3`, '#!/bin/sh\necho "No module named json" >&2; exit 1\n', { mode: 0o755 });
  await t.throwsAsync(connectHost({ shell: ['env', `PATH=${folder}:/usr/bin:/bin`, ...SHELL] }), {
    code: 'missing-program',
    message: /cannot run tkadm's agent: No module named json/,
  });
  const chatty = `(until [ -e ${folder}/go ]; do sleep 0.02; done; echo You have new mail.) & eval "$0"`;
  await using host = await connectHost({ shell: ['sh', '-c', chatty] });
  const running = host.exec({
    command: 'sh',
    args: ['-c', `touch ${folder}/go; while kill -0 $PPID; do sleep 0.1; done`],
  });
  await t.throwsAsync(running, { code: 'host-unreachable', message: /Another program has written/ });
});

programTest('a lost connection is not taken for a missing program, or for an API server that is down', async (t) => {
  const steps = [
    ({ host }) => host.findProgram('sh', ['/bin']),
    ({ cluster }) => cluster.get({ apiVersion: 'v1', kind: 'Namespace', name: 'default' }),
  ];
  const { kubeconfig } = await scriptedApi(t, []);
  for (const step of steps) {
    await using host = await connectHost({ shell: SHELL, name: 'far' });
    const losing = withSession({ host, kubeconfig }, async (session) => {
      await session.host.facts();
      process.kill(await freeze(host), 'SIGKILL');
      await step(session);
    });
    t.like(await t.throwsAsync(losing), { code: 'host-unreachable', host: 'far' });
  }
});

programTest('a connection that is lost during a status is not taken for a broken node', async (t) => {
  const node = await createMemoryHost({ files: { '/etc/kubernetes/kubelet.conf': '' } });
  await using far = await connectHost({ shell: SHELL, name: 'far' });
  await far.close();
  let current: Host = node;
  const host = createHost({
    ...node,
    stat: (path) => current.stat(path),
    connect(address, options) {
      current = far;
      return far.connect(address, options);
    },
  });
  await t.throwsAsync(nodeStatus({ host }), { code: 'host-unreachable' });
});

programTest("the agent is inside a bundle, in the CLI's format and in the single executable's", async (t) => {
  const folder = await scratchFolder(t);
  const contents = `import { connectHost } from './dist/lib/ports/host/remote/host.js';
    connectHost({ shell: ['sh', '-c'] }).then((host) => host.realPath('/.').then(console.log).finally(host.close));`;
  for (const [format, ending] of Object.entries({ esm: '.mjs', cjs: '.cjs' })) {
    const output = { outdir: folder, format, splitting: format === 'esm', outExtension: { '.js': ending } };
    await build({ ...CLI_BUNDLE, ...output, entryPoints: [], stdin: { contents, resolveDir: process.cwd() } });
    t.is(await runCommand([process.execPath, `stdin${ending}`], { cwd: folder }), '/\n');
  }
});

programTest('a command that cannot log in is quoted', async (t) => {
  const shell = ['sh', '-c', 'echo Permission denied >&2; exit 255'];
  await t.throwsAsync(connectHost({ shell }), { code: 'host-unreachable', message: /Permission denied$/ });
  await t.throwsAsync(connectHost({ shell: ['no-such-ssh'] }), { code: 'host-unreachable', message: /ENOENT/ });
});

/** Freezes the agent, which is this test's own child, and returns its process id. */
async function freeze(host: Host): Promise<number> {
  const pid = Number((await host.exec({ command: 'sh', args: ['-c', 'echo $PPID'] })).stdout);
  process.kill(pid, 'SIGSTOP');
  return pid;
}

programTest('a machine that falls silent ends a run, a login and a close, and a slow command does not', async (t) => {
  const timeout = 4_000;
  const isGone = (pid: number) => t.throws(() => process.kill(pid, 0), { code: 'ESRCH' });
  const stalledLogin = ['sh', '-c', 'exec sleep 60'];
  async function stalledRun() {
    await using host = await connectHost({ shell: SHELL, timeout });
    let pid = 0;
    const stall = definePhase({
      name: 'stall',
      summary: 'Loses the machine',
      async run(context) {
        pid = await freeze(host);
        await context.host.stat('/file');
      },
    });
    const running = run([stall], { host, root: await scratchFolder(t), config: SELF_CONTAINED });
    await t.throwsAsync(running, { code: 'host-unreachable', message: /silent for 4 s/ });
    await host.close();
    isGone(pid);
  }
  async function stalledClose() {
    const host = await connectHost({ shell: SHELL });
    const pid = await freeze(host);
    await host.close();
    isGone(pid);
  }
  async function slowCommand() {
    await using host = await connectHost({ shell: SHELL, timeout });
    t.like(await host.exec({ command: 'sleep', args: ['5.5'] }), { code: 0 });
  }
  await Promise.all([
    stalledRun(),
    stalledClose(),
    slowCommand(),
    t.throwsAsync(connectHost({ shell: stalledLogin, timeout: 100 }), { code: 'host-unreachable' }),
    t.throwsAsync(connectHost({ shell: stalledLogin, signal: AbortSignal.timeout(50) }), { code: 'cancelled' }),
    t.throwsAsync(connectHost({ shell: SHELL, timeout: Number.NaN }), { code: 'invalid-usage' }),
  ]);
});

programTest("a container runtime is reached over a remote host's connection", async (t) => {
  await using remote = await connectHost({ shell: SHELL });
  const { host, calls } = await imaginaryNode(t);
  async function connect(address: SocketAddress) {
    const direct = (await host.connect(address)) as Socket;
    await once(direct, 'connect');
    const port = Number(direct.remotePort);
    direct.destroy();
    return remote.connect({ host: '127.0.0.1', port });
  }
  await run([preflight], { host: createHost({ ...host, connect }), config: SELF_CONTAINED });
  t.true(calls.includes('ImageStatus'));
});
