import type { Change, TkadmEvent } from '../../../lib/base/effects/events.js';
import { TkadmError } from '../../../lib/base/errors/error.js';
import type { ConfirmOptions, Preview } from '../../../lib/engine/confirm.js';
import { chartCourse } from '../../../lib/engine/course.js';
import type { PhaseOptions } from '../../../lib/engine/phase.js';
import type { PhaseRecord } from '../../../lib/engine/run.js';
import { prepareContext, runCourse } from '../../../lib/engine/run.js';
import type { SessionOptions } from '../../../lib/engine/session.js';
import { withSession } from '../../../lib/engine/session.js';
import type { Config } from '../../../lib/model/config/config.js';
import { slipsInComponentConfigs } from '../../../lib/model/validation/component-fields.js';
import { reportWarnings } from '../../../lib/node/defaults/found.js';
import { waitForStaticPods } from '../../../lib/node/rollout/wait-for-pods.js';
import type { BuiltInWorkflow } from '../shared/built-in.js';
import { plannedCourse } from './planned-course.js';
import { inStateDirectory } from './processes.js';
/** What to run with, and on what. */
export interface RunOptions<Result = unknown, Skip extends string = string, Only extends string = string>
  extends SessionOptions,
    PhaseOptions,
    ConfirmOptions<Preview<Result>> {
  /** From `loadConfig`, or any part of one as an object. */
  readonly config?: Config;
  /** Paths of phases to leave out, with their children, besides the config's `skipPhases`. */
  readonly skip?: readonly Skip[];
  /** The path of the one phase to run, with its children. */
  readonly only?: Only;
}

/** What every run returns, beside its workflow's own result. */
export interface RunSummary {
  readonly dryRun: boolean;
  readonly phases: readonly PhaseRecord[];
  readonly changes: readonly (Change & { readonly phase?: string })[];
}

/** One pass through a workflow, which asks nothing. */
export async function runOnce(asked: BuiltInWorkflow, options: RunOptions, isList: boolean): Promise<RunSummary> {
  const changes: RunSummary['changes'][number][] = [];
  const onEvent = (raw: TkadmEvent): void => {
    const event = options.executor ? inStateDirectory(raw, options.executor) : raw;
    if (event.kind === 'change') {
      const { kind, time, host, ...change } = event;
      changes.push(change);
    }
    options.onEvent?.(event);
  };

  const root = options.executor?.stateDirectory ?? options.root;
  return withSession({ ...options, root, onEvent }, async (session) => {
    const course = chartCourse(asked, { ...options, isList });
    reportWarnings(session.report, slipsInComponentConfigs(course.given));
    // Such a list is aimed at a cluster, which need not be this host's. Any other run must be locked as it reads, too.
    if (isList && options.kubeconfig !== undefined) session.lockOnceNeeded();
    else await session.lock();
    const context = prepareContext(session, course);
    const first = await asked.first?.(context);
    if (first && session.gate.dryRun) {
      throw new TkadmError({
        code: 'unfinished-work',
        message: 'A dry run cannot tell what would change, since an earlier run has left work on this node',
        hint: 'Run it without the option `dryRun`. That first finishes or undoes the work. `apply` and `upgrade apply` ask before they do, and again before any other change.',
      });
    }
    const earlier = first && (await runCourse(session, chartCourse(first, {}), waitForStaticPods));
    const choice = course.given.plan && (await asked.planned?.(context, asked));
    const chosen = choice ? plannedCourse(choice, course, session.gate.report) : course;
    const { result, phases } = await runCourse(session, chosen, waitForStaticPods);
    const summary = { dryRun: session.gate.dryRun, phases: [...(earlier?.phases ?? []), ...phases], changes };
    return JSON.parse(JSON.stringify({ ...result, ...summary })) as RunSummary;
  });
}
