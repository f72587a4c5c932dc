import * as z from 'zod/mini';
import { TKADM_DIRECTORY } from '../../model/paths.js';
import type { Step } from '../../model/steps.js';
import type { HostPort } from '../../ports/host/port.js';
import { type RecordFile, readRecord, writeRecord } from './record.js';

export const JOURNAL_FILE = `${TKADM_DIRECTORY}/rollout.json`;

/** A step that has begun, with what ran before it. */
export interface BegunStep extends Step {
  /** The IDs of the containers that do not count as new. */
  readonly oldContainers: readonly string[];
  /** The UID of the pod that the kubelet made of the old manifest. */
  readonly oldPod?: string;
}

/** A rollout in progress. It is written before each step changes anything. */
export interface Journal {
  /** The last may be unfinished. */
  readonly steps: readonly BegunStep[];
  /** Why the steps are being undone, if they are. */
  readonly failure?: string;
}

function journalFile(): RecordFile<Journal> {
  const [text, flag] = [z.optional(z.string()), z.optional(z.boolean())];
  const file = z.object({ path: z.string(), before: text, after: text, mode: z.number(), secret: flag });
  const step = z.object({
    name: z.string(),
    files: z.array(file),
    isOneWay: flag,
    oldContainers: z.array(z.string()),
    oldPod: text,
  });
  return { path: JOURNAL_FILE, formatVersion: 1, schema: z.object({ steps: z.array(step), failure: text }) };
}

export function readJournal(host: HostPort): Promise<Journal | undefined> {
  return readRecord(host.notes, journalFile());
}

export function writeJournal(host: HostPort, journal: Journal): Promise<void> {
  return writeRecord(host.notes, journalFile(), journal);
}

export async function closeJournal(host: HostPort): Promise<void> {
  await host.notes.remove(JOURNAL_FILE);
}
