import { setTimeout as sleep } from 'node:timers/promises';
import { NotYet } from '../../base/time/retry.js';

const INTERVAL = 500;

/**
 * Looks for trouble while `ask` is under way, so that a server that hangs does not hide another one's crash.
 * Only a final error from `look` ends it: a slow answer must still get through.
 */
export async function lookingMeanwhile(
  signal: AbortSignal,
  ask: (signal: AbortSignal) => Promise<unknown>,
  look: () => Promise<unknown>,
): Promise<void> {
  const over = new AbortController();
  const answered = ask(AbortSignal.any([signal, over.signal])).then(() => true);
  try {
    while (!(await Promise.race([answered, sleep(INTERVAL, false, { signal: over.signal })]))) {
      await look().catch((error: unknown) => {
        if (!(error instanceof NotYet)) throw error;
      });
    }
  } finally {
    over.abort();
  }
}
