import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { TkadmError } from '../../errors/error.js';
import { shellQuote } from '../shell.js';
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

/** Starts the agent through a command that runs its last argument in a shell there. */
export function openChannel([program = '', ...args]: readonly string[]): Channel {
  const child = spawn(program, [...args, `exec python3 -I -c ${shellQuote(AGENT)}`]);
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
  const closed = new Promise<void>((resolve) =>
    child.on('close', () => {
      lost = new TkadmError({
        code: 'host-unreachable',
        message: `The connection through ${program} has ended: ${complaint.trim().split('\n').at(-1) || 'it was closed'}`,
        hint: 'Check that the command logs in without a question, and that the machine has python3.',
      });
      for (const settle of waiting.values()) settle(lost);
      resolve();
    }),
  );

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
    close(): Promise<void> {
      child.stdin.end();
      return closed;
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
