import { setTimeout } from 'node:timers/promises';

/** The time, as a run sees it. Supply your own to test lifetimes and waits without waiting. */
export interface Clock {
  now(): Date;
  /** Resolves after that many milliseconds, and rejects as soon as the signal aborts. */
  sleep(milliseconds: number, signal?: AbortSignal): Promise<void>;
  /** Milliseconds from any fixed moment, for a clock whose `now` can jump. */
  monotonic?(): number;
}

export const systemClock: Clock = {
  now: () => new Date(),
  sleep: (milliseconds, signal) => setTimeout(milliseconds, undefined, { signal }),
  monotonic: () => performance.now(),
};

/** Starts measuring, and returns a function that gives the milliseconds since. */
export function stopwatch(clock: Clock): () => number {
  const read = (): number => clock.monotonic?.() ?? clock.now().getTime();
  const start = read();
  return () => Math.round(read() - start);
}
