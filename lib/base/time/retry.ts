import createDebug from 'debug';
import { type ErrorCode, TkadmError } from '../errors/error.js';
import { type Clock, stopwatch } from './clock.js';

const debug = createDebug('tkadm:retry');

const FIRST_DELAY = 25;
const DEFAULT_LONGEST_DELAY = 2_000;
/** The last attempt may overrun the deadline by this much, so that it ends with a real answer. */
const SHORTEST_ATTEMPT = 1_000;
const LONGEST_ATTEMPT = 60_000;

/** Thrown by an attempt that may succeed later. Anything else that an attempt throws ends the retrying. */
export class NotYet extends Error {
  /** The least time to stay away, in milliseconds. */
  readonly after: number;
  /** What to report if this is still the answer at the deadline. */
  readonly code: ErrorCode | undefined;
  readonly hint: string | undefined;

  constructor(reason: string, options: { after?: number; code?: ErrorCode; hint?: string; cause?: unknown } = {}) {
    super(reason, { cause: options.cause });
    this.after = options.after ?? 0;
    this.code = options.code;
    this.hint = options.hint;
  }
}

/** What is tried, and for how long. */
export interface Attempts {
  /** Completes "waiting for …". */
  readonly what: string;
  /** The deadline, in milliseconds from now. */
  readonly timeout: number;
  /** The longest pause between attempts, in milliseconds. */
  readonly interval?: number;
  /** The next step, should the deadline pass. */
  readonly hint?: string;
  /** @internal An attempt limits its own time, so it is not cut off, and a late failure keeps its cause. */
  readonly hasOwnDeadline?: boolean;
}

export interface RetryOptions extends Attempts {
  readonly clock: Clock;
  readonly signal: AbortSignal;
  readonly onNotYet?: (obstacle: NotYet) => void;
}

/** The one retry loop: exponential backoff with jitter, up to a deadline that also cuts off a hanging attempt. */
export async function retry<T>(options: RetryOptions, attempt: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const { clock, signal, timeout } = options;
  const elapsed = stopwatch(clock);
  let last: NotYet | undefined;
  for (let ceiling = FIRST_DELAY; ; ceiling = Math.min(ceiling * 2, options.interval ?? DEFAULT_LONGEST_DELAY)) {
    signal.throwIfAborted();
    try {
      if (options.hasOwnDeadline) return await attempt(signal);
      return await withDeadline(signal, Math.max(timeout - elapsed(), SHORTEST_ATTEMPT), attempt);
    } catch (error) {
      signal.throwIfAborted();
      if (!(error instanceof NotYet)) throw error;
      // An attempt that our own deadline cut off says less than the one before it.
      last = error instanceof NoAnswer && last ? last : error;
    }
    const left = timeout - elapsed();
    if (left <= 0) throw gaveUp(options, last);
    debug('%s: %s', options.what, last.message);
    options.onNotYet?.(last);
    const pause = Math.max(last.after, ceiling * (0.5 + Math.random() / 2));
    await clock.sleep(Math.min(pause, left), signal);
    if (last.after > left) throw gaveUp(options, last);
  }
}

class NoAnswer extends NotYet {}

/** Runs `work` with a signal that also aborts after `milliseconds`, and then throws {@link NotYet}. */
export async function withDeadline<T>(
  signal: AbortSignal,
  milliseconds: number,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(), Math.min(milliseconds, 2 ** 31 - 1));
  try {
    return await work(AbortSignal.any([signal, deadline.signal]));
  } catch (error) {
    if (!deadline.signal.aborted || signal.aborted) throw error;
    throw new NoAnswer(`no answer within ${seconds(milliseconds)}`, { cause: error });
  } finally {
    clearTimeout(timer);
  }
}

/**
 * Makes a {@link withDeadline} for repeated attempts. It starts short, so that a lost packet costs little, and doubles
 * after each attempt that it cuts off, so that a slow answer gets through.
 */
export function growingDeadline(
  first: number,
): <T>(signal: AbortSignal, work: (signal: AbortSignal) => Promise<T>) => Promise<T> {
  let milliseconds = first;
  return (signal, work) =>
    withDeadline(signal, milliseconds, work).catch((error: unknown) => {
      if (error instanceof NoAnswer) milliseconds = Math.min(milliseconds * 2, LONGEST_ATTEMPT);
      throw error;
    });
}

function gaveUp(options: Attempts, last: NotYet): TkadmError {
  return new TkadmError({
    code: last.code ?? 'timeout',
    message: `Gave up after ${seconds(options.timeout)} waiting for ${options.what}: ${last.message}`,
    hint: last.hint ?? options.hint,
    cause: last.cause,
  });
}

function seconds(milliseconds: number): string {
  return `${Number((milliseconds / 1000).toFixed(1))}s`;
}
