import { randomUUID } from 'node:crypto';
import { readFile, rm } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { type CommandResult, type StartedCommand, startCommand } from './command.js';
import { runc } from './container.js';
import { STATE_DIRECTORY } from './places.js';

export interface ExecOptions {
  /** Added to the host's own few variables. Nothing comes from the test's environment. */
  env?: Record<string, string>;
  input?: string | Uint8Array;
  /** A numeric user and group ID; root by default. */
  user?: number;
  cwd?: string;
  /** Milliseconds after which the command and its children are killed; five minutes by default. */
  timeout?: number;
}

/** A command that is running on a host. */
export interface HostProcess extends StartedCommand {
  /** Sends a signal to the process inside the host, unless it has ended. */
  kill(signal?: NodeJS.Signals): Promise<void>;
  /** Resolves once stdout or stderr has shown the text, and rejects if the process ends without it. */
  waitForOutput(text: string | RegExp): Promise<void>;
}

/** Starts a command inside the host of that name. */
export function startOnHost(name: string, argv: readonly string[], options: ExecOptions = {}): HostProcess {
  const { env = {}, input, user = 0, cwd = '/', timeout = 300_000 } = options;
  const pidFile = `${STATE_DIRECTORY}/${randomUUID()}.pid`;
  const variables = Object.entries(env).map(([key, value]) => `--env=${key}=${value}`);
  const flags = [`--pid-file=${pidFile}`, `--user=${user}:${user}`, `--cwd=${cwd}`, ...variables];
  const command = startCommand(runc('exec', ...flags, name, ...argv), { input });
  let ended = false;
  let note = '';

  // runc cannot pass on SIGKILL, so signals go to the process itself.
  async function send(signal: NodeJS.Signals, target: 'process' | 'group'): Promise<void> {
    while (!ended) {
      const pid = Number(await readFile(pidFile, 'utf8').catch(() => ''));
      if (pid > 0) return signalIfAlive(target === 'group' ? -pid : pid, signal);
      await sleep(5);
    }
  }

  const timer = setTimeout(() => {
    note = `\nKilled by the test after ${timeout / 1000} s\n`;
    void send('SIGKILL', 'group');
  }, timeout).unref();

  const result = command.result.then(async (outcome): Promise<CommandResult> => {
    ended = true;
    clearTimeout(timer);
    await rm(pidFile, { force: true });
    return { ...outcome, stderr: outcome.stderr + note };
  });

  async function waitForOutput(text: string | RegExp): Promise<void> {
    while (typeof text === 'string' ? !command.output().includes(text) : command.output().search(text) < 0) {
      if (ended) throw new Error(`${argv.join(' ')} ended without printing ${text}\n${command.output()}`);
      await sleep(5);
    }
  }

  return { ...command, result, waitForOutput, kill: (signal = 'SIGTERM') => send(signal, 'process') };
}

function signalIfAlive(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal);
  } catch (error) {
    if (!(error instanceof Error && 'code' in error && error.code === 'ESRCH')) throw error;
  }
}
