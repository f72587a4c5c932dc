// The Lease that lets one control plane restart its programs at a time.

import { messageOf, TkadmError } from '../../base/errors/error.js';
import { stopwatch } from '../../base/time/clock.js';
import { NotYet } from '../../base/time/retry.js';
import { LEASE_DURATION, type LeaseState, leaseStore } from './lease-store.js';
import type { RolloutContext } from './step.js';

const RENEWAL_INTERVAL = 3_000;
/** Time for several other control planes to go first. */
const LONGEST_WAIT = 1_800_000;
/** How long a Lease that cannot be reached is tried: for a repair or after a refusal, and for any other change. */
const BRIEF_PATIENCE = 2_000;
const PATIENCE = 30_000;

export interface Lease {
  /** Waits while another node holds it. It returns without the Lease if that stays out of reach. */
  take(): Promise<void>;
  /** Renews it now. If another node has taken it meanwhile, it waits for it again. */
  keep(): Promise<void>;
  release(): Promise<void>;
}

export interface LeaseOptions {
  /** The API may be down until the work is done, so it is not waited for. */
  readonly isRepair?: boolean;
  /** The name to hold it under, and others that only a killed run can have left. The node's own by default. */
  readonly holders?: readonly string[];
}

export function createLease(context: RolloutContext, options: LeaseOptions = {}): Lease {
  const { config, host, clock, report, signal } = context;
  const { isRepair = false, holders = [config.node.name] } = options;
  const [name = ''] = holders;
  const { timeouts } = config.node;
  const store = leaseStore(context);
  // The host's lock admits one run at a time, so a Lease in this node's name is ours, or a killed run's.
  const isAnothers = ({ holder }: LeaseState): boolean => holder !== '' && !holders.includes(holder);
  let heartbeat: NodeJS.Timeout | undefined;
  let renewal: Promise<boolean> | undefined;
  let mayHold = false;

  async function claim({ version }: LeaseState, soon: AbortSignal): Promise<void> {
    mayHold = true;
    await store.write({ holder: name, version }, soon);
  }

  /** False only if another node holds it. A holder that cannot reach it goes on, since its own restart may be why. */
  function renew(): Promise<boolean> {
    renewal ??= store
      .read(signal)
      .then((state) => !isAnothers(state) && claim(state, signal).then(() => true))
      .catch(() => true)
      .finally(() => {
        renewal = undefined;
      });
    return renewal;
  }

  /** Makes the check of a wait for the Lease. It goes by this node's own stopwatch, so the nodes' clocks may differ. */
  function contend(): (soon: AbortSignal) => Promise<true | string> {
    let seen: { readonly version?: string; readonly unchangedFor: () => number } | undefined;
    let rival: string | undefined;
    let failingFor: (() => number) | undefined;

    async function attempt(soon: AbortSignal): Promise<true | string> {
      const state = await store.read(soon).catch((error: unknown) => {
        // While the API is away the holder cannot renew, so that time says nothing about it.
        seen = undefined;
        throw error;
      });
      if (!seen || seen.version !== state.version) seen = { version: state.version, unchangedFor: stopwatch(clock) };
      rival = isAnothers(state) && seen.unchangedFor() < LEASE_DURATION ? state.holder : undefined;
      if (rival) return rival.includes(' ') ? `${rival} is at work` : `${rival} is restarting its own`;
      await claim(state, soon);
      return true;
    }

    return async (soon) => {
      failingFor ??= stopwatch(clock);
      try {
        const outcome = await attempt(soon);
        failingFor = undefined;
        return outcome;
      } catch (error) {
        soon.throwIfAborted();
        const usual = isRepair || error instanceof TkadmError ? BRIEF_PATIENCE : PATIENCE;
        // A rival's restart may take the API away for as long as one step lasts.
        if ((failingFor?.() ?? 0) < (rival ? timeouts.upgradeManifests : usual)) throw new NotYet(messageOf(error));
        report.warn(
          `Going on without the Lease that keeps other control planes from restarting too: ${messageOf(error)}`,
          {
            hint: "etcd's quorum is still checked. Restart nothing on another node until this has ended.",
          },
        );
        return true;
      }
    };
  }

  async function take(): Promise<void> {
    const attempt = contend();
    // A dry run makes no check, and so takes no Lease and starts no heartbeat.
    await host.waitFor({
      what: "this node's turn to restart programs",
      timeout: LONGEST_WAIT,
      interval: 1_000,
      hint: 'Let the other node finish, and run the same command again.',
      async check(soon): Promise<true | string> {
        const outcome = await attempt(soon);
        if (outcome === true) heartbeat ??= setInterval(renew, RENEWAL_INTERVAL).unref();
        return outcome;
      },
    });
  }

  return {
    take,
    async keep(): Promise<void> {
      if (heartbeat && !(await renew())) await take();
    },
    async release(): Promise<void> {
      clearInterval(heartbeat);
      await renewal;
      if (!mayHold) return;
      await store
        .read(signal)
        .then((state) => (state.holder === name ? store.write({ ...state, holder: '' }, signal) : undefined))
        // It expires by itself.
        .catch(() => {});
    },
  };
}
