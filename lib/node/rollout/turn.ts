import { messageOf, TkadmError } from '../../base/errors/error.js';
import { createLease, type LeaseOptions } from './lease.js';
import type { RolloutContext } from './step.js';

/** A node's time to restart its programs. The ports keep working during it, even if the run is told to stop. */
export interface Turn {
  /** Aborts when the run is told to stop. */
  readonly stop: AbortSignal;
  /** Call it before each restart. It waits if another node has taken the turn meanwhile. */
  keep(): Promise<void>;
}

/** Does the work while no other control plane or etcd node does any. A worker does not wait for anyone. */
export function inTurn<T>(
  context: RolloutContext,
  options: LeaseOptions,
  work: (turn: Turn) => Promise<T>,
): Promise<T> {
  return context.host.uninterrupted(async (stop) => {
    const { role } = context.config.node;
    // The cluster's Lease does not stand for that of the etcd nodes.
    const mayGo = role === 'worker' || (role === 'control-plane' && context.options?.hasTurn);
    const lease = mayGo ? undefined : createLease(until(stop, context), options);
    try {
      await lease?.take();
      return await work({ stop, keep: async () => lease?.keep() });
    } catch (error) {
      // The caller only gets to see that the run was stopped.
      if (stop.aborted && error instanceof TkadmError && error !== stop.reason)
        context.report.warn(messageOf(error), error);
      throw error;
    } finally {
      await lease?.release();
    }
  });
}

/** A context whose waits end at this signal. All else is carried out, so that nothing is left half stopped. */
export function until(stop: AbortSignal, context: RolloutContext): RolloutContext {
  const { host } = context;
  const waitFor: typeof host.waitFor = (wait) =>
    host.waitFor({
      ...wait,
      async check(signal): Promise<true | string> {
        stop.throwIfAborted();
        return wait.check(AbortSignal.any([signal, stop]));
      },
    });
  return { ...context, host: { ...host, waitFor } };
}
