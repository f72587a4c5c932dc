import { posix } from 'node:path';
import type { TkadmEvent } from '../base/effects/events.js';
import { TkadmError } from '../base/errors/error.js';
import type { ProcessExecutorOptions } from '../ports/executor/port.js';
import type { PhaseOptions } from './phase.js';
import type { SessionOptions } from './session.js';
import type { Workflow } from './workflow.js';

/** How a workflow is prepared with the executor that was asked for, and where its files then go. */
export function choosePreparation(
  workflow: Workflow,
  { executor, root }: PhaseOptions & SessionOptions,
): Pick<Workflow, 'prepare'> & Pick<SessionOptions, 'root'> {
  if (executor === undefined) return { prepare: workflow.prepare.bind(workflow), root };
  if (executor.kind !== 'process' || !executor.stateDirectory)
    refuse('The executor needs a kind and a state directory', "Write { kind: 'process', stateDirectory: DIR }.");
  if (root !== undefined) refuse('The state directory is the root of a run with processes', 'Leave out `root`.');
  if (!workflow.prepareProcesses) refuse(`${workflow.name} cannot use the process executor`, 'Leave out `executor`.');
  return { prepare: workflow.prepareProcesses.bind(workflow), root: executor.stateDirectory };
}

/** The event with a file's real path: "Deleted /etc" would be a fright, and untrue. */
export function inStateDirectory(event: TkadmEvent, { stateDirectory }: ProcessExecutorOptions): TkadmEvent {
  const isFile = event.kind === 'change' && event.port === 'host' && event.target.startsWith('/');
  return isFile ? { ...event, target: posix.join(posix.resolve(stateDirectory), event.target) } : event;
}

function refuse(message: string, hint: string): never {
  throw new TkadmError({ code: 'invalid-usage', message, hint });
}
