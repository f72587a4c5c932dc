// The order in which the nodes that exist are changed, and how many at once.

import type { Member } from '../member.js';
import type { Pass } from '../pass.js';
import type { Plan } from './plan.js';

/** A dry run restarts nothing, so only this machine's memory limits it. */
export const PREVIEWS_AT_ONCE = 16;
const LARGEST_BATCH = 20;

export interface Groups {
  /** The lead comes first. */
  readonly controlPlanes: readonly Member[];
  readonly etcdNodes: readonly Member[];
  readonly workers: readonly Member[];
}

/** The nodes that the cluster had before this run, and that the pass has not given up on. */
export function nodesOf({ fleet, ledger }: Pass, { lead, toJoin, cluster }: Plan): Groups {
  const nodes = cluster ? [lead, ...fleet.members.filter((member) => member !== lead)] : [];
  const withRole = (role: Member['listed']['role']): Member[] =>
    nodes.filter((member) => member.listed.role === role && !toJoin.includes(member) && !ledger.failureOf(member.name));
  return { controlPlanes: withRole('control-plane'), etcdNodes: withRole('etcd'), workers: withRole('worker') };
}

export function batchSizeOf(
  { options }: { readonly options: { readonly batchSize?: number } },
  workers: readonly Member[],
): number {
  return options.batchSize ?? Math.min(LARGEST_BATCH, Math.max(1, Math.floor(workers.length / 5)));
}
