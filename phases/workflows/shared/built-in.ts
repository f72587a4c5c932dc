import type { PrepareContext, Prepared, Workflow } from '../../../lib/engine/workflow.js';
import type { Config } from '../../../lib/model/config/config.js';
/** What a run does in place of the workflow and the config that it was given. */
export interface Choice<Result extends object> {
  readonly workflow: Workflow<Result>;
  readonly config: Config;
}

interface Question {
  readonly question: string;
}

/** What tkadm's own workflows add to the engine's. Composing keeps these, and `run` acts on them. */
export interface BuiltInWorkflow<Result extends object = object> extends Workflow<Result> {
  /** Work that an earlier run left on the node, and that must be done before this one can even be prepared. */
  first?(context: PrepareContext): Promise<Workflow | undefined>;
  /** What `confirm` is asked without a dry run, or nothing if this run need not ask. */
  question?(context: PrepareContext): Question | undefined | Promise<Question | undefined>;
  /** What `confirm` is asked after a dry run, in place of "Make these changes?". */
  questionAfter?(preview: Result): string;
  /** A dry run that finds no change says all there is to say, so no real run follows it. */
  readonly endsAtEmptyPreview?: boolean;
  /** With a planned file: the steps that this node takes, if they are others. Skips and removals carry over by path. */
  planned?(context: PrepareContext, own: Workflow<Result>): Promise<Choice<Result> | undefined>;
  /** Takes the place of `prepare` with the process executor. A workflow without it refuses that executor. */
  prepareProcesses?(context: PrepareContext): Promise<Prepared>;
}

/** Hides the additions from the published type. */
export function builtIn<Result extends object>(workflow: BuiltInWorkflow<Result>): Workflow<Result> {
  return workflow;
}
