import { type Clock, stopwatch } from '../../base/time/clock.js';

const INTERVAL = 1_000;

/** Looks for trouble once a second, however often a wait polls, and gives the last outcome in between. */
export function everySecond<Args extends unknown[]>(
  clock: Clock,
  look: (...args: Args) => Promise<string | undefined>,
): (...args: Args) => Promise<string | undefined> {
  let sinceLook = stopwatch(clock);
  let outcome: Promise<string | undefined> = Promise.resolve(undefined);
  return (...args) => {
    if (sinceLook() < INTERVAL) return outcome;
    outcome = look(...args).finally(() => {
      sinceLook = stopwatch(clock);
    });
    return outcome;
  };
}
