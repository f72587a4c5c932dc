// Changes a running node one program at a time, and rolls back if a program does not come up.

import { messageOf, TkadmError } from '../../base/errors/error.js';
import { COMPONENT_NAMES } from '../../model/components/catalog.js';
import { manifestPath } from '../../model/paths.js';
import type { Step } from '../../model/steps.js';
import { readCrash } from '../diagnosis/static-pods.js';
import { waitForKubelet } from '../diagnosis/wait.js';
import { type BegunStep, closeJournal, readJournal, writeJournal } from '../store/journal.js';
import { containersOf, newestPod } from './containers.js';
import { isTooRiskyToUndo, WAY_BACK } from './etcd.js';
import { restartKubelet } from './restart-kubelet.js';
import { newContainers, stopOld, stopsApiServer, waitForNew } from './restart-pod.js';
import { type RolloutContext, replacesPod, reversed, writeChanges } from './step.js';
import { refuseStrayManifests } from './strays.js';

/** Each program depends on the ones before it. */
const ORDER = ['kubelet', ...COMPONENT_NAMES];

/**
 * Takes the steps in turn, and returns the names of what it restarted. If one fails, it undoes them all and throws
 * the cause. If the run is stopped, {@link settleRollout} in the next one takes over.
 */
export async function rollOut(context: RolloutContext, wanted: readonly Step[]): Promise<string[]> {
  const { host } = context;
  const steps = await inOrder(context, wanted);
  await refuseStrayManifests(host, steps);
  // Nothing may be stopped while there is no kubelet to start it again.
  if (steps[0] && steps[0].name !== 'kubelet') await waitForKubelet(context);
  const begun: BegunStep[] = [];
  for (const step of steps) {
    begun.push(await begin(context, step));
    await writeJournal(host, { steps: begun });
    const failure = await finishOrUndo(context, begun);
    if (failure) throw failure;
  }
  await closeJournal(host);
  return steps.map(({ name }) => name);
}

/** Finishes the step at which an earlier rollout was stopped, or else undoes that rollout. It needs no API server. */
export async function settleRollout(context: RolloutContext): Promise<void> {
  const { host, report } = context;
  const journal = await readJournal(host);
  const last = journal?.steps.at(-1);
  if (!journal || !last) return;
  const files = journal.steps.flatMap((step) => step.files);
  const texts = await Promise.all(files.map(({ path }) => host.readText(path)));
  const edited = files.find(({ before, after }, index) => ![before, after, undefined].includes(texts[index]));
  const hasWritten = last.files.some((file) => texts[files.indexOf(file)] !== file.before);

  if (edited) report.warn(`An earlier rollout was stopped, and is left as it is, since ${edited.path} has changed`);
  else if (journal.failure !== undefined) {
    await undo(context, journal.steps, journal.failure);
    report.warn(`An earlier rollout has been undone: ${journal.failure}`);
  } else if (hasWritten || last.name === 'kubelet') {
    report.info(`An earlier rollout was stopped at ${last.name}, which is seen to first`);
    const failure = await finishOrUndo(context, journal.steps);
    if (failure) report.warn(`An earlier rollout has been undone: ${messageOf(failure.cause)}`);
    else if (stopsApiServer(last)) await rollOut(context, [{ name: 'kube-apiserver', files: [] }]);
  }
  await closeJournal(host);
}

/** An API server that was kept down for etcd is waited for too, on a node that has one. */
async function inOrder({ host }: RolloutContext, steps: readonly Step[]): Promise<Step[]> {
  const needsApiServer = steps.some(stopsApiServer) && !steps.some(({ name }) => name === 'kube-apiserver');
  const all = [...steps, ...(needsApiServer ? [{ name: 'kube-apiserver', files: [] }] : [])];
  const hasApiServer = (await host.stat(manifestPath('kube-apiserver'))) !== undefined;
  return all
    .filter(({ name, files }) => name !== 'kube-apiserver' || hasApiServer || files.length > 0)
    .sort((a, b) => ORDER.indexOf(a.name) - ORDER.indexOf(b.name));
}

