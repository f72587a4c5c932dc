import type { OutputsOf, Phase } from '../../../lib/engine/phase.js';
import type { PathIn, Workflow } from '../../../lib/engine/workflow.js';
import { type InitResult, initResult, prepareInit } from '../init/prepare.js';
import { prepareProcesses } from '../init/processes.js';
import type { BuiltInWorkflow } from '../shared/built-in.js';
import { runConfirmed } from './confirmed.js';
import { type RunOptions, type RunSummary, runOnce } from './once.js';
import { forExecutor } from './processes.js';

export type { RunOptions, RunSummary };

/** Runs a workflow's phases in order. The result is plain JSON. */
export function run<
  Result extends object,
  Path extends string = string,
  Skip extends string = string,
  Only extends string = string,
>(
  workflow: Workflow<Result, Path>,
  options?: RunOptions<NoInfer<Result>, PathIn<Path, Skip>, PathIn<Path, Only>>,
): Promise<Result & RunSummary>;
/**
 * Runs one phase, or a list of phases in order. On a cluster that exists, their config is the one that it stores, with
 * yours on top. Otherwise it is prepared as for init.
 */
export function run<Phases extends Phase | readonly Phase[] | []>(
  phases: Phases,
  options?: RunOptions<InitResult>,
): Promise<InitResult & OutputsOf<Phases extends readonly Phase[] ? Phases[number] : Phases> & RunSummary>;
export async function run(what: Workflow | Phase | readonly Phase[], options: RunOptions = {}): Promise<RunSummary> {
  const isList = !('prepare' in what);
  const asked = forExecutor('prepare' in what ? what : workflowOf([what].flat()), options);
  const dryRun = options.dryRun || asked.runSettings?.(options.config ?? {})?.dryRun;
  return (options.confirm && !dryRun ? runConfirmed : runOnce)(asked, { ...options, dryRun }, isList);
}

/** A config's `skipPhases` are paths in init's tree, so they do not apply to a bare list. */
function workflowOf(phases: readonly Phase[]): BuiltInWorkflow {
  const runSettings: Workflow['runSettings'] = (config) => ({ dryRun: config.init?.dryRun });
  return { name: 'phases', phases, runSettings, prepare: prepareInit, prepareProcesses, result: initResult };
}
