// What a user is told of a file's edits, and what is saved before one is lost.

import { createHash } from 'node:crypto';
import { posix } from 'node:path';
import type { Reporter } from '../../base/effects/events.js';
import { REPLACED_DIRECTORY } from '../../model/paths.js';
import type { FileChange } from '../../model/steps.js';
import type { HostPort } from '../../ports/host/port.js';
import { shownValue } from '../desired/fields.js';
import { writtenChange } from '../store/written.js';
import type { ComparedFile } from './compare.js';

export function editsOf({ differences }: ComparedFile, outcome: 'kept' | 'replaced'): ComparedFile['differences'] {
  return differences.filter((difference) => difference.outcome === outcome);
}

export function reportKeptEdits(report: Reporter, file: ComparedFile): void {
  const names = editsOf(file, 'kept').map(({ name }) => name);
  if (names.length > 0) report.info(`Keeping the edits in ${file.path}: ${names.join(', ')}`, { topic: 'kept' });
}

/**
 * The changes that rewrite a file, with all that goes with them: a copy of the old file if it has something to lose,
 * and the record of what is wanted now. It warns of each edit that is replaced.
 */
export async function withSafeguards(
  { host, report }: { readonly host: HostPort; readonly report: Reporter },
  file: ComparedFile,
  changes: readonly FileChange[],
): Promise<FileChange[]> {
  const change = changes.find(({ path }) => path === file.path);
  if (!change) return [...changes];
  const { before = '' } = change;
  const lost = editsOf(file, 'replaced').map(({ name, present }) => `${name} was ${shownValue(present)}`);
  const isDamaged = /[^\s\0]/.test(before) && !('kind' in file.present);
  const copy = lost.length > 0 || isDamaged || /(^|\s)#/.test(before) ? copyOf(file.path, before) : undefined;
  if (copy && lost.length > 0) {
    report.warn(`The config overwrites edits in ${file.path}: ${lost.join('; ')}`, {
      hint: `The old file is saved as ${copy.path}. To have an old value back, put it in the config or in a patch.`,
    });
  } else if (copy)
    report.info(`The old ${file.path} is saved as ${copy.path}, since it ${isDamaged ? 'is damaged' : 'has comments'}`);
  const copies = copy && !(await host.stat(copy.path)) ? [copy] : [];
  return [...copies, ...changes, ...(await writtenChange(host, file.name, file.wanted))];
}

/** It is named after its content, so that a preview and the run agree, and no other copy is overwritten. */
export function copyOf(path: string, text: string): FileChange {
  const digest = createHash('sha256').update(text).digest('hex').slice(0, 8);
  return { path: `${REPLACED_DIRECTORY}/${posix.basename(path)}.${digest}`, after: text, mode: 0o600, secret: true };
}