async function begin(context: RolloutContext, step: Step): Promise<BegunStep> {
  if (step.name === 'kubelet') return { ...step, oldContainers: [] };
  const oldContainers = (await containersOf(context, step.name)).map(({ id }) => id);
  return { ...step, oldContainers, oldPod: await newestPod(context, step.name) };
}

async function take(context: RolloutContext, step: BegunStep): Promise<void> {
  context.report.info(`Restarting ${step.name}`, { topic: 'restarting' });
  if (step.name === 'kubelet') return restartKubelet(context, step);
  await stopOld(context, step);
  await waitForNew(context, step);
}

/** Takes the last step. If that fails and all is undone, it returns the error. If the rollback fails too, it throws. */
async function finishOrUndo(context: RolloutContext, steps: readonly BegunStep[]): Promise<TkadmError | undefined> {
  const last = steps.at(-1);
  if (!last) return undefined;
  try {
    await take(context, last);
    return undefined;
  } catch (cause) {
    context.signal.throwIfAborted();
    const failed = cause instanceof TkadmError ? cause : undefined;
    const staying = steps.filter((step) => step.isOneWay && step !== last);
    if (last.isOneWay && (await hasRun(context, last))) {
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
}

/** A program that never started, or stopped at a flag, has not touched its data. When in doubt, it counts as having run. */
async function hasRun(context: RolloutContext, step: BegunStep): Promise<boolean> {
  const containers = await newContainers(context, step);
  const crashes = await Promise.all(containers.map((container) => readCrash(context, container)));
  // The kubelet may already be making the next attempt, which has no verdict yet.
  return containers.length > 0 && !crashes.some((crash) => crash?.kind === 'bad-flag');
}

/** Leaves out etcd's step if another member has failed meanwhile and a restart would now lose the quorum. */
async function safeToUndo(context: RolloutContext, steps: readonly BegunStep[]): Promise<readonly BegunStep[]> {
  const others = steps.filter(({ name }) => name !== 'etcd');
  if (others.length === steps.length || !(await isTooRiskyToUndo(context))) return steps;
  context.report.warn('etcd is not put back, since its quorum now depends on this member', {
    hint: 'Once all members are healthy, `tkadm apply` brings it in line with the stored config.',
  });
  return others;
}

/** Returns the steps that it has undone. */
async function undo(
  context: RolloutContext,
  taken: readonly BegunStep[],
  failure: string,
): Promise<readonly BegunStep[]> {
  const { host, report, signal } = context;
  await writeJournal(host, { steps: taken, failure });
  const steps = await safeToUndo(context, taken);
  const ways = await inOrder(context, steps.map(reversed));
  if (ways.length > 0) report.info(`Going back: ${failure}`);
  try {
    for (const way of ways) {
      const step = await begin(context, way);
      // If the failed manifest never became a pod, the newest is the very one that is wanted back.
      const isOriginal = replacesPod(way) && step.oldPod === steps.find(({ name }) => name === way.name)?.oldPod;
      await take(context, isOriginal ? await keepingCurrent(context, step) : step);
    }
  } catch (cause) {
    signal.throwIfAborted();
    for (const { files } of ways) await writeChanges(host, files);
    await closeJournal(host);
    const message = `${failure}. The old files are back, but that did not help: ${messageOf(cause)}`;
    throw new TkadmError({ code: 'rollback-failed', message, hint: 'Run `tkadm status` to see what is wrong.', cause });
  }
  await closeJournal(host);
  return steps;
}

/** Adjusts a step whose wanted pod already exists, so that a running container of that pod is accepted. */
async function keepingCurrent(context: RolloutContext, step: BegunStep): Promise<BegunStep> {
  const dead = (await containersOf(context, step.name)).filter(({ state }) => state === 'exited');
  return { ...step, oldPod: undefined, oldContainers: dead.map(({ id }) => id) };
}
