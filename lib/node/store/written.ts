// What tkadm last wanted in a manifest or the kubelet's config, without anyone's edits.

import { codeOf } from '../../base/errors/error.js';
import type { FileChange } from '../../model/steps.js';
import type { FileReader, Files } from '../../ports/host/files.js';
import { PRIVATE_FILE, printRecord } from '../../ports/host/records.js';
import { writtenRecord } from './records.js';
import { recall, remember } from './store.js';

/** A damaged record counts as none. Without one, tkadm only keeps more. */
export async function recallWritten(files: FileReader, name: string): Promise<object | undefined> {
  try {
    return (await recall(files, writtenRecord(name)))?.document;
  } catch (error) {
    if (codeOf(error) === 'invalid-state' || codeOf(error) === 'unreadable-file') return undefined;
    throw error;
  }
}

export function rememberWritten(files: Files, name: string, document: object): Promise<void> {
  return remember(files, writtenRecord(name), textOf(name, document));
}

/** The same as part of a rollout's step, so that the record is written and rolled back with the file that it describes. */
export async function writtenChange(files: FileReader, name: string, document: object): Promise<FileChange[]> {
  const { path } = writtenRecord(name);
  const [before, after] = [await files.readText(path), textOf(name, document)];
  return before === after ? [] : [{ path, before, after, mode: PRIVATE_FILE.mode, secret: true }];
}

function textOf(name: string, document: object): string {
  return printRecord(writtenRecord(name), { document });
}
