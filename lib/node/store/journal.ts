import type { Step } from '../../model/steps.js';
import type { HostPort } from '../../ports/host/port.js';
import { printRecord } from '../../ports/host/records.js';
import { JOURNAL } from './records.js';
import { recall, remember } from './store.js';

export const JOURNAL_FILE = JOURNAL.path;

/** A step that has begun, with what ran before it. */
export interface BegunStep extends Step {
  /** The IDs of the containers that do not count as new. */
  readonly oldContainers: readonly string[];
  /** The UID of the pod that the kubelet made of the old manifest. */
  readonly oldPod?: string;
  /** The resources that the old API server could not decrypt either. */
  readonly unreadable?: readonly string[];
}

/** A rollout in progress. It is written before each step changes anything. */
export interface Journal {
  /** The last may be unfinished. */
  readonly steps: readonly BegunStep[];
  /** Why the steps are being undone, if they are. */
  readonly failure?: string;
  /** A digest of the command and the config that asked for it, if it had any. */
  readonly request?: string;
}

export function readJournal(host: HostPort): Promise<Journal | undefined> {
  return recall(host.notes, JOURNAL);
}

export function writeJournal(host: HostPort, journal: Journal): Promise<void> {
  return remember(host.notes, JOURNAL, printRecord<Journal>(JOURNAL, journal));
}

export async function closeJournal(host: HostPort): Promise<void> {
  await host.notes.remove(JOURNAL_FILE);
}
