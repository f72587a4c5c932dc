import { randomUUID } from 'node:crypto';
import { Duplex } from 'node:stream';
import { codeOf, messageOf, TkadmError } from '../../../base/errors/error.js';
import type { Command, CommandResult, Host, HostFacts, SocketAddress } from '../host.js';
import { createHost, lockAddress, unstartable } from '../local.js';
import { type Channel, openChannel } from './channel.js';

/** How to reach another machine. */
export interface RemoteHostOptions {
  /** A command that runs one more argument as a shell script there: `['ssh', 'root@cp1']`, `['docker', 'exec', '-i', 'cp1', 'sh', '-c']`. */
  readonly shell: readonly string[];
  /**
   * How many milliseconds the machine may give no sign of life, the login included, before the connection is ended and
   * its operations fail with `host-unreachable`. A slow command is not silence. 30 seconds by default.
   */
  readonly timeout?: number;
  /** Gives up on the login. It has no effect once the host is connected. */
  readonly signal?: AbortSignal;
}

/** Another machine. Close it when you are done. */
export interface RemoteHost extends Host, AsyncDisposable {
  close(): Promise<void>;
}

const LONGEST_TIMER = 2 ** 31 - 1;

const encoded = (content: string | Uint8Array): string => Buffer.from(content).toString('base64');

/**
 * A Linux machine that is reached through one long-running command, such as SSH. It needs `python3` and `ip` there,
 * and nothing is installed. Every operation happens there, connections to its runtime and its API server too.
 */
export async function connectHost(options: RemoteHostOptions): Promise<RemoteHost> {
  const { shell, timeout = 30_000, signal } = options;
  if (!shell?.[0]) {
    const hint = "Give one such as ['ssh', 'root@cp1'].";
    throw new TkadmError({ code: 'invalid-usage', message: 'A remote host needs a `shell` command', hint });
  }
  if (!(timeout > 0 && timeout <= LONGEST_TIMER)) {
    const hint = `Give a number of milliseconds from 1 to ${LONGEST_TIMER}.`;
    throw new TkadmError({ code: 'invalid-usage', message: `A remote host cannot have the timeout ${timeout}`, hint });
  }
  const channel = openChannel(shell, timeout);
  const { call, close } = channel;
  try {
    await unlessAborted(call('stat', '/'), signal, async () => {});
  } catch (cause) {
    await close();
    if (!signal?.aborted) throw cause;
    const message = `Stopped before ${shell[0]} had logged in: ${messageOf(cause)}`;
    throw new TkadmError({
      code: 'cancelled',
      message,
      hint: 'Check that the machine is up, and connect again.',
      cause,
    });
  }
  const host = createHost({
    facts: () => call<HostFacts>('facts'),
    async readFile(path): Promise<Uint8Array | undefined> {
      const content = await call<string | undefined>('readFile', path);
      return content === undefined ? undefined : Buffer.from(content, 'base64');
    },
    stat: (path) => call('stat', path),
    list: (path) => call('list', path),
    realPath: (path) => call('realPath', path),
    readLink: (path) => call('readLink', path),
    writeFile: (path, content, mode) => call('writeFile', path, encoded(content), mode),
    makeDirectory: (path, mode) => call('makeDirectory', path, mode),
    remove: (path) => call('remove', path),
    rename: (from, to) => call('rename', from, to),
    exec: (command) => exec(channel, command),
    connect: (address, signal) => connect(channel, address, signal),
    isPortFree: (port, address) => isPortFree(channel, port, address),
    resolveName: (name) => call<string[]>('resolveName', name),
    lock: (name) => occupy(channel, 'AF_UNIX', lockAddress(name)),
  });
  return { ...host, close, [Symbol.asyncDispose]: close };
}

/** Gives up on a call once the signal aborts, and has `undo` deal with what the call goes on to do. */
function unlessAborted<T>(work: Promise<T>, signal: AbortSignal | undefined, undo: () => Promise<unknown>): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => {
      reject(signal?.reason);
      undo().catch(() => {});
    };
    if (signal?.aborted) abort();
    else signal?.addEventListener('abort', abort, { once: true });
    work.then(resolve, reject).finally(() => signal?.removeEventListener('abort', abort));
  });
}

async function exec({ call }: Channel, { command, args = [], input = '', signal }: Command): Promise<CommandResult> {
  signal?.throwIfAborted();
  const key = randomUUID();
  try {
    await call('start', key, [command, ...args]);
  } catch (error) {
    return unstartable(command, error);
  }
  return unlessAborted(call<CommandResult>('finish', key, encoded(input)), signal, () => call('kill', key));
}

async function connect({ call }: Channel, address: SocketAddress, signal?: AbortSignal): Promise<Duplex> {
  const key = randomUUID();
  const opening = call('connect', key, address);
  await unlessAborted(opening, signal, () => opening.then(() => call('close', key)));
  const stream: Duplex = new Duplex({
    allowHalfOpen: false,
    read: () =>
      void call<string>('receive', key).then(
        (chunk) => stream.push(chunk === '' ? null : Buffer.from(chunk, 'base64')),
        (error: Error) => stream.destroy(error),
      ),
    write: (chunk: Buffer, _encoding, done) => void call('send', key, encoded(chunk)).then(() => done(), done),
    final: (done) =>
      void call('end', key).then(
        () => done(),
        () => done(),
      ),
    destroy(error, done): void {
      call('close', key).catch(() => {});
      done(error);
    },
  });
  return stream;
}

async function isPortFree(channel: Channel, port: number, address?: string): Promise<boolean> {
  const on = (ip: string): ReturnType<Host['lock']> =>
    occupy(channel, ip.includes(':') ? 'AF_INET6' : 'AF_INET', [ip, port]);
  // A machine may be without IPv6.
  const release = await (address === undefined ? on('::').catch(() => on('0.0.0.0')) : on(address));
  await release?.();
  return release !== undefined;
}

async function occupy({ call }: Channel, family: string, address: unknown): ReturnType<Host['lock']> {
  const key = randomUUID();
  try {
    await call('listen', key, family, address);
  } catch (error) {
    if (codeOf(error) === 'EADDRINUSE') return undefined;
    throw error;
  }
  // With the connection lost, it is released already.
  return () => call('close', key).catch(() => {});
}
