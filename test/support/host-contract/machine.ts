import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { buffer, text } from 'node:stream/consumers';
import type { ExecutionContext } from 'ava';
import { eventually } from '../../hosts/index.js';
import { inFolder, type Machine, type MachineRules, textOf } from './subject.js';

/** Sends back what it gets, on a port and on a socket, and keeps the last connection's bytes in a file. */
const ECHO_SERVER = `
const [net, fs] = [require('net'), require('fs')];
process.chdir(process.argv[1]);
const echo = (socket) => socket.on('error', () => {}).on('data', (data) => fs.writeFileSync('heard', data)).pipe(socket);
net.createServer({ allowHalfOpen: true }, echo).listen('socket');
const server = net.createServer({ allowHalfOpen: true }, echo);
server.listen(0, '127.0.0.1', () => fs.writeFileSync('port', String(server.address().port)));`;

const FACTS = `
const os = require('os');
const interfaces = Object.entries(os.networkInterfaces()).map(([name, list]) => [name, list.map(({ cidr }) => cidr)]);
const facts = { platform: 'linux', hostname: os.hostname(), kernel: os.release(), isRoot: process.geteuid() === 0 };
console.log(JSON.stringify({ ...facts, memory: os.totalmem(), interfaces: Object.fromEntries(interfaces) }));`;

async function startEchoServer(t: ExecutionContext, { host, folder, node }: Machine) {
  const stopping = new AbortController();
  host.exec({ command: node, args: ['-e', ECHO_SERVER, folder], signal: stopping.signal }).catch(() => {});
  t.teardown(() => stopping.abort());
  const port = await eventually(() => textOf(host, `${folder}/port`), { what: 'the server', interval: 20 });
  return { address: { host: '127.0.0.1', port: Number(port) }, stop: () => stopping.abort() };
}

export const MACHINE_RULES: MachineRules = {
  async 'the facts are those that Node.js finds there'(t, { host, machine }) {
    const { stdout } = await machine.host.exec({ command: machine.node, args: ['-e', FACTS] });
    const { cpus, env, ...facts } = await host.facts();
    t.deepEqual(facts, JSON.parse(stdout));
    t.true(cpus >= 1 && env.PATH.includes('/usr/bin'));
  },

  async 'a connection carries bytes both ways, and sends its last ones'(t, { host, folder, machine }) {
    const { address } = await startEchoServer(t, machine);
    const sent = randomBytes(5_000_000);
    t.true(sent.equals(await buffer((await host.connect(address)).end(sent))));
    t.is(await text((await host.connect({ path: `${folder}/socket` })).end('é')), 'é');
    t.like(await host.stat(`${folder}/socket`), { type: 'socket' });

    const brief = await host.connect(address);
    brief.write('last words', () => brief.destroy());
    await once(brief, 'close');
    await eventually(async () => (await textOf(host, `${folder}/heard`)) === 'last words', { interval: 20 });
  },

  async 'a port is taken while a server listens, and refuses afterwards'(t, { host, folder, machine }) {
    const { address, stop } = await startEchoServer(t, machine);
    t.deepEqual(
      [await host.isPortFree(address.port, address.host), await host.isPortFree(address.port)],
      [false, false],
    );
    t.true(await host.isPortFree(address.port, '127.0.0.2'));
    await t.throwsAsync(host.connect(address, AbortSignal.abort()), { any: true });
    stop();
    await eventually(() => host.isPortFree(address.port), { what: 'the server to end', interval: 20 });
    await t.throwsAsync(host.connect(address), { code: 'ECONNREFUSED', message: /127\.0\.0\.1:\d+/ });
    await t.throwsAsync(host.connect({ path: `${folder}/none` }), { code: 'ENOENT' });
    t.true((await host.resolveName('localhost')).includes('127.0.0.1'));
  },
};

/** The host must have `sh`, `cat` and `sleep`. */
export const PROGRAM_RULES: MachineRules = {
  async 'a program gets its words and its input unchanged'(t, { host }) {
    const args = ['-c', 'cat; echo "$0" >&2; exit 3', "$x 'é'"];
    const input = 'é\0'.repeat(200_000);
    const { code, stdout, stderr } = await host.exec({ command: 'sh', args, input });
    t.deepEqual([code, stdout === input, stderr], [3, true, "$x 'é'\n"]);
    t.deepEqual(await host.exec({ command: 'cat' }), { code: 0, stdout: '', stderr: '' });
    t.like(await host.exec({ command: 'sh', args: ['-c', ':'], input }), { code: 0 });
  },

  async 'a program that is missing, not executable or killed has an exit code'(t, { host, folder, machine }) {
    await inFolder(machine, 'touch plain');
    t.like(await host.exec({ command: 'no-such-program' }), { code: 127 });
    t.like(await host.exec({ command: `${folder}/plain` }), { code: 126 });
    t.like(await host.exec({ command: 'sh', args: ['-c', 'kill -9 $$'] }), { code: 128 });
  },

  async 'an aborted program is killed'(t, { host, folder }) {
    const stopping = new AbortController();
    const args = ['-c', 'echo $$ >"$0"; exec sleep 60', `${folder}/pid`];
    const running = host.exec({ command: 'sh', args, signal: stopping.signal });
    const pid = await eventually(() => textOf(host, `${folder}/pid`), { what: 'the program', interval: 20 });
    stopping.abort();
    await t.throwsAsync(running, { any: true });
    await eventually(async () => !(await host.stat(`/proc/${pid.trim()}`)), { timeout: 30_000, interval: 20 });
  },
};
