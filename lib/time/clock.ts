import { setTimeout } from 'node:timers/promises';

/** The time, as a run sees it. Supply your own to test lifetimes and waits without waiting. */
export interface Clock {
  now(): Date;
  /** Resolves after that many milliseconds, and rejects as soon as the signal aborts. */
  sleep(milliseconds: number, signal?: AbortSignal): Promise<void>;
}

export const systemClock: Clock = {
  now: () => new Date(),
  sleep: (milliseconds, signal) => setTimeout(milliseconds, undefined, { signal }),
};
