// What the operations on Nodes share.

import type { V1Node, V1NodeCondition, V1Pod } from '@kubernetes/client-node';
import { TkadmError } from '../../base/errors/error.js';
import { type Attempts, NotYet } from '../../base/time/retry.js';
import type { Ports } from '../../engine/session.js';

export type NodeContext = Pick<Ports, 'cluster' | 'host' | 'report' | 'clock' | 'signal'>;

/** The least pause between two looks at the cluster, in milliseconds. */
export const PAUSE = 250;
const LONGEST_PAUSE = 1_000;
const OUTAGES: readonly string[] = ['api-unreachable', 'api-unavailable'];

/** Repeats `look` while it throws `NotYet`, and for as long as the API server is away. A dry run only says that it would. */
export function poll({ host }: NodeContext, attempts: Attempts, look: () => Promise<void>): Promise<void> {
  return host.waitFor({
    ...attempts,
    interval: LONGEST_PAUSE,
    hasOwnDeadline: true,
    async check(): Promise<true> {
      await look().catch((error: unknown) => {
        if (!(error instanceof TkadmError && OUTAGES.includes(error.code))) throw error;
        throw new NotYet(error.message, { code: error.code, hint: error.hint, after: PAUSE });
      });
      return true;
    },
  });
}

export function podsOn({ cluster }: NodeContext, node: string): Promise<V1Pod[]> {
  return cluster.list<V1Pod>({ apiVersion: 'v1', kind: 'Pod', fieldSelector: `spec.nodeName=${node}` });
}

/** `namespace/name`. */
export function pathOf({ metadata }: Pick<V1Pod, 'metadata'>): string {
  return `${metadata?.namespace}/${metadata?.name}`;
}

export function readyCondition(node: V1Node | undefined): V1NodeCondition | undefined {
  return node?.status?.conditions?.find(({ type }) => type === 'Ready');
}
