import { spawn } from 'node:child_process';
import { constants } from 'node:os';
import type { Readable } from 'node:stream';

/** How a command ended. After a signal, `code` is 128 plus the signal's number, as in a shell. */
export interface CommandResult {
  code: number;
  stdout: string;
  stderr: string;
  seconds: number;
}

export interface StartedCommand {
  stdout: Readable;
  stderr: Readable;
  /** Both streams so far, in order of arrival. */
  output(): string;
  result: Promise<CommandResult>;
}

export interface CommandOptions {
  input?: string | Uint8Array;
  cwd?: string;
  env?: Record<string, string>;
}

/** Starts a program on this machine, without a shell. */
export function startCommand(argv: readonly string[], { input, cwd, env }: CommandOptions = {}): StartedCommand {
  const [program = '', ...args] = argv;
  const started = performance.now();
  const child = spawn(program, args, { cwd, env: { ...process.env, PATH: searchPath(), ...env } });
  const text = { stdout: '', stderr: '', both: '' };
  for (const stream of ['stdout', 'stderr'] as const) {
    child[stream].setEncoding('utf8').on('data', (chunk: string) => {
      text[stream] += chunk;
      text.both += chunk;
    });
  }
  // A program may exit without reading its input.
  child.stdin.on('error', () => {}).end(input);
  const result = new Promise<CommandResult>((resolve) => {
    const finish = (code: number, stderr: string): void =>
      resolve({ code, stdout: text.stdout, stderr, seconds: (performance.now() - started) / 1000 });
    child.on('error', (error) => finish(127, error.message));
    child.on('close', (code, signal) => finish(code ?? 128 + (signal ? constants.signals[signal] : 0), text.stderr));
  });
  return { stdout: child.stdout, stderr: child.stderr, output: () => text.both, result };
}

/** Runs a program on this machine, whatever its exit code. */
export function tryCommand(argv: readonly string[], options?: CommandOptions): Promise<CommandResult> {
  return startCommand(argv, options).result;
}

/** Runs a program on this machine and returns its stdout. Throws with its output if it fails. */
export async function runCommand(argv: readonly string[], options?: CommandOptions): Promise<string> {
  return succeeded(await tryCommand(argv, options), argv.join(' ')).stdout;
}

/** Passes a successful result through, and throws any other with its output. */
export function succeeded(result: CommandResult, what = 'The command'): CommandResult {
  if (result.code === 0) return result;
  throw new Error(`${what} exited with ${result.code}\n${result.stdout}${result.stderr}`.trimEnd());
}

/** Like `Promise.all`, but nothing is still at work when it rejects, so that cleaning up is safe. */
export async function allFinished<T>(work: readonly Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(work);
  return Promise.all(work);
}

function searchPath(): string {
  return `${process.env.PATH}:/usr/sbin:/sbin`;
}
