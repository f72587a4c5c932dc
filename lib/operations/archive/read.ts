import { createHash } from 'node:crypto';
import { codeOf, messageOf, TkadmError } from '../../base/errors/error.js';
import { type Description, parseDescription, type SavedFile } from './description.js';
import { invalidArchive } from './errors.js';
import {
  CHECKSUMS_ENTRY,
  checksumLine,
  DESCRIPTION_ENTRY,
  fileEntry,
  MOST_FILE_BYTES,
  snapshotEntry,
} from './layout.js';
import type { Chunks } from './pieces.js';
import { type TarEntry, unpackEntries } from './tar.js';

/** An archive that has been read to its end and found whole. */
export interface CheckedArchive extends Omit<Description, 'files'> {
  readonly files: readonly SavedFile[];
  /** In bytes. */
  readonly snapshotSize: number;
  /** Tells it from any other archive. */
  readonly digest: string;
}

/**
 * Yields the snapshot as it comes, which is not to be trusted until the end, and then returns all else.
 * No name in the tar is ever used as a path: each entry must be the very one that is due.
 */
export async function* readArchive(file: string, packed: Chunks): AsyncGenerator<Uint8Array, CheckedArchive> {
  const entries = unpackEntries(packed);
  try {
    return yield* readEntries(file, entries);
  } catch (cause) {
    if (cause instanceof TkadmError) throw cause;
    const isShort = codeOf(cause) === 'Z_BUF_ERROR' || /unexpected end/i.test(messageOf(cause));
    throw invalidArchive(file, isShort ? 'is cut short' : `is damaged: ${messageOf(cause)}`, cause);
  } finally {
    await entries.return(undefined);
  }
}

async function* readEntries(
  file: string,
  entries: AsyncIterator<TarEntry>,
): AsyncGenerator<Uint8Array, CheckedArchive> {
  const lines: string[] = [];
  let room = MOST_FILE_BYTES;

  async function next(...due: string[]): Promise<TarEntry> {
    const { done, value: entry } = await entries.next();
    if (done) throw invalidArchive(file, `is cut short: it ends before ${due.at(-1)}`);
    const name = JSON.stringify(entry.name.slice(0, 200));
    if (/^\/|(^|\/)\.\.(\/|$)/.test(entry.name))
      throw invalidArchive(file, `holds ${name}, a path that leaves its folder`);
    if (entry.type !== 'file')
      throw invalidArchive(file, `holds the ${entry.type} ${name}, where only plain files belong`);
    if (due.includes(entry.name)) return entry;
    throw invalidArchive(file, `is not as tkadm writes a backup: it has ${name} in place of ${due[0]}`);
  }

  async function* summed({ name, content }: TarEntry): AsyncGenerator<Uint8Array> {
    const hash = createHash('sha256');
    for await (const chunk of content) {
      hash.update(chunk);
      yield chunk;
    }
    lines.push(checksumLine(hash.digest('hex'), name));
  }

  async function whole(entry: TarEntry): Promise<Buffer> {
    room -= entry.size;
    if (room < 0) throw invalidArchive(file, `is not as tkadm writes a backup: ${entry.name} is too large`);
    const chunks = [];
    for await (const chunk of summed(entry)) chunks.push(chunk);
    return Buffer.concat(chunks);
  }

  const description = parseDescription(file, `${await whole(await next(DESCRIPTION_ENTRY))}`);
  const files: SavedFile[] = [];
  for (const saved of description.files)
    files.push({ ...saved, content: await whole(await next(fileEntry(saved.path))) });

  let snapshotSize = 0;
  let entry = await next(snapshotEntry(0));
  for (let part = 1; entry.name !== CHECKSUMS_ENTRY; part++) {
    yield* summed(entry);
    snapshotSize += entry.size;
    entry = await next(snapshotEntry(part), CHECKSUMS_ENTRY);
  }

  const expected = [...lines];
  const recorded = `${await whole(entry)}`;
  if (recorded !== expected.join('')) {
    const known = new Set(recorded.split(/(?<=\n)/));
    const altered = expected.find((line) => !known.has(line))?.replace(/^\S+ {2}|\n$/g, '');
    throw invalidArchive(file, `has been altered: ${altered ?? CHECKSUMS_ENTRY} does not match its checksum`);
  }
  if (!(await entries.next()).done) throw invalidArchive(file, `has been altered: it goes on after ${CHECKSUMS_ENTRY}`);
  return { ...description, files, snapshotSize, digest: createHash('sha256').update(recorded).digest('hex') };
}
