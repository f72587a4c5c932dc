import { type Clock, stopwatch } from '../time/clock.js';
import { type Attempts, NotYet, retry } from '../time/retry.js';
import type { Change, EventBody, Reporter } from './events.js';
import type { Uninterrupted } from './interruption.js';
import { warnOfLastingCause } from './lasting-cause.js';
import { redact } from './redact.js';

/** A change, with the texts to make a dry run's diff from. */
export interface PlannedChange extends Omit<Change, 'diff'> {
  readonly texts?: () => { readonly before: string; readonly after: string };
}

/** Something to wait for. */
export interface Wait extends Attempts {
  /** Returns true when the wait is over, or else why it is not. Throwing ends the wait at once. */
  check(signal: AbortSignal): Promise<true | string>;
}

/** Every effect of every port passes through here, which is what makes events and dry runs uniform. */
export interface Gate {
  readonly dryRun: boolean;
  readonly clock: Clock;
  readonly signal: AbortSignal;
  readonly report: Reporter;
  readonly uninterrupted: Uninterrupted;
  /** Makes a change and reports it, unless `perform` returns false. A dry run only reports it. */
  change(change: PlannedChange, perform: () => Promise<unknown>): Promise<void>;
  /** Waits for what a change brings about. A dry run only reports that it would. */
  waitFor(wait: Wait): Promise<void>;
  /** Retries something that a dry run does too, and shows a wait if the first attempt was not enough. */
  retry<T>(attempts: Attempts, attempt: (signal: AbortSignal) => Promise<T>): Promise<T>;
}

export interface GateOptions {
  readonly dryRun: boolean;
  readonly clock: Clock;
  readonly signal: AbortSignal;
  readonly uninterrupted: Uninterrupted;
  readonly emit: (event: EventBody) => void;
}

const POLL_INTERVAL = 100;

export function createGate({ dryRun, clock, signal, uninterrupted, emit }: GateOptions): Gate {
  const report = createReporter(emit);

  async function shown<T>(attempts: Attempts, attempt: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const { what } = attempts;
    const elapsed = stopwatch(clock);
    let current: string | undefined;
    const warnIfLasting = warnOfLastingCause(attempts, clock, report);
    const onNotYet = (obstacle: NotYet): void => {
      if (obstacle.message !== current) emit({ kind: 'wait', what, reason: redact(obstacle.message) });
      current = obstacle.message;
      warnIfLasting(obstacle);
    };
    const result = await retry({ ...attempts, clock, signal, onNotYet }, attempt);
    if (current !== undefined) emit({ kind: 'wait-end', what, milliseconds: elapsed() });
    return result;
  }

  return {
    dryRun,
    clock,
    signal,
    report,
    uninterrupted,
    retry: shown,
    async change({ texts, ...change }, perform): Promise<void> {
      signal.throwIfAborted();
      if (dryRun) emit({ kind: 'change', ...change, diff: texts && (await diffOf(change.target, texts())) });
      else if ((await perform()) !== false) emit({ kind: 'change', ...change });
    },
    async waitFor(wait): Promise<void> {
      if (dryRun) return report.info(`Would wait for ${wait.what}`, { topic: 'would-wait' });
      await shown({ interval: POLL_INTERVAL, ...wait }, async (attemptSignal) => {
        const answer = await wait.check(attemptSignal);
        if (answer !== true) throw new NotYet(answer);
      });
    },
  };
}

function createReporter(emit: (event: EventBody) => void): Reporter {
  const warned = new Set<string>();
  return {
    info: (message, details) => emit({ kind: 'info', message: redact(message), ...details }),
    warn(message, { subject, hint } = {}): void {
      const key = `${subject}\n${message}`;
      if (!warned.has(key)) emit({ kind: 'warning', message: redact(message), subject, hint: hint && redact(hint) });
      warned.add(key);
    },
  };
}

async function diffOf(target: string, { before, after }: { before: string; after: string }): Promise<string> {
  const { createTwoFilesPatch, OMIT_HEADERS } = await import('diff');
  const options = { context: 3, headerOptions: OMIT_HEADERS };
  return createTwoFilesPatch(target, target, redact(before), redact(after), '', '', options);
}
