import type { Phase } from '../../../lib/engine/phase.js';
import type { Workflow } from '../../../lib/engine/workflow.js';
import { type InitResult, initResult, prepareInit } from '../init/prepare.js';
import { prepareProcesses } from '../init/processes.js';
import type { BuiltInWorkflow } from '../shared/built-in.js';
import { runConfirmed } from './confirmed.js';
import { type RunOptions, type RunSummary, runOnce } from './once.js';
import { forExecutor } from './processes.js';

export type { RunOptions, RunSummary };

/** Runs a workflow's phases in order. The result is plain JSON. */
export function run<Result extends object>(
  workflow: Workflow<Result>,
  options?: RunOptions<NoInfer<Result>>,
): Promise<Result & RunSummary>;
/** Runs any list of phases in order, with the config prepared as for init. */
export function run(phases: readonly Phase[], options?: RunOptions<InitResult>): Promise<InitResult & RunSummary>;
export async function run(what: Workflow | readonly Phase[], options: RunOptions = {}): Promise<RunSummary> {
  const isList = !('prepare' in what);
  const asked = forExecutor('prepare' in what ? what : workflowOf(what), options);
  const dryRun = options.dryRun || asked.runSettings?.(options.config ?? {})?.dryRun;
  return (options.confirm && !dryRun ? runConfirmed : runOnce)(asked, { ...options, dryRun }, isList);
}

/** A config's `skipPhases` are paths in init's tree, so they do not apply to a bare list. */
function workflowOf(phases: readonly Phase[]): BuiltInWorkflow {
  const runSettings: Workflow['runSettings'] = (config) => ({ dryRun: config.init?.dryRun });
  return { name: 'phases', phases, runSettings, prepare: prepareInit, prepareProcesses, result: initResult };
}
