import { type InitResult, initResult, prepareInit } from '../../phases/workflows/init/prepare.js';
import { prepareProcesses } from '../../phases/workflows/init/processes.js';
import type { Change, Reporter, TkadmEvent } from '../base/effects/events.js';
import { codeOf, messageOf } from '../base/errors/error.js';
import { stopwatch } from '../base/time/clock.js';
import type { Config } from '../model/config/config.js';
import { type Contexts, createContexts } from './context.js';
import { countKeys, type Phase, type PhaseContext, type PhaseOptions } from './phase.js';
import { choosePreparation, inStateDirectory } from './preparation.js';
import { type Session, type SessionOptions, withSession } from './session.js';
import { findPhase, isWithin, listPhases, pathOf } from './tree.js';
import type { Choice, PrepareContext, Workflow } from './workflow.js';

/** What to run with, and on what. */
export interface RunOptions extends SessionOptions, PhaseOptions {
  /** From `loadConfig`, or any part of one as an object. */
  readonly config?: Config;
  /** Paths of phases to leave out, with their children, besides the config's `skipPhases`. */
  readonly skip?: readonly string[];
  /** The path of the one phase to run, with its children. */
  readonly only?: string;
}

/** How one phase went. */
export interface PhaseRecord {
  readonly path: string;
  readonly status: 'done' | 'skipped';
  readonly milliseconds: number;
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
  const asked = 'prepare' in what ? what : workflowOf(what);
  const dryRun = options.dryRun || asked.runSettings?.(options.config ?? {})?.dryRun;
  const { prepare, root } = choosePreparation(asked, options);
  const phases: PhaseRecord[] = [];
  const changes: RunSummary['changes'][number][] = [];
  const onEvent = (raw: TkadmEvent): void => {
    const event = options.executor ? inStateDirectory(raw, options.executor) : raw;
    if (event.kind === 'change') {
      const { kind, time, ...change } = event;
      changes.push(change);
    }
    options.onEvent?.(event);
  };

  return withSession({ ...options, root, dryRun, onEvent }, async (session) => {
    const { gate, host, cluster } = session;
    const askedPlan = planRun(asked, options);
    // Such a list is aimed at a cluster, which need not be this host's. Any other run must be locked as it reads, too.
    if (asked !== what && options.kubeconfig !== undefined) session.lockOnceNeeded();
    else await session.lock();
    const { kubeconfig, kubeconfigDirectory, uploadCerts, executor, programs } = options;
    const phaseOptions = { kubeconfig, kubeconfigDirectory, uploadCerts, executor, programs };
    const contextFor = ({ given, paths }: Plan): PrepareContext => ({
      given,
      retry: gate.retry,
      phases: paths,
      isWhole: asked === what && options.only === undefined,
      options: phaseOptions,
      host,
      cluster,
      report: gate.report,
      clock: gate.clock,
      signal: gate.signal,
    });
    const choice = await asked.choose?.(contextFor(askedPlan));
    const workflow = choice?.workflow ?? asked;
    const plan = choice ? planChoice(choice, asked, askedPlan) : askedPlan;
    session.emit({ kind: 'workflow-start', workflow: workflow.name, phases: plan.paths, dryRun: gate.dryRun });
    warnOfLostPhases(asked, workflow, askedPlan, gate.report);
    const prepared = await (choice ? workflow.prepare(contextFor(plan)) : prepare(contextFor(plan)));
    const contexts = createContexts(session, prepared, phaseOptions);
    const toDo = listPhases(workflow.phases)
      .filter(({ path }) => plan.paths.includes(path) && !prepared.settled?.includes(path))
      .map(({ phase }) => phase);
    contexts.live.keys.prepare(await countKeys(toDo, contexts.live));
    await runPhases(
      { session, contexts, plan, settled: prepared.settled ?? [], records: phases },
      workflow.phases,
      '',
      'converge',
    );
    session.phase = undefined;
    await prepared.finish?.(
      contexts.live,
      phases.filter(({ status }) => status === 'done').map(({ path }) => path),
    );
    const result = { ...(await workflow.result(contexts.live)), dryRun: gate.dryRun, phases, changes };
    return JSON.parse(JSON.stringify(result)) as RunSummary;
  });
}

/** A config's `skipPhases` are paths in init's tree, so they do not apply to a bare list. */
function workflowOf(phases: readonly Phase[]): Workflow {
  const runSettings: Workflow['runSettings'] = (config) => ({ dryRun: config.init?.dryRun });
  return { name: 'phases', phases, runSettings, prepare: prepareInit, prepareProcesses, result: initResult };
}

interface Plan {
  readonly given: Config;
  readonly only: string | undefined;
  /** The phases that will run, and their parents. */
  readonly paths: readonly string[];
  readonly skipped: readonly string[];
}

