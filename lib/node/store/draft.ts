// A backup that is killed leaves its draft, which holds keys. Its name is noted first, so that a later run finds it.

import { posix } from 'node:path';
import { codeOf } from '../../base/errors/error.js';
import { draftOf } from '../../ports/host/host.js';
import type { HostPort } from '../../ports/host/port.js';
import { readRecord, writeRecord } from '../../ports/host/records.js';
import { BACKUP_DRAFT } from './records.js';

/** The draft that a killed backup has left, if it is still there. */
export async function leftDraft(host: HostPort): Promise<string | undefined> {
  const noted = await readRecord(host, BACKUP_DRAFT).catch(() => undefined);
  const draft = noted && draftOf(noted.file);
  return draft && (await host.stat(draft)) ? draft : undefined;
}

/** Removes an earlier draft, and keeps a note of this file's while `write` runs. The caller holds the host's lock. */
export async function notingDraft<T>(host: HostPort, path: string, write: () => Promise<T>): Promise<T> {
  const left = await leftDraft(host);
  if (left) await host.remove(left);
  const folder = (await host.realPath(posix.dirname(path))) ?? posix.dirname(path);
  const file = (await host.realPath(path)) ?? posix.join(folder, posix.basename(path));
  // A node whose own disk is full or read-only is the one that most needs a backup.
  await writeRecord(host.notes, BACKUP_DRAFT, { file }).catch((error: unknown) => {
    if (codeOf(error) !== 'unwritable-file') throw error;
  });
  try {
    return await write();
  } finally {
    // If the note stays, it only names a draft that is gone.
    await host.notes.remove(BACKUP_DRAFT.path).catch(() => {});
  }
}
