/**
 * Runs work that must not be cut off halfway. The ports keep working while it lasts, and the caller's abort reaches
 * only `stop`, so that the work can come to a safe end. After that the abort takes effect as usual.
 */
export type Uninterrupted = <T>(work: (stop: AbortSignal) => Promise<T>) => Promise<T>;

export interface Interruption {
  /** Follows the caller's signal, but not during uninterrupted work. */
  readonly signal: AbortSignal;
  readonly uninterrupted: Uninterrupted;
  /** Aborts the signal for good. */
  end(): void;
}

export function createInterruption(stop: AbortSignal = new AbortController().signal): Interruption {
  const controller = new AbortController();
  let depth = 0;
  const passOn = (): void => {
    if (stop.aborted && depth === 0) controller.abort(stop.reason);
  };
  stop.addEventListener('abort', passOn, { signal: controller.signal });
  passOn();
  return {
    signal: controller.signal,
    end: () => controller.abort(),
    async uninterrupted<T>(work: (stop: AbortSignal) => Promise<T>): Promise<T> {
      controller.signal.throwIfAborted();
      depth++;
      try {
        return await work(stop);
      } finally {
        depth--;
        passOn();
      }
    },
  };
}
