import { messageOf, TkadmError } from '../../../base/errors/error.js';
import type { Command, CommandResult, Host, HostFacts } from '../host.js';
import { unstartable } from '../local.js';
import { type Channel, openChannel } from './channel.js';
import { remoteFiles } from './files.js';
import { inBackground, unlessAborted } from './flow.js';
import { type Login, shellLogin, sshLogin } from './login.js';
import { remoteNetwork } from './network.js';

/** How to reach another machine. Give either `ssh` or `shell`. */
export interface RemoteHostOptions {
  /**
   * A destination for the system's `ssh`: `ops@cp1`, `ssh://ops@cp1:2222`, or a name from ssh_config. Nothing is ever
   * asked. A user other than root needs `sudo` without a password.
   */
  readonly ssh?: string;
  /** More arguments for `ssh`, such as `['-i', 'key.pem']` or `['-J', 'bastion']`. */
  readonly sshArguments?: readonly string[];
  /** A command that runs one more argument as a shell script there, such as `['docker', 'exec', '-i', 'cp1', 'sh', '-c']`. No `sudo` is added. */
  readonly shell?: readonly string[];
  /** What events and errors call the machine. By default it is the host in `ssh`, and with `shell` there is none. */
  readonly name?: string;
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

/**
 * A Linux machine that is reached over SSH, or through another long-running command. It needs Python 3.6 or later
 * there, and nothing is installed. Every operation happens there, connections to its runtime and its API server too.
 */
export async function connectHost(options: RemoteHostOptions): Promise<RemoteHost> {
  const { timeout = 30_000, signal } = options;
  const login = loginOf(options);
  if (!(timeout > 0 && timeout <= LONGEST_TIMER)) {
    const hint = `Give a number of milliseconds from 1 to ${LONGEST_TIMER}.`;
    throw misuse(`A remote host cannot have the timeout ${timeout}`, hint, login.name);
  }
  if (signal?.aborted) throw cancelled(login, signal.reason);
  const channel = await openChannel(login, timeout);
  const { close } = channel;
  try {
    await unlessAborted(channel.ready, signal, async () => {});
  } catch (cause) {
    await close();
    throw signal?.aborted ? cancelled(login, cause) : cause;
  }
  return {
    name: login.name,
    ...remoteFiles(channel),
    ...remoteNetwork(channel),
    facts: () => channel.call<HostFacts>('facts'),
    exec: (command) => exec(channel, command),
    close,
    [Symbol.asyncDispose]: close,
  };
}

function loginOf({ ssh, sshArguments, shell, name }: RemoteHostOptions): Login {
  if (typeof ssh === 'string' && shell === undefined) {
    const extra = sshArguments ?? [];
    if (isWords(extra)) return sshLogin(ssh, extra, name);
    throw misuse('`sshArguments` is not a list of strings', "Write it as ['-i', 'key.pem'].", name);
  }
  if (ssh !== undefined || !isWords(shell) || !shell[0]) {
    const hint = "Give one of them, such as { ssh: 'ops@cp1' }.";
    throw misuse('A remote host needs either an `ssh` destination or a `shell` command', hint, name);
  }
  if (sshArguments === undefined) return shellLogin(shell, name);
  throw misuse('`sshArguments` has no effect with `shell`', 'Put the arguments in `shell`, or use `ssh`.', name);
}

function isWords(value: unknown): value is readonly string[] {
  return Array.isArray(value) && value.every((word) => typeof word === 'string' && !word.includes('\0'));
}

function misuse(message: string, hint: string, host: string | undefined): TkadmError {
  return new TkadmError({ code: 'invalid-usage', message, hint, host });
}

function cancelled({ label, name }: Login, cause: unknown): TkadmError {
  const message = `Stopped before the login to ${label} was done: ${messageOf(cause)}`;
  const hint = 'Check that the machine is up, and connect again.';
  return new TkadmError({ code: 'cancelled', message, hint, cause, host: name });
}

async function exec(channel: Channel, { command, args = [], input = '', signal }: Command): Promise<CommandResult> {
  signal?.throwIfAborted();
  const key = channel.newKey();
  const inOrder = channel.inLane(key);
  const starting = inOrder('start', key, [command, ...args]);
  const finishing = inBackground(inOrder<CommandResult>('finish', key, Buffer.from(input)));
  const outcome = starting.then(
    () => finishing,
    (error: unknown) => unstartable(command, error),
  );
  return unlessAborted(outcome, signal, () => starting.then(() => channel.call('kill', key)));
}
