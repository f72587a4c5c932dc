// Putting back what a rollout has changed.

import { codeOf, messageOf, TkadmError } from '../../base/errors/error.js';
import type { Step } from '../../model/steps.js';
import { type BegunStep, closeJournal, writeJournal } from '../store/journal.js';
import { containersOf } from './containers.js';
import { isTooRiskyToRestart, WAY_BACK } from './etcd.js';
import { type PodStep, stopsApiServer } from './restart-pod.js';
import { type RolloutContext, replacesPod, reversed, writeChanges } from './step.js';
import { begin, hasRun, inOrder, reviveApiServer, take } from './take-step.js';

/** Undoes a rollout whose last step has failed, and returns the error that says so. If that fails too, it throws. */
export async function rollBack(
  context: RolloutContext,
  steps: readonly BegunStep[],
  cause: unknown,
): Promise<TkadmError> {
  const last = steps.at(-1);
  const failed = cause instanceof TkadmError ? cause : undefined;
  const staying = steps.filter((step) => step.isOneWay && step !== last);
  if (last?.isOneWay && (await hasRun(context, last))) {
    await closeJournal(context.host);
    const message = `${messageOf(cause)}. The old ${last.name} was not put back, since it may not read the data any more`;
    const wayBack = (await context.host.stat(`${WAY_BACK}.backup`))
      ? `with \`tkadm restore --file ${WAY_BACK}.backup\``
      : `to the snapshot ${WAY_BACK}.db`;
    const hint = `Correct the cause in the manifest of ${last.name}, or go back ${wayBack}.`;
    throw new TkadmError({ ...failed, code: 'rollback-unsafe', message, hint, cause });
  }
  const changed = steps.filter((step) => !staying.includes(step) && step.files.length > 0);
  const undone = await undo(context, changed, messageOf(cause));
  const outcome = [
    ...(undone.length > 0 ? [`Put back as before: ${undone.map(({ name }) => name).join(', ')}`] : []),
    ...staying.map(({ name }) => `${name} stays upgraded`),
    ...changed.filter((step) => !undone.includes(step)).map(({ name }) => `${name} stays changed`),
  ];
  const message = [messageOf(cause), ...outcome].join('. ');
  return new TkadmError({ ...failed, code: failed?.code ?? 'rollout-failed', message, cause });
}

/** Puts back the files of these steps, restarts their programs and closes the journal. Returns the steps that it has undone. */
export async function undo(
  context: RolloutContext,
  taken: readonly BegunStep[],
  failure: string,
): Promise<readonly BegunStep[]> {
  const { host, report } = context;
  await writeJournal(host, { steps: taken, failure });
  const steps = await safeToUndo(context, taken);
  const ways = await inOrder(context, steps.map(reversed));
  const kept: string[] = [];
  if (ways.length > 0) report.info(`Going back: ${failure}`);
  try {
    for (const way of ways) {
      const forward = steps.find(({ name }) => name === way.name);
      if (!(await goBack(context, way, forward))) kept.push(way.name);
    }
    if (taken.some(stopsApiServer) && !ways.some(({ name }) => name === 'kube-apiserver'))
      await reviveApiServer(context);
  } catch (cause) {
    for (const { name, files } of ways) if (!kept.includes(name)) await writeChanges(host, files);
    await closeJournal(host);
    const message = `${failure}. The old files are back, but that did not help: ${messageOf(cause)}`;
    throw new TkadmError({ code: 'rollback-failed', message, hint: 'Run `tkadm status` to see what is wrong.', cause });
  }
  await closeJournal(host);
  return steps.filter(({ name }) => !kept.includes(name));
}

/** Leaves out etcd's step if another member has failed meanwhile and a restart would now lose the quorum. */
async function safeToUndo(context: RolloutContext, steps: readonly BegunStep[]): Promise<readonly BegunStep[]> {
  const others = steps.filter(({ name }) => name !== 'etcd');
  if (others.length === steps.length || !(await isTooRiskyToRestart(context))) return steps;
  context.report.warn('etcd is not put back, since its quorum now depends on this member', {
    hint: 'Once all members are healthy, `tkadm apply` brings it in line with the stored config.',
  });
  return others;
}

/** Returns false if the new files have to stay: the new API server has encrypted data that the old one cannot read. */
async function goBack(context: RolloutContext, way: Step, forward: BegunStep | undefined): Promise<boolean> {
  try {
    await take(context, await beginReturn(context, way, forward));
    return true;
  } catch (cause) {
    if (codeOf(cause) !== 'cannot-decrypt' || !forward?.files.length) throw cause;
    await take(context, await begin(context, forward));
    context.report.warn(`${way.name} is not put back, since only its new files can decrypt the data`);
    return false;
  }
}

/** If the failed manifest never became a pod, the newest pod is the very one that is wanted back. */
async function beginReturn(context: RolloutContext, way: Step, forward: BegunStep | undefined): Promise<PodStep> {
  const step = { ...(await begin(context, way)), unreadable: forward?.unreadable };
  if (!replacesPod(way) || !forward || step.oldPod !== forward.oldPod) return step;
  const dead = (await containersOf(context, step.name)).filter(({ state }) => state === 'exited');
  // The first container may be half stopped. One that the kubelet has started since is accepted.
  const oldContainers = [...forward.oldContainers, ...dead.map(({ id }) => id)];
  return { ...step, oldPod: undefined, wantedPod: forward.oldPod, oldContainers };
}
