import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { readlink } from 'node:fs/promises';
import { connect, createServer, type ListenOptions, type Socket } from 'node:net';
import os from 'node:os';
import { codeOf, TkadmError } from '../../base/errors/error.js';
import { bufferedStreams } from './buffered.js';
import type { Command, CommandResult, Host, HostFacts, SocketAddress } from './host.js';
import { localFiles } from './local-files.js';

/**
 * With no argument, this machine. Otherwise a host of the operations you give, and one that you leave out fails with
 * `incomplete-host` rather than act on this machine. To change some of this machine's own, give them all:
 * `createHost({ ...createHost(), exec })`.
 */
export function createHost(overrides?: Partial<Host>): Host {
  const local = { ...localFiles, readLink, facts, exec, connect: connectTo, isPortFree, resolveName, lock };
  if (overrides === undefined) return local;
  const names = Object.keys(local) as Exclude<keyof Host, 'name'>[];
  const operations = names.map((name) => [name, overrides[name]?.bind(overrides) ?? (() => refuseMissing(name))]);
  const host: Host = { ...Object.fromEntries(operations), ...(overrides.name && { name: overrides.name }) };
  // Streams follow the whole-file operations that were given, unless they were given too.
  const buffered = bufferedStreams(host);
  const follows = (stream: keyof typeof buffered, whole: 'readFile' | 'writeFile'): boolean =>
    !overrides[stream] || (overrides[stream] === local[stream] && overrides[whole] !== local[whole]);
  if (follows('readStream', 'readFile')) host.readStream = buffered.readStream;
  if (follows('writeStream', 'writeFile')) host.writeStream = buffered.writeStream;
  return host;
}

async function refuseMissing(operation: string): Promise<never> {
  throw new TkadmError({
    code: 'incomplete-host',
    message: `The host that was given has no ${operation} operation`,
    hint: `Give it one. If it stands for this machine, start from that: createHost({ ...createHost(), ...yours }).`,
  });
}

async function facts(): Promise<HostFacts> {
  const interfaces = Object.entries(os.networkInterfaces()).map(([name, addresses = []]) => [
    name,
    addresses.flatMap(({ cidr }) => cidr ?? []),
  ]);
  return {
    platform: process.platform,
    hostname: os.hostname(),
    kernel: os.release(),
    isRoot: process.geteuid?.() === 0,
    cpus: os.cpus().length || os.availableParallelism(),
    memory: os.totalmem(),
    env: { ...process.env },
    interfaces: Object.fromEntries(interfaces),
  };
}

async function readLink(path: string): Promise<string | undefined> {
  try {
    return await readlink(path);
  } catch (error) {
    if (['ENOENT', 'ENOTDIR', 'EINVAL'].includes(codeOf(error) ?? '')) return undefined;
    throw error;
  }
}

async function exec({ command, args = [], input, signal }: Command): Promise<CommandResult> {
  const child = spawn(command, args, { signal, killSignal: 'SIGKILL' });
  const stdout: Buffer[] = [];
  const stderr: Buffer[] = [];
  child.stdout.on('data', (chunk: Buffer) => stdout.push(chunk));
  child.stderr.on('data', (chunk: Buffer) => stderr.push(chunk));
  // A program may exit without reading its input; its exit code tells the story.
  child.stdin.on('error', () => {}).end(input);
  try {
    await once(child, 'close');
  } catch (error) {
    return unstartable(command, error);
  }
  return {
    code: child.exitCode ?? 128,
    stdout: Buffer.concat(stdout).toString(),
    stderr: Buffer.concat(stderr).toString(),
  };
}

/** What a shell answers for a program that cannot be started. Any other error is thrown on. */
export function unstartable(command: string, error: unknown): CommandResult {
  if (codeOf(error) === 'ENOENT') return { code: 127, stdout: '', stderr: `${command}: not found` };
  if (codeOf(error) === 'EACCES') return { code: 126, stdout: '', stderr: `${command}: permission denied` };
  throw error;
}

async function connectTo(address: SocketAddress, signal?: AbortSignal): Promise<Socket> {
  const socket = connect({ ...address, noDelay: true });
  try {
    await once(socket, 'connect', { signal });
    return socket;
  } catch (error) {
    socket.destroy();
    throw error;
  }
}

async function isPortFree(port: number, address?: string): Promise<boolean> {
  const close = await occupy({ port, host: address });
  await close?.();
  return close !== undefined;
}

async function resolveName(name: string): Promise<string[]> {
  return (await lookup(name, { all: true })).map(({ address }) => address);
}

/** An abstract socket is the one lock that Node can hold by itself and that the kernel drops on a kill. */
async function lock(name: string): Promise<(() => Promise<void>) | undefined> {
  if (process.platform !== 'linux') return async () => {};
  return occupy({ path: lockAddress(name) });
}

/** It fills the whole address, since some releases of Node pad a shorter one and others do not. */
export function lockAddress(name: string): string {
  return `\0tkadm-${createHash('sha256').update(name).digest('hex')}`.padEnd(108, '-');
}

async function occupy(address: ListenOptions): Promise<(() => Promise<void>) | undefined> {
  const server = createServer((socket) => socket.destroy()).unref();
  try {
    await once(server.listen({ ...address, exclusive: true }), 'listening');
  } catch (error) {
    if (codeOf(error) === 'EADDRINUSE') return undefined;
    throw error;
  }
  return () => new Promise((resolve) => server.close(() => resolve()));
}
