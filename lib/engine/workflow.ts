import type { Gate } from '../base/effects/gate.js';
import type { Config } from '../model/config/config.js';
import type { ResolvedConfig } from '../model/config/resolved.js';
import type { ClusterConnection } from '../ports/cluster/port.js';
import type { History, Phase, PhaseContext } from './phase.js';
import type { PlacedPhase } from './tree.js';

/** What `prepare` may use. Its `cluster` has the caller's kubeconfig, or else admin.conf. */
export interface PrepareContext
  extends Pick<PhaseContext, 'options' | 'host' | 'cluster' | 'report' | 'clock' | 'signal'> {
  readonly given: Config;
  /** @internal */
  readonly etcd: PhaseContext['etcd'];
  /** @internal Retries something that only reads, such as discovery. */
  readonly retry: Gate['retry'];
  /** @internal The workflow that is being prepared, with the phases that will not run too. */
  readonly workflow: Workflow;
  /** The paths of the phases that are to run. */
  readonly phases: readonly string[];
  /** @internal False for a single phase, or a bare list of them. */
  readonly isWhole: boolean;
  /** @internal The caller gave phases, and no workflow. */
  readonly isList: boolean;
}

/** A phase that a preparation adds to one run. It is in no tree, so skipping and composing cannot lose it. */
export interface AddedStep {
  readonly phase: Phase;
  /** The name of the top-level phase that it goes before. Without one, it goes at the end. */
  readonly before?: string;
}

/** Runs some phases ahead of their place. A dry run does without it. */
export interface HeadStart {
  /** The name of the top-level phase that it goes before. */
  readonly before: string;
  /** `runAhead` runs one phase without its children. It returns false if that failed, and the error comes at the phase's turn. */
  run(context: PhaseContext, runAhead: (path: string) => Promise<boolean>): Promise<void>;
}

/** What `prepare` settles before the first phase. A preparation only reads. */
export interface Prepared {
  readonly config: ResolvedConfig;
  /** What the phases' `cluster` connects with. */
  readonly connection?: ClusterConnection;
  /** @internal See {@link PhaseContext.stored}. */
  readonly stored?: ResolvedConfig;
  /** @internal There is no cluster yet, so a dry run imagines an empty one. */
  readonly clusterIsAbsent?: boolean;
  /** @internal */
  readonly history?: History;
  /** @internal The paths of the phases that finished in an earlier run, and so follow their `rerun`. */
  readonly settled?: readonly string[];
  /** @internal See {@link PhaseContext.takesOver}. By default it is true after an unfinished run. */
  readonly takesOver?: boolean;
  /** @internal What this run must do besides the workflow's phases, such as keeping the node's record. */
  readonly steps?: readonly AddedStep[];
  /** @internal */
  readonly headStart?: HeadStart;
}

/** `Given`, unless it is a literal that is not among the `Known` paths. Any other string is checked when it runs. */
export type PathIn<Known extends string, Given extends string> = Given extends Known
  ? Given
  : Record<never, never> extends Record<Given, true>
    ? Given
    : NoInfer<Known>;

/** A step that prepares the config, phases that run in order, and a result. `Path` has the paths of its phases. */
export interface Workflow<Result extends object = object, Path extends string = string> {
  readonly name: string;
  /** Only for the type checker: no workflow has it at run time. */
  '~paths'?(path: Path): void;
  readonly phases: readonly Phase[];
  /** @internal The phases that composing put in. */
  readonly added?: readonly PlacedPhase[];
  /** @internal The phases that composing removed or replaced, with their children. */
  readonly omitted?: readonly PlacedPhase[];
  /** @internal The part of a config that says how this workflow is to run. */
  runSettings?(config: Config): { readonly skipPhases?: readonly string[]; readonly dryRun?: boolean } | undefined;
  prepare(context: PrepareContext): Promise<Prepared>;
  result(context: PhaseContext): Result | Promise<Result>;
}
