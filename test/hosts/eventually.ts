import { setTimeout } from 'node:timers/promises';

export interface EventuallyOptions {
  /** What is waited for, for the error. */
  what?: string;
  /** Milliseconds; two minutes by default. */
  timeout?: number;
  /** Milliseconds between attempts. */
  interval?: number;
}

/**
 * Repeats `attempt` until it returns a truthy value, and returns that. A throw counts as "not yet".
 * Assert on the result afterwards: a failed ava assertion inside `attempt` fails the test at once.
 */
export async function eventually<T>(
  attempt: () => T | Promise<T>,
  { what = attempt.toString(), timeout = 120_000, interval = 500 }: EventuallyOptions = {},
): Promise<NonNullable<Exclude<T, false>>> {
  const deadline = performance.now() + timeout;
  for (;;) {
    let last: string;
    try {
      const value = await attempt();
      if (value) return value as NonNullable<Exclude<T, false>>;
      last = `it gave ${JSON.stringify(value)}`;
    } catch (error) {
      last = String(error);
    }
    if (performance.now() >= deadline) throw new Error(`Waited ${timeout / 1000} s for ${what}. Last time: ${last}`);
    await setTimeout(interval);
  }
}