function planRun(workflow: Workflow, { config = {}, skip = [], only: single }: RunOptions): Plan {
  const resolve = (path: string): string => findPhase(workflow.phases, path).path;
  const only = single === undefined ? undefined : resolve(single);
  const asked = [...skip, ...(workflow.runSettings?.(config)?.skipPhases ?? [])]
    .map((path) => path.trim())
    .filter(Boolean)
    .map(resolve);
  const all = listPhases(workflow.phases);
  const isAsked = (path: string): boolean => asked.some((ancestor) => isWithin(path, ancestor));
  // Naming a phase outweighs a config that skips it: that is how a skipped phase is run later.
  const isSkipped = (path: string): boolean =>
    isAsked(path) && !(only !== undefined && isAsked(only) && isChosen(path));
  const isChosen = (path: string): boolean => only === undefined || isWithin(path, only) || isWithin(only, path);

  const kept = all.filter(({ path }) => !isSkipped(path));
  const omitted = [...all.filter(({ path }) => isSkipped(path)), ...(workflow.omitted ?? [])].map(({ phase }) => phase);
  return {
    given: omitted
      .filter((phase) => !kept.some((other) => other.phase.whenOmitted === phase.whenOmitted))
      .reduce((given, phase) => phase.whenOmitted?.(given) ?? given, config),
    only,
    paths: kept.map(({ path }) => path).filter(isChosen),
    skipped: all.map(({ path }) => path).filter((path) => isSkipped(path) && isChosen(path)),
  };
}

function planChoice({ workflow, config }: Choice<object>, asked: Workflow, { skipped, only }: Plan): Plan {
  const paths = listPhases(workflow.phases).map(({ path }) => path);
  const removed = lostEdits(asked, workflow, 'omitted');
  return planRun(workflow, { config, only, skip: [...skipped, ...removed].filter((path) => paths.includes(path)) });
}

/** They are not carried over: a path that both workflows have may mean another thing there, as on an etcd node. */
function warnOfLostPhases(asked: Workflow, chosen: Workflow, { paths }: Plan, report: Reporter): void {
  for (const path of lostEdits(asked, chosen, 'added').filter((added) => paths.includes(added))) {
    report.warn(`The phase ${path} will not run, since this node takes other steps than those it was added to`, {
      subject: path,
      hint: `If this node needs it, run the workflow again with \`only: '${path}'\`.`,
    });
  }
}

/** The paths that composing changed in the workflow that was asked for, unless the chosen one was made from that. */
function lostEdits(asked: Workflow, chosen: Workflow, kind: 'added' | 'omitted'): string[] {
  return (asked[kind] ?? []).filter((edit) => !chosen[kind]?.includes(edit)).map(({ path }) => path);
}

interface Progress {
  readonly session: Session;
  readonly contexts: Contexts;
  readonly plan: Plan;
  readonly settled: readonly string[];
  readonly records: PhaseRecord[];
}

async function runPhases(
  progress: Progress,
  phases: readonly Phase[],
  parent: string,
  inherited: Phase['rerun'],
): Promise<void> {
  const { session, contexts, plan, settled, records } = progress;
  for (const phase of phases) {
    const path = pathOf(parent, phase);
    if (!plan.paths.includes(path) && !plan.skipped.includes(path)) continue;
    session.phase = path;
    session.gate.signal.throwIfAborted();
    const rerun = phase.rerun ?? inherited;
    const mode = settled.includes(path) ? rerun : 'converge';
    const context = mode === 'verify' ? contexts.verifying : contexts.live;

    const isDone = mode === 'skip' && !phase.children;
    const go = plan.skipped.includes(path)
      ? 'as asked'
      : isDone
        ? 'done in an earlier run'
        : ((await phase.when?.(context)) ?? true);
    if (go !== true) {
      session.emit({ kind: 'phase-skip', reason: go || 'not needed' });
      records.push({ path, status: 'skipped', milliseconds: 0 });
      continue;
    }

    const elapsed = stopwatch(session.gate.clock);
    const place = records.length;
    session.emit({ kind: 'phase-start', summary: phase.summary });
    try {
      if (mode !== 'skip' && (plan.only === undefined || isWithin(path, plan.only)))
        await runOne(phase, context, session);
      await runPhases(progress, phase.children ?? [], path, rerun);
    } catch (error) {
      const failed = session.phase;
      endPhase(session, path, 'failed', elapsed());
      session.phase = failed;
      throw error;
    }
    records.splice(place, 0, { path, status: 'done', milliseconds: elapsed() });
    endPhase(session, path, 'done', elapsed());
  }
}

async function runOne(phase: Phase, context: PhaseContext, session: Session): Promise<void> {
  try {
    await phase.run?.(context);
  } catch (error) {
    // A dry run needs no root, and what it cannot read is unknown rather than absent.
    if (!session.gate.dryRun || codeOf(error) !== 'unreadable-file') throw error;
    context.report.warn(`Cannot tell what ${session.phase} would change. ${messageOf(error)}`, {
      hint: 'Run as root to see it.',
    });
  }
}

function endPhase(session: Session, path: string, status: 'done' | 'failed', milliseconds: number): void {
  session.phase = path;
  session.emit({ kind: 'phase-end', status, milliseconds });
}
