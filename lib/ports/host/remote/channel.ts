import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { TkadmError } from '../../../base/errors/error.js';
import { shellQuote } from '../../../base/shell.js';
import { AGENT } from './agent.js';

/** Calls into the agent on another machine. */
export interface Channel {
  call<Result = undefined>(operation: string, ...args: unknown[]): Promise<Result>;
  close(): Promise<void>;
}

interface Reply {
  readonly id: number;
  readonly result?: unknown;
  readonly error?: string;
  readonly code?: string | null;
}

/** How many signs of life the agent gives within the timeout. */
const BEATS = 5;
const CLOSE_GRACE = 2_000;
const CHECK_LOGIN = 'Check that the command logs in without a question, and that the machine has python3.';
const CHECK_MACHINE = 'Check that the machine is up and that its login asks nothing, then connect and run again.';

/**
 * Starts the agent through a command that runs its last argument in a shell there.
 * @param timeout how long the agent may be silent while a call waits
 */
export function openChannel([program = '', ...args]: readonly string[], timeout: number): Channel {
  const child = spawn(program, [...args, `exec python3 -I -c ${shellQuote(AGENT)} ${timeout / BEATS / 1_000}`]);
  const waiting = new Map<number, (reply: Reply | TkadmError) => void>();
  let lastId = 0;
  let complaint = '';
  let lost: TkadmError | undefined;

  child.stdin.on('error', () => {});
  child.on('error', ({ message }) => (complaint += message));
  child.stderr.on('data', (chunk: Buffer) => (complaint = `${complaint}${chunk}`.slice(-2_000)));
  createInterface({ input: child.stdout }).on('line', (line) => {
    const reply = replyIn(line);
    if (reply) waiting.get(reply.id)?.(reply);
  });
  const exited = new Promise<void>((resolve) => child.on('close', () => resolve()));
  void exited.then(() => lose(`has ended: ${complaint.trim().split('\n').at(-1) || 'it was closed'}`, CHECK_LOGIN));

  // Counting beats, and not the time, keeps a pause of this process from looking like silence.
  let missed = 0;
  child.stdout.on('data', () => (missed = 0));
  const watch = setInterval(() => {
    missed = waiting.size === 0 ? 0 : missed + 1;
    if (missed > BEATS) void cut(`has been silent for ${timeout / 1_000} s`, CHECK_MACHINE);
  }, timeout / BEATS).unref();

  function lose(how: string, hint: string): void {
    clearInterval(watch);
    lost ??= new TkadmError({ code: 'host-unreachable', message: `The connection through ${program} ${how}`, hint });
    for (const settle of waiting.values()) settle(lost);
  }

  async function cut(how: string, hint: string): Promise<void> {
    lose(how, hint);
    // What the command started, such as a proxy, may hold the pipes open.
    for (const stream of [child.stdin, child.stdout, child.stderr]) stream.destroy();
    if (child.kill('SIGKILL')) await exited;
    else child.unref();
  }

  return {
    async call<Result>(operation: string, ...values: unknown[]): Promise<Result> {
      if (lost) throw lost;
      const id = ++lastId;
      child.stdin.write(`${JSON.stringify([id, operation, ...values])}\n`);
      const reply = await new Promise<Reply | TkadmError>((settle) => waiting.set(id, settle));
      waiting.delete(id);
      if (reply instanceof TkadmError) throw reply;
      const { result, error, code } = reply;
      if (error === undefined) return (result ?? undefined) as Result;
      throw Object.assign(new Error(code ? `${code}: ${error}` : error), { code });
    },
    async close(): Promise<void> {
      child.stdin.end();
      let grace: NodeJS.Timeout | undefined;
      await Promise.race([exited, new Promise((resolve) => (grace = setTimeout(resolve, CLOSE_GRACE)))]);
      clearTimeout(grace);
      await cut('has ended: it was closed', CHECK_LOGIN);
    },
  };
}

/** A login script may print lines of its own. */
function replyIn(line: string): Reply | undefined {
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}
