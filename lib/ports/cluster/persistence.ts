// How long the cluster port keeps trying after each kind of refusal.

import type { Gate } from '../../base/effects/gate.js';
import { codeOf, type TkadmError } from '../../base/errors/error.js';
import { stopwatch } from '../../base/time/clock.js';
import { type Attempts, NotYet } from '../../base/time/retry.js';
import type { ApiClient } from './client.js';
import { ApiError } from './failures.js';

const DEFAULT_GRACE = 350;
/** With several API servers, a new CustomResourceDefinition is held back for five seconds. */
export const SHORT_PATIENCE = 7_000;

/** A failure that a CustomResourceDefinition may cure if it was only just written. It is final after a short while. */
export class Unsettled extends NotYet {
  readonly failure: TkadmError;

  constructor(failure: TkadmError) {
    super(failure.message, { code: failure.code, hint: failure.hint });
    this.failure = failure;
  }
}

export type Persist = <T>(attempts: Attempts, attempt: (signal: AbortSignal) => Promise<T>) => Promise<T>;

export function createPersistence(
  client: ApiClient,
  gate: Gate,
  { grace = DEFAULT_GRACE, awaitsAnswer }: { readonly grace?: number; readonly awaitsAnswer?: boolean },
): Persist {
  /** An API server refuses everyone until it has read the cluster's roles, and is not ready for as long. */
  const isStarting = (signal: AbortSignal): Promise<boolean> =>
    client.send({ path: '/readyz', signal }).then(
      ({ status }) => status >= 500,
      () => false,
    );

  return async <T>(attempts: Attempts, attempt: (signal: AbortSignal) => Promise<T>): Promise<T> => {
    let sinceRefusal: (() => number) | undefined;
    let sinceUnsettled: (() => number) | undefined;
    let refusal: ApiError | undefined;
    async function patiently(signal: AbortSignal): Promise<T> {
      refusal = undefined;
      try {
        return await attempt(awaitsAnswer ? gate.signal : signal);
      } catch (error) {
        if (error instanceof Unsettled) {
          sinceUnsettled ??= stopwatch(gate.clock);
          throw sinceUnsettled() < SHORT_PATIENCE ? error : error.failure;
        }
        if (!(error instanceof ApiError && (error.status === 401 || error.status === 403))) throw error;
        refusal = error;
        sinceRefusal ??= stopwatch(gate.clock);
        const patience = error.status === 401 ? Math.max(grace, DEFAULT_GRACE) : grace;
        const isEarly = sinceRefusal() < patience;
        const mayPass = isEarly || (error.status === 403 && grace > 0 && (await isStarting(signal)));
        // The grace starts anew after each sign of a start, since the server may get ready right after a refusal.
        if (!isEarly) sinceRefusal = undefined;
        throw mayPass ? new NotYet(error.message, { code: error.code, hint: error.hint }) : error;
      }
    }
    return gate.retry(attempts, patiently).catch((error: unknown) => {
      // A refusal is the answer, also when the deadline comes before the end of the grace.
      throw refusal && codeOf(error) === refusal.code ? refusal : error;
    });
  };
}
