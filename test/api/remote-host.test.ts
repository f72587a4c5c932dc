import { once } from 'node:events';
import { symlink } from 'node:fs/promises';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { text } from 'node:stream/consumers';
import { connectHost, createHost, definePhase, type Host, run, type SocketAddress } from 'tkadm';
import { preflight } from 'tkadm/phases';
import { programTest } from '../hosts/index.js';
import { imaginaryNode } from '../support/imaginary-node.js';
import { SELF_CONTAINED, scratchFolder } from '../support/scratch.js';

const SHELL = ['sh', '-c'];
const outcome = (work: Promise<unknown>) => work.catch(({ code }) => code);

async function exercise(host: Host, folder: string) {
  const file = `${folder}/a/b/it's é`;
  await host.makeDirectory(`${folder}/a/b`, 0o700);
  await host.writeFile(file, Uint8Array.of(0, 255, 10), 0o640);
  await symlink(file, `${folder}/link`);
  const seen = [
    [...((await host.readFile(`${folder}/link`)) ?? [])],
    await host.stat(file).then((stat) => ({ ...stat, modifiedAt: Math.abs(Date.now() - stat.modifiedAt) < 600_000 })),
    (await host.stat(`${folder}/a/b`))?.mode,
    [await host.readLink(`${folder}/link`), await host.realPath(`${folder}/link`)].map((path) => path === file),
    await Promise.all(
      [host.readFile, host.stat, host.list, host.realPath, host.readLink].map((read) => read(`${file}/none`)),
    ),
    await host.readLink(file),
    await outcome(host.readFile(folder)),
    await host.exec({ command: 'sh', args: ['-c', 'cat; echo "$0" >&2; exit 3', '$x y'], input: 'in' }),
    await host.exec({ command: 'no-such-program' }),
    await host.exec({ command: 'sleep', args: ['60'], signal: AbortSignal.timeout(50) }).catch(() => 'aborted'),
  ];
  await host.rename(`${folder}/a`, `${folder}/c`);
  await host.remove(`${folder}/link`);
  await host.remove(`${folder}/none`);
  return [...seen, await host.list(folder)];
}

programTest('a remote host treats files and commands as the local one does', async (t) => {
  await using remote = await connectHost({ shell: SHELL });
  t.deepEqual(await exercise(remote, await scratchFolder(t)), await exercise(createHost(), await scratchFolder(t)));
  const { hostname, kernel, isRoot, platform } = await createHost().facts();
  t.like(await remote.facts(), { hostname, kernel, isRoot, platform });
});

programTest('a remote host connects from there, and its lock keeps off a tkadm that runs there', async (t) => {
  const remote = await connectHost({ shell: SHELL });
  const server = createServer((socket) => socket.once('data', (data) => socket.end(`heard ${data}`))).listen(
    0,
    '127.0.0.1',
  );
  await once(server, 'listening');
  const address = { host: '127.0.0.1', port: (server.address() as AddressInfo).port };
  const stream = await remote.connect(address);
  stream.write('this');
  t.is(await text(stream), 'heard this');
  t.false(await remote.isPortFree(address.port, address.host));
  await once(server.close(), 'close');
  t.is(await outcome(remote.connect(address)), 'ECONNREFUSED');

  const name = `test:${process.pid}`;
  t.truthy(await remote.lock(name));
  t.is(await createHost().lock(name), undefined);
  await remote.close();
  t.truthy(await createHost().lock(name));
  t.is(await outcome(remote.stat('/')), 'host-unreachable');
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
