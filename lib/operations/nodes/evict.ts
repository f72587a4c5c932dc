import type { V1Pod } from '@kubernetes/client-node';
import { inPool } from '../../base/effects/pool.js';
import { NotYet } from '../../base/time/retry.js';
import type { Eviction } from '../../ports/cluster/eviction.js';
import { budgetObstacle, budgetsOf, listBudgets, wouldRefuse } from './budgets.js';
import { type NodeContext, PAUSE, pathOf, podsOn, poll } from './context.js';
import { type Asked, obstaclesOf } from './obstacles.js';

const AT_ONCE = 16;
const MOST_NAMED = 5;

/**
 * Evicts a cordoned node's pods, and waits until they are gone. It never forces. Pods of DaemonSets, static pods,
 * finished pods and pods that nothing would replace all stay. `timeout` is in milliseconds.
 */
export async function evictPods(
  context: NodeContext,
  name: string,
  { timeout }: { readonly timeout: number },
): Promise<void> {
  // Only these are awaited. A replacement that tolerates the cordon may come back to this node for ever.
  const pods = choosePods(context, name, await podsOn(context, name));
  if (pods.length === 0) return;
  const uids = new Set(pods.map(({ metadata }) => metadata?.uid));
  const first = await askToLeave(context, pods);
  const rehearsed = first.filter(({ eviction }) => eviction?.outcome === 'rehearsed').map(({ pod }) => pod);
  if (rehearsed.length > 0) await warnOfBudgets(context, name, rehearsed);

  const hint = 'Run the same command again when the pods have stopped.';
  await poll(context, { what: `the pods to leave ${name}`, timeout, hint }, async () => {
    const left = (await podsOn(context, name)).filter((pod) => uids.has(pod.metadata?.uid) && !hasLeft(pod));
    if (left.length === 0) return;
    const obstacles = await obstaclesOf(context, name, await askToLeave(context, left));
    const named = obstacles.slice(0, MOST_NAMED).map(({ message }) => message);
    if (obstacles.length > MOST_NAMED) named.push(`and ${obstacles.length - MOST_NAMED} more`);
    const hints = new Set(obstacles.slice(0, MOST_NAMED).flatMap((obstacle) => obstacle.hint ?? []));
    throw new NotYet(named.join('; '), {
      code: 'drain-blocked',
      hint: [...hints].join(' ') || undefined,
      after: PAUSE,
    });
  });
}

/** The pods that must go. It warns of what stays, and of the data that is lost. */
function choosePods({ report }: NodeContext, node: string, pods: readonly V1Pod[]): V1Pod[] {
  return pods.filter((pod) => {
    const { annotations, ownerReferences, deletionTimestamp } = pod.metadata ?? {};
    const controller = ownerReferences?.find((owner) => owner.controller);
    const isMirror = annotations?.['kubernetes.io/config.mirror'] !== undefined;
    if (isMirror || controller?.kind === 'DaemonSet' || isFinished(pod)) return false;
    if (deletionTimestamp) return true;
    if (!controller) {
      report.warn(`The pod ${pathOf(pod)} is not evicted from ${node}, since it has no controller to replace it`, {
        hint: 'It keeps running while the kubelet restarts. To move it, create it on another node and delete this one.',
      });
      return false;
    }
    const volumes = (pod.spec?.volumes ?? []).filter(({ emptyDir }) => emptyDir).map(({ name }) => name);
    if (volumes.length > 0)
      report.warn(`Evicting the pod ${pathOf(pod)} from ${node} deletes its emptyDir data (${volumes.join(', ')})`);
    return true;
  });
}

function askToLeave({ cluster }: NodeContext, pods: readonly V1Pod[]): Promise<Asked[]> {
  return inPool(AT_ONCE, pods, async (pod) => {
    const { namespace = '', name = '', uid, deletionTimestamp } = pod.metadata ?? {};
    const eviction: Eviction | undefined = deletionTimestamp
      ? undefined
      : await cluster.evict({ namespace, name, uid });
    return { pod, eviction };
  });
}

async function warnOfBudgets(context: NodeContext, node: string, pods: readonly V1Pod[]): Promise<void> {
  const all = await listBudgets(context);
  for (const pod of pods) {
    const budgets = budgetsOf(pod, all);
    const obstacle = wouldRefuse(pod, budgets) ? budgetObstacle(pod, budgets) : undefined;
    if (obstacle)
      context.report.warn(`Draining ${node} would have to wait: ${obstacle.message}`, { hint: obstacle.hint });
  }
}

function isFinished({ status }: V1Pod): boolean {
  return status?.phase === 'Succeeded' || status?.phase === 'Failed';
}

/** A kubelet that is done with a pod sets its grace period to 0. After that, only finalizers keep the object. */
function hasLeft(pod: V1Pod): boolean {
  return isFinished(pod) && !pod.metadata?.deletionGracePeriodSeconds;
}
