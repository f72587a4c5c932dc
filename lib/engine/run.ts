import { codeOf, messageOf } from '../base/errors/error.js';
import { stopwatch } from '../base/time/clock.js';
import type { WaitForPods } from './context.js';
import { type Contexts, createContexts } from './context.js';
import type { Course } from './course.js';
import { createPhasesAhead, type PhasesAhead } from './head-start.js';
import { countKeys, type Phase, type PhaseContext } from './phase.js';
import type { Session } from './session.js';
import { listPhases, pathOf } from './tree.js';
import type { HeadStart, PrepareContext } from './workflow.js';

/** How one phase went. */
export interface PhaseRecord {
  readonly path: string;
  readonly status: 'done' | 'skipped';
  readonly milliseconds: number;
}

/** What a workflow's preparation may use. */
export function prepareContext(session: Session, { workflow, given, paths, isWhole, isList }: Course): PrepareContext {
  const { options, host, cluster, etcd, retry, report, clock, signal } = session;
  return {
    workflow,
    given,
    phases: paths,
    isWhole,
    isList,
    options,
    host,
    cluster,
    etcd,
    retry,
    report,
    clock,
    signal,
  };
}

/** Prepares a workflow, and runs the phases of its course in order. */
export async function runCourse(
  session: Session,
  course: Course,
  waitForPods: WaitForPods,
): Promise<{ readonly result: object; readonly phases: readonly PhaseRecord[] }> {
  const { workflow, paths } = course;
  session.emit({ kind: 'workflow-start', workflow: workflow.name, phases: paths, dryRun: session.gate.dryRun });
  const prepared = await workflow.prepare(prepareContext(session, course));
  const done: string[] = [];
  const contexts = createContexts(session, { ...course, options: session.options }, prepared, done, waitForPods);
  const { settled = [], steps = [] } = prepared;
  const toDo = listPhases(workflow.phases).filter(({ path }) => paths.includes(path) && !settled.includes(path));
  contexts.live.keys.prepare(
    await countKeys(
      toDo.map(({ phase }) => phase),
      contexts.live,
    ),
  );
  const records: PhaseRecord[] = [];
  const stepsBefore = (name?: string): Phase[] =>
    steps.filter(({ before }) => before === name).map(({ phase }) => phase);
  const phases = [...workflow.phases.flatMap((phase) => [...stepsBefore(phase.name), phase]), ...stepsBefore()];
  const added = steps.map(({ phase }) => phase);
  const headStart = session.gate.dryRun ? undefined : prepared.headStart;
  const ahead = createPhasesAhead(session, contexts.live, toDo);
  const progress = { session, contexts, course, settled, added, records, done, headStart, ahead };
  await runPhases(progress, phases, '', 'converge').finally(ahead.flush);
  session.phase = undefined;
  const result = await workflow.result(contexts.live);
  return { result: { ...contexts.live.outputs, ...result }, phases: records };
}

interface Progress {
  readonly session: Session;
  readonly contexts: Contexts;
  readonly course: Course;
  readonly settled: readonly string[];
  /** The phases of the preparation's steps. */
  readonly added: readonly Phase[];
  readonly records: PhaseRecord[];
  readonly done: string[];
  readonly headStart: HeadStart | undefined;
  readonly ahead: PhasesAhead;
}

async function runPhases(
  progress: Progress,
  phases: readonly Phase[],
  parent: string,
  inherited: Phase['rerun'],
): Promise<void> {
  const { session, contexts, course, settled, added, records, done, headStart, ahead } = progress;
  for (const phase of phases) {
    const path = pathOf(parent, phase);
    const isStep = added.includes(phase);
    if (!isStep && !course.paths.includes(path) && !course.skipped.includes(path)) continue;
    session.phase = path;
    session.gate.signal.throwIfAborted();
    const rerun = phase.rerun ?? inherited;
    const mode = settled.includes(path) ? rerun : 'converge';
    const context = mode === 'verify' ? contexts.verifying : contexts.live;

    const isDone = mode === 'skip' && !phase.children;
    const go = course.skipped.includes(path)
      ? 'as asked'
      : isDone
        ? 'done in an earlier run'
        : ((await phase.when?.(context)) ?? true);
    if (go !== true) {
      session.emit({ kind: 'phase-skip', reason: go || 'not needed' });
      records.push({ path, status: 'skipped', milliseconds: 0 });
      continue;
    }

    if (path === headStart?.before) await ahead.take(headStart);
    const [earlier, since] = [ahead.millisecondsOf(path), stopwatch(session.gate.clock)];
    const elapsed = (): number => earlier + since();
    const place = records.length;
    session.emit({ kind: 'phase-start', summary: phase.summary });
    try {
      // The parents of a single phase only lead to it.
      const hasOwnWork = mode !== 'skip' && !course.only?.startsWith(`${path}/`);
      if (hasOwnWork && !ahead.replay(path)) await runOne(phase, context, session);
      await runPhases(progress, phase.children ?? [], path, rerun);
    } catch (error) {
      const failed = session.phase;
      endPhase(session, path, 'failed', elapsed());
      session.phase = failed;
      throw error;
    }
    records.splice(place, 0, { path, status: 'done', milliseconds: elapsed() });
    if (!isStep) done.push(path);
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
