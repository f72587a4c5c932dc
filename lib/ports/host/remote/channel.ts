import { spawn } from 'node:child_process';
import type { TkadmError } from '../../../base/errors/error.js';
import { closed, dropped, garbled, notConnected, notStarted, silent } from './failures.js';
import { frameStart, GREETING, replyReader } from './frames.js';
import { type Login, startScript } from './login.js';
import { WaitingCalls } from './waiting.js';

/** Calls an operation of the agent. Only the last argument may be bytes. */
export type Call = <Result = undefined>(operation: string, ...args: unknown[]) => Promise<Result>;

/** The connection to the agent on another machine. */
export interface Channel {
  /** Settles when the agent is ready, or the login has failed. */
  readonly ready: Promise<void>;
  readonly call: Call;
  /** For calls that run in the order in which they were made, so that none need wait for the answer to another. */
  inLane(lane: string): Call;
  /** A name for something that the agent is to hold, such as an open file. */
  newKey(): string;
  /** Settles when the bytes of all calls so far have left this process, so that their memory may be reused. */
  flushed(): Promise<void>;
  close(): Promise<void>;
}

/** How many signs of life the agent gives within the timeout. */
const BEATS = 5;
const CLOSE_GRACE = 2_000;
/** For the last output of a command that has exited, while something that it started holds its pipes open. */
const OUTPUT_GRACE = 500;
const KEPT_OF_STDERR = 8_000;
const GREETING_ID = 0;

/**
 * Starts the agent on another machine.
 * @param timeout how long the agent may be silent while a call waits
 */
export async function openChannel(login: Login, timeout: number): Promise<Channel> {
  const { LOADER, MODULES } = await import('./agent-source.js');
  const [program = '', ...args] = login.command;
  const child = spawn(program, [...args, startScript(login, Buffer.byteLength(LOADER))], {
    // A jump host's ssh ignores BatchMode, but without a terminal it cannot ask. Nor does Ctrl-C then end the
    // connection, which an aborted run still needs to put files back.
    ...(login.isSsh && { detached: true, env: { ...process.env, SSH_ASKPASS_REQUIRE: 'never' } }),
    windowsHide: true,
  });
  const waiting = new WaitingCalls();
  let lastId = GREETING_ID;
  let [stderr, banner, isConnected] = ['', '', false];
  let lost: (() => TkadmError) | undefined;
  let lastWrite = Promise.resolve();

  /** Each caller gets an error of its own, since a run writes its phase into it. */
  function lose(why: () => TkadmError): void {
    clearInterval(watch);
    lost ??= why;
    waiting.failAll(lost);
    // What the command started, such as a proxy, may hold the pipes open.
    for (const stream of [child.stdin, child.stdout, child.stderr]) stream.destroy();
    if (child.pid !== undefined && !child.kill('SIGKILL')) child.unref();
  }

  const read = replyReader({
    onBanner: (text) => (banner = text),
    onGreeting(): void {
      isConnected = true;
      stderr = '';
      waiting.settle({ id: GREETING_ID });
    },
    onReply: (reply, body) => waiting.settle(reply, body),
  });
  // Counting beats, and not the time, keeps a pause of this process from looking like silence.
  let missed = 0;
  const watch = setInterval(() => {
    missed = waiting.size === 0 ? 0 : missed + 1;
    if (missed > BEATS) lose(() => silent(login, timeout, isConnected));
    else if (isConnected && !lost)
      child.stdin.write(frameStart({ id: GREETING_ID, operation: 'beat', args: [], hasBytes: false }, 0));
  }, timeout / BEATS).unref();

  child.stdin.on('error', () => {});
  child.stderr.on('data', (chunk: Buffer) => (stderr = `${stderr}${chunk}`.slice(-KEPT_OF_STDERR)));
  child.stdout.on('data', (chunk: Buffer) => {
    try {
      read(chunk);
      if (isConnected) missed = 0;
    } catch {
      lose(() => garbled(login));
    }
  });
  const ended = (): void =>
    lose(() =>
      isConnected ? dropped(login, stderr) : notConnected(login, { stderr, banner, exitCode: child.exitCode }),
    );
  child.on('close', ended).on('error', (cause) => lose(() => notStarted(login, cause)));
  const exited = new Promise<void>((resolve) => child.on('exit', () => resolve()).on('error', () => resolve()));
  void exited.then(() => setTimeout(() => setImmediate(ended), OUTPUT_GRACE).unref());

  const settings = { greeting: GREETING, beat_seconds: timeout / BEATS / 1_000, is_login: login.isSsh };
  child.stdin.write(`${LOADER}${JSON.stringify({ modules: MODULES, settings })}\n`);

  function inLane(lane: string | undefined): Call {
    return <Result>(operation: string, ...values: unknown[]): Promise<Result> => {
      if (lost) return Promise.reject(lost());
      const last = values.at(-1);
      const body = last instanceof Uint8Array ? last : undefined;
      const request = { id: ++lastId, operation, args: body ? values.slice(0, -1) : values, hasBytes: !!body, lane };
      child.stdin.cork();
      child.stdin.write(frameStart(request, body?.length ?? 0));
      if (body) lastWrite = new Promise((resolve) => child.stdin.write(body, () => resolve()));
      // Calls that are made together travel together.
      process.nextTick(() => child.stdin.uncork());
      return waiting.replyTo(request.id) as Promise<Result>;
    };
  }

  return {
    ready: waiting.replyTo(GREETING_ID) as Promise<void>,
    call: inLane(undefined),
    inLane,
    newKey: () => `key-${++lastId}`,
    flushed: () => lastWrite,
    async close(): Promise<void> {
      lost ??= () => closed(login);
      child.stdin.end();
      const grace = setTimeout(ended, isConnected ? CLOSE_GRACE : 0);
      await exited;
      clearTimeout(grace);
      ended();
    },
  };
}
