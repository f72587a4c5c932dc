import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { readlink } from 'node:fs/promises';
import { connect, createServer, type ListenOptions, type Socket } from 'node:net';
import os from 'node:os';
import { codeOf } from '../errors/error.js';
import { bufferedStreams } from './buffered.js';
import type { Command, CommandResult, Host, HostFacts, SocketAddress } from './host.js';
import { localFiles } from './local-files.js';

/** A host: this machine, with the operations you give in place of its own. */
export function createHost(overrides: Partial<Host> = {}): Host {
  const host: Host = {
    ...localFiles,
    readLink,
    facts,
    exec,
    connect: connectTo,
    isPortFree,
    resolveName,
    lock,
    ...overrides,
  };
  // A host whose files are elsewhere must not stream to this machine's.
  const buffered = bufferedStreams(host);
  if (overrides.readFile && !overrides.readStream) host.readStream = buffered.readStream;
  if (overrides.writeFile && !overrides.writeStream) host.writeStream = buffered.writeStream;
  return host;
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
    if (codeOf(error) === 'ENOENT') return { code: 127, stdout: '', stderr: `${command}: not found` };
    if (codeOf(error) === 'EACCES') return { code: 126, stdout: '', stderr: `${command}: permission denied` };
    throw error;
  }
  return {
    code: child.exitCode ?? 128,
    stdout: Buffer.concat(stdout).toString(),
    stderr: Buffer.concat(stderr).toString(),
  };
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
  return occupy({ path: `\0tkadm-${createHash('sha256').update(name).digest('hex')}` });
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
