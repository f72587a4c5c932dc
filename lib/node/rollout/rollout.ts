// Changes a running node one program at a time, and rolls back if a program does not come up.

import { messageOf, type TkadmError } from '../../base/errors/error.js';
import type { Step } from '../../model/steps.js';
import { waitForKubelet } from '../diagnosis/wait.js';
import { type BegunStep, closeJournal, writeJournal } from '../store/journal.js';
import { checkQuorum } from './etcd.js';
import type { LeaseOptions } from './lease.js';
import { digestOf } from './request.js';
import { stopsApiServer } from './restart-pod.js';
import type { RolloutContext } from './step.js';
import { refuseStrayManifests } from './strays.js';
import { begin, hurried, inOrder, reviveApiServer, take } from './take-step.js';
import { inTurn, type Turn, until } from './turn.js';
import { rollBack, undo } from './undo.js';

/** How long a run that was told to stop still waits for a program. The files are right by then, whatever comes of it. */
const LAST_WAIT = 45_000;

/**
 * Waits for this node's turn, takes the steps in order, and returns the names of what it restarted. If one fails, it
 * undoes them all and throws the cause. If the run is told to stop, it undoes the step in progress. After a kill,
 * `settleRollout` in the next run takes over.
 */
export async function rollOut(
  context: RolloutContext,
  wanted: readonly Step[],
  options: LeaseOptions = {},
): Promise<string[]> {
  if ((await inOrder(context, wanted)).length === 0) return [];
  return inTurn(context, options, (turn) => takeSteps(context, turn, wanted));
}

/** {@link rollOut}, for a caller whose turn it is already. */
export async function takeSteps(context: RolloutContext, turn: Turn, wanted: readonly Step[]): Promise<string[]> {
  const { host } = context;
  const steps = await inOrder(context, wanted);
  await refuseStrayManifests(host, steps);
  // Nothing may be stopped while there is no kubelet to start it again.
  if (steps[0] && steps[0].name !== 'kubelet') await waitForKubelet(until(turn.stop, context));
  const request = context.request && (await digestOf(host, context.request));
  const begun: BegunStep[] = [];
  for (const step of steps) {
    await mayBegin(context, turn, step, begun.at(-1));
    begun.push(await begin(context, step));
    await writeJournal(host, { steps: begun, request });
    const failure = await finishOrUndo(context, turn, begun);
    if (failure) throw failure;
  }
  await closeJournal(host);
  return steps.map(({ name }) => name);
}

/** Ends the rollout between two steps if it must. The steps that are done stay. */
async function mayBegin(context: RolloutContext, turn: Turn, step: Step, previous: Step | undefined): Promise<void> {
  const isApiServerDown = previous !== undefined && stopsApiServer(previous);
  try {
    if (previous && !isApiServerDown) await turn.keep();
    if (step.name === 'etcd') await checkQuorum(context);
    turn.stop.throwIfAborted();
  } catch (error) {
    if (isApiServerDown) await reviveApiServer(hurried(context, LAST_WAIT));
    if (previous) await closeJournal(context.host);
    throw error;
  }
}

/** Takes the last step. If that fails and all is undone, it returns the error. If the rollback fails too, it throws. */
export async function finishOrUndo(
  context: RolloutContext,
  { stop }: Turn,
  steps: readonly BegunStep[],
): Promise<TkadmError | undefined> {
  const last = steps.at(-1);
  if (!last) return undefined;
  try {
    await take(until(stop, context), last);
    return undefined;
  } catch (cause) {
    if (!stop.aborted) return rollBack(context, steps, cause);
    await endStep(hurried(context, LAST_WAIT), last, messageOf(stop.reason));
    throw stop.reason;
  }
}

/** Undoes the step of a run that was told to stop. A mere restart, or a step that has no way back, is finished instead. */
async function endStep(context: RolloutContext, step: BegunStep, reason: string): Promise<void> {
  const { host, report } = context;
  if (step.files.length > 0 && !step.isOneWay) {
    report.warn(`Stopping, once the change to ${step.name} is undone`);
    return void (await undo(context, [step], reason));
  }
  report.warn(`Stopping, once ${step.name} runs again`);
  await take(context, step);
  if (stopsApiServer(step)) await reviveApiServer(context);
  await closeJournal(host);
}
