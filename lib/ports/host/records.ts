// The one format in which tkadm remembers things on a host: a private file with a format version.

import type * as z from 'zod/mini';
import { TkadmError } from '../../base/errors/error.js';
import { valueAt } from '../../base/yaml/value.js';
import type { FileReader, Files } from './files.js';

/** Where a JSON record is kept, and how it is parsed. */
export interface RecordFormat<Content> {
  readonly path: string;
  /** The version that is written. The schema reads every earlier one too. */
  readonly formatVersion: number;
  /** A function, so that commands which read no record start faster. */
  schema(): z.ZodMiniType<Content>;
  /** What to do about a damaged file. */
  readonly hint?: string;
}

/** Records may hold passwords, as in proxy variables. */
export const PRIVATE_FILE = { mode: 0o600, directoryMode: 0o700, secret: true } as const;

export function printRecord<Content>({ formatVersion }: RecordFormat<Content>, content: Content): string {
  return `${JSON.stringify({ formatVersion, ...content }, undefined, 2)}\n`;
}

/** Its errors never quote the text. */
export function parseRecord<Content>(format: RecordFormat<Content>, text: string, name = format.path): Content {
  const value = tryParseJson(text);
  const version = valueAt(value, ['formatVersion']);
  if (typeof version === 'number' && version > format.formatVersion) {
    const message = `${name} has format ${version}, and this tkadm reads up to ${format.formatVersion}`;
    throw new TkadmError({ code: 'newer-format', message, hint: 'Use the tkadm that wrote it, or a later one.' });
  }
  const content = format.schema().safeParse(value);
  if (typeof version === 'number' && version >= 1 && content.success) return content.data;
  const { hint = 'Put back a good copy, or move it away to go on without it.' } = format;
  throw new TkadmError({ code: 'invalid-state', message: `${name} is damaged`, hint });
}

export async function readRecord<Content>(
  files: FileReader,
  format: RecordFormat<Content>,
  name?: string,
): Promise<Content | undefined> {
  const text = await files.readText(format.path);
  return text === undefined ? undefined : parseRecord(format, text, name);
}

export function writeRecord<Content>(files: Files, format: RecordFormat<Content>, content: Content): Promise<boolean> {
  return files.ensureFile({ path: format.path, content: printRecord(format, content), ...PRIVATE_FILE });
}

export function tryParseJson(text: string): unknown {
  try {
    // Trimming also drops an editor's byte order mark.
    return JSON.parse(text.trim());
  } catch {
    return undefined;
  }
}
