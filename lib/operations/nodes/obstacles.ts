// Why pods that were asked to leave a node are still there.

import type { V1Node, V1Pod } from '@kubernetes/client-node';
import { nodeRef } from '../../model/objects/refs.js';
import type { Eviction } from '../../ports/cluster/eviction.js';
import { budgetObstacle, budgetsOf, listBudgets, type Obstacle } from './budgets.js';
import { type NodeContext, pathOf, readyCondition } from './context.js';

/** A pod, and the answer to its eviction. One that was being deleted already has none. */
export interface Asked {
  readonly pod: V1Pod;
  readonly eviction: Eviction | undefined;
}

const OF_A_BUDGET = /disruption ?budget/i;
/** How long a kubelet may take to clean up after a pod's grace period, in milliseconds. */
const CLEAN_UP = 10_000;

/** One for each pod, with those first that need someone to act. */
export async function obstaclesOf(context: NodeContext, name: string, asked: readonly Asked[]): Promise<Obstacle[]> {
  const refusalOf = ({ eviction }: Asked): string => (eviction?.outcome === 'refused' ? eviction.reason : '');
  const budgets = asked.some((one) => OF_A_BUDGET.test(refusalOf(one))) ? await listBudgets(context) : [];
  const node = asked.some(({ eviction }) => !eviction) ? await context.cluster.get<V1Node>(nodeRef(name)) : undefined;
  const obstacles = asked.map((one) => {
    const reason = refusalOf(one);
    if (!reason) return terminating(one.pod, node, context.clock.now());
    return (
      (OF_A_BUDGET.test(reason) && budgetObstacle(one.pod, budgetsOf(one.pod, budgets))) || refused(one.pod, reason)
    );
  });
  return obstacles.sort((a, b) => Number(!a.hint) - Number(!b.hint));
}

function refused(pod: V1Pod, reason: string): Obstacle {
  const namespace = pod.metadata?.namespace;
  if (/because it is being terminated/.test(reason))
    return {
      message: `the pod ${pathOf(pod)} cannot be evicted, since its namespace is being deleted`,
      hint: `The pod goes with its namespace. If that is stuck, \`kubectl describe namespace ${namespace}\` says why.`,
    };
  return {
    message: `the API server refuses to evict the pod ${pathOf(pod)}: ${reason}`,
    hint: 'Fix what the API server names, or delete the pod yourself if it can be spared.',
  };
}

function terminating(pod: V1Pod, node: V1Node | undefined, now: Date): Obstacle {
  const { deletionTimestamp, deletionGracePeriodSeconds, finalizers = [] } = pod.metadata ?? {};
  const stuck = `the pod ${pathOf(pod)} is stuck terminating`;
  if (deletionGracePeriodSeconds === 0 && finalizers.length > 0)
    return {
      message: `${stuck}, held by the finalizers ${finalizers.join(', ')}`,
      hint: 'Start the controller that each finalizer belongs to. If it is gone for good, remove the finalizer from the pod.',
    };
  const name = pod.spec?.nodeName;
  if (deletionTimestamp && readyCondition(node)?.status === 'Unknown')
    return {
      message: `${stuck}, since the kubelet of ${name} has stopped reporting`,
      hint: `Start ${name} and its kubelet. If the machine is gone for good, run \`kubectl delete node ${name}\`.`,
    };
  // The timestamp is the end of the grace period.
  if (deletionTimestamp && now.getTime() > new Date(deletionTimestamp).getTime() + CLEAN_UP)
    return {
      message: `${stuck}: its grace period is over, and the kubelet has not removed it`,
      hint: `Run \`journalctl -u kubelet\` on ${name} to see which container or volume it cannot stop.`,
    };
  return { message: `the pod ${pathOf(pod)} is terminating` };
}
