// What a run does about the rollout of an earlier one that was killed.

import { messageOf } from '../../base/errors/error.js';
import type { FileChange } from '../../model/steps.js';
import type { HostPort } from '../../ports/host/port.js';
import { type BegunStep, closeJournal, type Journal, readJournal } from '../store/journal.js';
import { isTooRiskyToRestart } from './etcd.js';
import { removeManifestAside } from './reminder.js';
import { stopsApiServer } from './restart-pod.js';
import { finishOrUndo, takeSteps } from './rollout.js';
import type { RolloutContext } from './step.js';
import { API_SERVER_RESTART, hasRun, hurried } from './take-step.js';
import { inTurn, type Turn } from './turn.js';
import { undo } from './undo.js';

/** The kubelet has started any pod that it can start within this time. */
const TIME_TO_START = 30_000;

/**
 * Finishes the step at which an earlier rollout was stopped, or else undoes that rollout. It needs no API server.
 * @param request the digest of what this run asks for. A step that was asked for otherwise is undone at once.
 */
export async function settleRollout(context: RolloutContext, request?: string): Promise<void> {
  const { host, report } = context;
  const journal = await readJournal(host);
  const last = journal?.steps.at(-1);
  if (!journal || !last) return;
  const edited = await editedFile(host, journal);
  const isUnwanted = request !== undefined && journal.request !== undefined && request !== journal.request;
  if (edited) report.warn(`An earlier rollout was stopped, and is left as it is, since ${edited.path} has changed`);
  else await inTurn(context, { isRepair: true }, (turn) => settle(context, turn, journal, last, isUnwanted));
  for (const { name } of journal.steps) await removeManifestAside(host, name);
  await closeJournal(host);
}

async function settle(
  context: RolloutContext,
  turn: Turn,
  { steps, failure }: Journal,
  last: BegunStep,
  isUnwanted: boolean,
): Promise<void> {
  const { report } = context;
  if (failure !== undefined) {
    await undo(context, steps, failure);
    return report.warn(`An earlier rollout has been undone: ${failure}`);
  }
  if (!(await isUnderWay(context, last))) {
    // For etcd's sake, the API server is stopped before any file is written.
    const wasStopped = stopsApiServer(last) || (last.name === 'kube-apiserver' && steps.some(stopsApiServer));
    if (wasStopped) await takeSteps(context, turn, [API_SERVER_RESTART]);
    return;
  }
  if (isUnwanted && last.files.length > 0 && !last.isOneWay) {
    const undone = await undo(context, [last], 'an earlier run was stopped, and had another config or command');
    if (undone.length > 0)
      report.warn(`The change to ${last.name} at which an earlier run was stopped has been undone`);
    return;
  }
  report.info(`An earlier rollout was stopped at ${last.name}, which is seen to first`);
  // A new etcd minor might start at any moment, so it is undone only once it has had the time to.
  const isStuck = isUnwanted && last.isOneWay === true && !(await hasRun(context, last));
  const error = await finishOrUndo(isStuck ? hurried(context, TIME_TO_START) : context, turn, steps);
  if (error) report.warn(`An earlier rollout has been undone: ${messageOf(error.cause)}`);
  else if (stopsApiServer(last)) await takeSteps(context, turn, [API_SERVER_RESTART]);
}

/** Whether a step may have touched its program. A mere restart leaves no sign, and its program may be half stopped. */
async function isUnderWay(context: RolloutContext, { name, files }: BegunStep): Promise<boolean> {
  if (name === 'kubelet') return true;
  if (files.length === 0) return name !== 'etcd' || !(await isTooRiskyToRestart(context));
  const texts = await Promise.all(files.map(({ path }) => context.host.readText(path)));
  return files.some(({ before }, index) => texts[index] !== before);
}

/** A file that has a text which no step gave it or found in it. */
async function editedFile(host: HostPort, { steps }: Journal): Promise<FileChange | undefined> {
  const files = steps.flatMap((step) => step.files);
  const texts = await Promise.all(files.map(({ path }) => host.readText(path)));
  const isKnown = (path: string, text: string | undefined): boolean =>
    files.some((file) => file.path === path && [file.before, file.after, undefined].includes(text));
  return files.find(({ path }, index) => !isKnown(path, texts[index]));
}
