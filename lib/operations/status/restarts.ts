// A component that keeps crashing may well answer its health check in between.

import { readCrash } from '../../node/diagnosis/static-pods.js';
import { containersOf } from '../../node/rollout/containers.js';
import type { StatusContext } from './check.js';

/** A run that ends sooner than this has failed to start. */
const SHORT_RUN = 120_000;
/** These follow from a restart of the API server, and are over with it. */
const LOST_LEADERSHIP = /leader\s*election lost/i;

/** Why a component exits, if it has just done so, or did twice and has not yet outlived its last run by much. */
export async function crashOf(
  context: StatusContext,
  name: string,
): Promise<{ line: string; restarts: number } | undefined> {
  // The check of the runtime reports one that does not answer.
  const [newest, earlier] = await containersOf(context, name).catch(() => []);
  if (newest?.state === 'exited') {
    const crash = await readCrash(context, newest, Number.POSITIVE_INFINITY);
    return crash && { line: crash.line, restarts: newest.attempt };
  }
  const isRepeated = newest && newest.attempt > 1 && earlier?.state === 'exited';
  const crash = isRepeated && (await readCrash(context, earlier, SHORT_RUN));
  if (!crash || crash.kind === 'no-answer' || LOST_LEADERSHIP.test(crash.line)) return undefined;
  const runsFor = context.clock.now().getTime() - newest.createdAt;
  return runsFor < 2 * crash.ranFor + 2_000 ? { line: crash.line, restarts: newest.attempt } : undefined;
}
