// Where the steps that init and join add to a run go among the workflow's own phases.

import type { Phase } from '../../../lib/engine/phase.js';
import { listPhases } from '../../../lib/engine/tree.js';
import type { AddedStep, PrepareContext } from '../../../lib/engine/workflow.js';
import { unlessUnreadable } from '../../../lib/node/history/earlier-run.js';
import type { NodeState } from '../../../lib/node/store/state.js';
import { adminRights } from '../../admin-rights.js';
import { checkCredentials } from '../../record/check-credentials.js';
import { type RunRecord, recordFinish, recordRerun, recordStart } from '../../record/index.js';

const CHECKS = ['preflight', 'check-etcd'];

/** The first phase to run after the checks. Without preflight, a caller's phase at the very start may be their own check. */
export function firstChange({ workflow: { phases, added = [] }, phases: paths }: PrepareContext): string | undefined {
  const names = phases.map(({ name }) => name);
  const afterChecks = names.findLastIndex((name) => CHECKS.includes(name)) + 1;
  const callers = added.map(({ path }) => path);
  const start = afterChecks || names.findIndex((name) => !callers.includes(name));
  return names.slice(start).find((name) => paths.includes(name));
}

/** The steps that keep the node's record: after the checks, so that a failed one leaves no trace, and at the end. */
export async function recordSteps(
  context: PrepareContext,
  earlier: NodeState | undefined,
  run: RunRecord,
): Promise<AddedStep[]> {
  if (earlier?.status === 'finished') return [{ phase: recordRerun(earlier) }];
  const before = firstChange(context);
  if (before === undefined) return [];
  const hasCredentials = !earlier && (await unlessUnreadable(context.host.stat(run.caPath)));
  return [
    ...(hasCredentials ? [{ phase: checkCredentials(context.phases), before }] : []),
    { phase: recordStart(run), before },
    { phase: recordFinish(run) },
  ];
}

/** The step that gives admin.conf its rights, as soon as the API is up. A run that calls no API may have none to call. */
export function adminRightsSteps({ workflow, phases: paths }: PrepareContext, server: string | undefined): AddedStep[] {
  const wait = workflow.phases.findIndex(({ name }) => name === 'wait-control-plane');
  const toRun = (phases: readonly Phase[]): Phase[] =>
    listPhases(phases).flatMap(({ path, phase }) => (paths.includes(path) ? [phase] : []));
  const afterWait = wait < 0 ? [] : workflow.phases.slice(wait + 1);
  // A caller's own phase does not say whether it calls the API. Once this run has waited for the API, it may.
  const unknown = toRun(afterWait.filter(({ name }) => name !== 'kubelet-finalize')).filter(
    (phase) => phase.run && !phase.usesCluster,
  );
  const mayBeCalled = paths.includes('wait-control-plane') && unknown.length > 0;
  const callers = toRun(workflow.phases).filter(({ usesCluster }) => usesCluster);
  if (!mayBeCalled && callers.length === 0) return [];
  const first = workflow.phases.find((top) =>
    toRun([top]).some((phase) => afterWait.includes(top) || callers.includes(phase)),
  );
  const when: Phase['when'] = (context) =>
    mayBeCalled || callers.some((phase) => phase.usesCluster?.(context)) || 'no phase calls the API';
  return [{ phase: { ...adminRights(server), when }, before: first?.name }];
}
