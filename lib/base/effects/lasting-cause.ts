import { type Clock, stopwatch } from '../time/clock.js';
import { formatDuration } from '../time/duration.js';
import type { Attempts, NotYet } from '../time/retry.js';
import type { Reporter } from './events.js';

/** Most waits are over by now. With one more attempt after it, a cause is named within 20 seconds. */
const USUAL_WAIT = 10_000;
/** A cause that goes away sooner is not worth a warning. */
const BRIEF = 3_000;

/**
 * Makes a function to call with each failed attempt of a wait. It warns, once for each cause that has a hint, when the
 * wait has gone on for a while. The wait itself goes on, since the cause may still go away.
 */
export function warnOfLastingCause(
  { what, timeout }: Attempts,
  clock: Clock,
  report: Reporter,
): (obstacle: NotYet) => void {
  const waited = stopwatch(clock);
  const named = new Set<string>();
  let current: { hint: string | undefined; since: number } | undefined;
  let attemptBegan = 0;
  return ({ message, hint }) => {
    // An attempt may hang for seconds before it fails, so a cause counts from when its attempt began.
    if (!current || current.hint !== hint) current = { hint, since: attemptBegan };
    const now = waited();
    attemptBegan = now;
    if (hint === undefined || named.has(hint) || now < USUAL_WAIT || now - current.since < BRIEF) return;
    named.add(hint);
    const left = formatDuration(Math.ceil((timeout - now) / 1000) * 1000);
    report.warn(`Still waiting for ${what}, for up to ${left} more: ${message}`, { hint });
  };
}
