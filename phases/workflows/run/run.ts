import type { Change, TkadmEvent } from '../../../lib/base/effects/events.js';
import { chartCourse } from '../../../lib/engine/course.js';
import type { Phase, PhaseOptions } from '../../../lib/engine/phase.js';
import type { PhaseRecord } from '../../../lib/engine/run.js';
import { prepareContext, runCourse } from '../../../lib/engine/run.js';
import type { SessionOptions } from '../../../lib/engine/session.js';
import { withSession } from '../../../lib/engine/session.js';
import type { Workflow } from '../../../lib/engine/workflow.js';
import type { Config } from '../../../lib/model/config/config.js';
import { waitForStaticPods } from '../../../lib/node/rollout/wait-for-pods.js';
import type { InitResult } from '../init/prepare.js';
import { initResult, prepareInit } from '../init/prepare.js';
import { prepareProcesses } from '../init/processes.js';
import type { BuiltInWorkflow } from '../shared/built-in.js';
import { plannedCourse } from './planned-course.js';
import { forExecutor, inStateDirectory } from './processes.js';
/** What to run with, and on what. */
export interface RunOptions extends SessionOptions, PhaseOptions {
  /** From `loadConfig`, or any part of one as an object. */
  readonly config?: Config;
  /** Paths of phases to leave out, with their children, besides the config's `skipPhases`. */
  readonly skip?: readonly string[];
  /** The path of the one phase to run, with its children. */
  readonly only?: string;
}

/** What every run returns, beside its workflow's own result. */
export interface RunSummary {
  readonly dryRun: boolean;
  readonly phases: readonly PhaseRecord[];
  readonly changes: readonly (Change & { readonly phase?: string })[];
}

/** Runs a workflow's phases in order. The result is plain JSON. */
export function run<Result extends object>(
  workflow: Workflow<Result>,
  options?: RunOptions,
): Promise<Result & RunSummary>;
/** Runs any list of phases in order, with the config prepared as for init. */
export function run(phases: readonly Phase[], options?: RunOptions): Promise<InitResult & RunSummary>;
export async function run(what: Workflow | readonly Phase[], options: RunOptions = {}): Promise<RunSummary> {
  const isList = !('prepare' in what);
  const asked: BuiltInWorkflow = forExecutor('prepare' in what ? what : workflowOf(what), options);
  const dryRun = options.dryRun || asked.runSettings?.(options.config ?? {})?.dryRun;
  const changes: RunSummary['changes'][number][] = [];
  const onEvent = (raw: TkadmEvent): void => {
    const event = options.executor ? inStateDirectory(raw, options.executor) : raw;
    if (event.kind === 'change') {
      const { kind, time, ...change } = event;
      changes.push(change);
    }
    options.onEvent?.(event);
  };

  const root = options.executor?.stateDirectory ?? options.root;
  return withSession({ ...options, root, dryRun, onEvent }, async (session) => {
    const course = chartCourse(asked, { ...options, isList });
    // Such a list is aimed at a cluster, which need not be this host's. Any other run must be locked as it reads, too.
    if (isList && options.kubeconfig !== undefined) session.lockOnceNeeded();
    else await session.lock();
    const context = prepareContext(session, course);
    const first = await asked.first?.(context);
    const earlier = first && (await runCourse(session, chartCourse(first, {}), waitForStaticPods));
    const choice = course.given.plan && (await asked.planned?.(context, asked));
    const chosen = choice ? plannedCourse(choice, course, session.gate.report) : course;
    const { result, phases } = await runCourse(session, chosen, waitForStaticPods);
    const summary = { dryRun: session.gate.dryRun, phases: [...(earlier?.phases ?? []), ...phases], changes };
    return JSON.parse(JSON.stringify({ ...result, ...summary })) as RunSummary;
  });
}

/** A config's `skipPhases` are paths in init's tree, so they do not apply to a bare list. */
function workflowOf(phases: readonly Phase[]): BuiltInWorkflow {
  const runSettings: Workflow['runSettings'] = (config) => ({ dryRun: config.init?.dryRun });
  return { name: 'phases', phases, runSettings, prepare: prepareInit, prepareProcesses, result: initResult };
}
