// Keeps several pieces on their way at once, so that a distant machine is not waited for after each, and no more than that.

import type { Call, Channel } from './channel.js';

const PIECE = 256 * 2 ** 10;
/** As much as an SSH channel has on its way. */
const WINDOW = 2 * 2 ** 20;

/** Marks a promise whose failure is dealt with later, or shows in another. */
export function inBackground<T>(work: Promise<T>): Promise<T> {
  work.catch(() => {});
  return work;
}

/** What an operation such as `read` returns, call after call, until it returns nothing. */
export async function* readAhead(call: Call, operation: string, key: string): AsyncGenerator<Buffer> {
  const asked: Promise<Buffer>[] = [];
  for (;;) {
    while (asked.length < WINDOW / PIECE) asked.push(inBackground(call<Buffer>(operation, key, PIECE)));
    const piece = await asked.shift();
    if (!piece?.length) return;
    yield piece;
  }
}

export interface Sender {
  /** Returns once the bytes have left and there is room for more. It may throw the failure of earlier bytes. */
  send(bytes: Uint8Array): Promise<void>;
  /** Returns once the agent has taken everything. */
  finish(): Promise<void>;
}

/** Gives bytes to an operation such as `append`, in the lane of its key. */
export function createSender(channel: Channel, operation: string, key: string): Sender {
  const call = channel.inLane(key);
  const unanswered: { readonly size: number; readonly answer: Promise<unknown> }[] = [];
  let onTheWay = 0;

  async function waitForRoom(most: number): Promise<void> {
    while (onTheWay > most) {
      const oldest = unanswered.shift();
      onTheWay -= oldest?.size ?? onTheWay;
      await oldest?.answer;
    }
  }

  return {
    async send(bytes): Promise<void> {
      for (let start = 0; start < bytes.length; start += PIECE) {
        const piece = bytes.subarray(start, start + PIECE);
        // A request costs memory too, however little it carries.
        const size = Math.max(piece.length, 4_096);
        await waitForRoom(WINDOW - size);
        unanswered.push({ size, answer: inBackground(call(operation, key, piece)) });
        onTheWay += size;
      }
      await channel.flushed();
    },
    finish: () => waitForRoom(0),
  };
}

/** Gives up on a call once the signal aborts, and has `undo` deal with what the call goes on to do. */
export function unlessAborted<T>(
  work: Promise<T>,
  signal: AbortSignal | undefined,
  undo: () => Promise<unknown>,
): Promise<T> {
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
