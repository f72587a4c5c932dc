// What disruption budgets mean for a pod's eviction.

import type { V1Pod, V1PodDisruptionBudget } from '@kubernetes/client-node';
import { matchesLabels } from '../../ports/cluster/selectors.js';
import { type NodeContext, pathOf } from './context.js';

/** Why a pod is still on its node. Without a hint, it needs only time. */
export interface Obstacle {
  readonly message: string;
  readonly hint?: string;
}

export function listBudgets({ cluster }: NodeContext): Promise<V1PodDisruptionBudget[]> {
  return cluster.list<V1PodDisruptionBudget>({ apiVersion: 'policy/v1', kind: 'PodDisruptionBudget' });
}

export function budgetsOf(pod: V1Pod, budgets: readonly V1PodDisruptionBudget[]): V1PodDisruptionBudget[] {
  return budgets.filter(
    ({ metadata, spec }) => metadata?.namespace === pod.metadata?.namespace && matchesLabels(pod, spec?.selector),
  );
}

/** Whether the API server would now refuse to evict a pod that has these budgets. */
export function wouldRefuse(pod: V1Pod, [budget, second]: readonly V1PodDisruptionBudget[]): boolean {
  if (!budget || pod.status?.phase === 'Pending') return false;
  if (second) return true;
  const { disruptionsAllowed = 0, currentHealthy = 0, desiredHealthy = 0 } = budget.status ?? {};
  const sparesUnready =
    budget.spec?.unhealthyPodEvictionPolicy === 'AlwaysAllow' ||
    (desiredHealthy > 0 && currentHealthy >= desiredHealthy);
  return disruptionsAllowed <= 0 && (isReady(pod) || !sparesUnready);
}

/** How its budgets keep a pod from being evicted. Nothing if it has none. */
export function budgetObstacle(pod: V1Pod, budgets: readonly V1PodDisruptionBudget[]): Obstacle | undefined {
  const [budget, second] = budgets;
  if (!budget) return undefined;
  if (second) {
    const names = budgets.map(pathOf).join(' and ');
    return {
      message: `the pod ${pathOf(pod)} has the disruption budgets ${names}, and Kubernetes evicts no pod that has several`,
      hint: `Delete or narrow the disruption budgets ${names}, so that only one selects each pod.`,
    };
  }
  const { state, hint } = diagnose(budget);
  return {
    message: `the disruption budget ${pathOf(budget)} does not allow evicting the pod ${pathOf(pod)} (${state})`,
    hint,
  };
}

function diagnose(budget: V1PodDisruptionBudget): { state: string; hint: string } {
  const { metadata, spec, status } = budget;
  const { currentHealthy = 0, desiredHealthy = 0, expectedPods = 0, observedGeneration = 0 } = status ?? {};
  const edit = `\`kubectl -n ${metadata?.namespace} edit pdb ${metadata?.name}\``;
  const failure = status?.conditions?.find(({ reason }) => reason === 'SyncFailed');
  if (failure)
    return {
      state: `its pods cannot be counted: ${failure.message}`,
      hint: `Give the budget a whole number as its minAvailable, and no maxUnavailable, with ${edit}.`,
    };
  if (observedGeneration < (metadata?.generation ?? 0))
    return {
      state: 'the controller manager has not processed it yet',
      hint: 'Check that a kube-controller-manager is running, with `tkadm status` on a control plane.',
    };
  const state = `healthy pods: ${currentHealthy} of ${expectedPods}, and ${desiredHealthy} must stay`;
  // More replicas do not help such a budget.
  if (/^0%?$/.test(`${spec?.maxUnavailable}`) || spec?.minAvailable === '100%')
    return { state, hint: `The budget never allows a disruption. Let it allow one, with ${edit}.` };
  if (desiredHealthy >= expectedPods)
    return { state, hint: `Give the workload more replicas, or lower the budget's minAvailable with ${edit}.` };
  return {
    state,
    hint: `Make the workload's other pods ready, for which they need room on other nodes, or loosen the budget with ${edit}.`,
  };
}

function isReady({ status }: V1Pod): boolean {
  return status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True') ?? false;
}
