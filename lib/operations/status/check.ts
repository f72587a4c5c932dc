import { messageOf, TkadmError } from '../../base/errors/error.js';
import type { PhaseContext } from '../../engine/phase.js';
import type { ObservedNode } from '../../node/observe/observe.js';

/** How long a request that is not refused may take, in milliseconds: slow is not down. */
export const PATIENCE = 5_000;

export const JOIN_AGAIN =
  'On this node, run the command that `tkadm token create --print-join-command` prints on a control plane. Its pods keep running.';

/** Something wrong with a node, and what to do about it. */
export interface StatusProblem {
  /** An error makes the node unhealthy, and a warning does not. */
  readonly severity: 'warning' | 'error';
  readonly message: string;
  readonly hint?: string;
}

/** One thing that `status` looked at. The list of names is open. */
export interface StatusCheck {
  readonly name: string;
  /** The gravest of its problems. */
  readonly state: 'ok' | 'warning' | 'error';
  /** What was found, in a few words. */
  readonly detail: string;
  readonly problems: readonly StatusProblem[];
}

export type Finding = Pick<StatusCheck, 'detail'> & Partial<Pick<StatusCheck, 'problems'>>;

export interface StatusContext
  extends Pick<PhaseContext, 'config' | 'options' | 'host' | 'cluster' | 'etcd' | 'report' | 'clock' | 'signal'> {
  readonly observed: ObservedNode;
  /** False when the API is down, and `config.cluster` is only what the node's own files tell. */
  readonly hasStoredConfig: boolean;
}

export function error(message: string, hint?: string): StatusProblem {
  return { severity: 'error', message, hint };
}

export function warning(message: string, hint?: string): StatusProblem {
  return { severity: 'warning', message, hint };
}

/** Runs one check. Its failure is its finding, so that one broken thing hides nothing else. */
export async function check(name: string, look: () => Promise<Finding>): Promise<StatusCheck> {
  const { detail, problems = [] } = await look().catch((cause: unknown) => ({
    detail: 'failing',
    problems: [error(messageOf(cause), cause instanceof TkadmError ? cause.hint : undefined)],
  }));
  const state = problems.some(({ severity }) => severity === 'error')
    ? 'error'
    : problems.length > 0
      ? 'warning'
      : 'ok';
  return { name, state, detail, problems };
}
