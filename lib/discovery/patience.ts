import { codeOf, TkadmError } from '../errors/error.js';
import { type Clock, stopwatch } from '../time/clock.js';
import type { NotYet } from '../time/retry.js';

/** Long enough for a passing fault to pass, and short enough to name a lasting one within 20 seconds. */
const PATIENCE = 14_000;

/**
 * Decides when an obstacle that waiting is unlikely to remove ends the wait. The function it returns gives back the
 * obstacle until it has lasted a while, and then an error. Called with nothing, it notes that the way is clear.
 */
export function createPatience(
  clock: Clock,
  timeoutField: string,
  isEndless: boolean,
): (obstacle?: NotYet) => NotYet | TkadmError | undefined {
  let current: { code: string | undefined; lasted: () => number } | undefined;
  let sinceClear = stopwatch(clock);
  return (obstacle) => {
    // An attempt may hang for seconds before it fails, so the obstacle counts from when that attempt began.
    if (current?.code !== codeOf(obstacle)) current = obstacle && { code: obstacle.code, lasted: sinceClear };
    sinceClear = stopwatch(clock);
    if (!obstacle || isEndless || (current?.lasted() ?? 0) < PATIENCE) return obstacle;
    const message = obstacle.message.replace(/^./, (first) => first.toUpperCase());
    const hint = `${obstacle.hint} To wait for it instead, set timeouts.${timeoutField} in a JoinConfiguration.`;
    return new TkadmError({ code: obstacle.code ?? 'timeout', message, hint, cause: obstacle.cause });
  };
}
