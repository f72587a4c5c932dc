import { posix } from 'node:path';
import type { TkadmEvent } from '../../../lib/base/effects/events.js';
import { TkadmError } from '../../../lib/base/errors/error.js';
import type { PhaseOptions } from '../../../lib/engine/phase.js';
import type { SessionOptions } from '../../../lib/engine/session.js';
import type { ProcessExecutorOptions } from '../../../lib/ports/executor/port.js';
import type { BuiltInWorkflow } from '../shared/built-in.js';

/** The workflow, prepared as the executor that was asked for needs it. */
export function forExecutor(
  workflow: BuiltInWorkflow,
  { executor, root }: PhaseOptions & SessionOptions,
): BuiltInWorkflow {
  if (executor === undefined) return workflow;
  if (executor.kind !== 'process' || !executor.stateDirectory)
    refuse('The executor needs a kind and a state directory', "Write { kind: 'process', stateDirectory: DIR }.");
  if (root !== undefined) refuse('The state directory is the root of a run with processes', 'Leave out `root`.');
  if (!workflow.prepareProcesses) refuse(`${workflow.name} cannot use the process executor`, 'Leave out `executor`.');
  return { ...workflow, prepare: workflow.prepareProcesses };
}

/** The event with a file's real path: "Deleted /etc" would be a fright, and untrue. */
export function inStateDirectory(event: TkadmEvent, { stateDirectory }: ProcessExecutorOptions): TkadmEvent {
  const isFile = event.kind === 'change' && event.port === 'host' && event.target.startsWith('/');
  return isFile ? { ...event, target: posix.join(posix.resolve(stateDirectory), event.target) } : event;
}

function refuse(message: string, hint: string): never {
  throw new TkadmError({ code: 'invalid-usage', message, hint });
}
