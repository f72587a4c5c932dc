import { createHash } from 'node:crypto';
import { type ArchiveKey, encrypt } from './cipher.js';
import { type Description, FORMAT_VERSION, type SavedFile } from './description.js';
import {
  CHECKSUMS_ENTRY,
  checksumLine,
  DESCRIPTION_ENTRY,
  fileEntry,
  SNAPSHOT_PART_SIZE,
  snapshotEntry,
} from './layout.js';
import { type Chunks, inPieces } from './pieces.js';
import { packFiles, type TarFile } from './tar.js';

/** All that goes into an archive. */
export interface ArchiveContents extends Omit<Description, 'formatVersion' | 'files'> {
  readonly files: readonly SavedFile[];
  readonly snapshot: Chunks;
}

/** The bytes of an archive. */
export function writeArchive(contents: ArchiveContents, key?: ArchiveKey): Chunks {
  const packed = packFiles(withChecksums(entriesOf(contents)), new Date(contents.createdAt));
  return key ? encrypt(packed, key) : packed;
}

async function* entriesOf({ files, snapshot, ...facts }: ArchiveContents): AsyncGenerator<TarFile> {
  const description = { formatVersion: FORMAT_VERSION, ...facts, files: files.map(({ content, ...file }) => file) };
  yield { name: DESCRIPTION_ENTRY, content: Buffer.from(`${JSON.stringify(description, undefined, 2)}\n`) };
  for (const { path, content } of files) yield { name: fileEntry(path), content };
  let part = 0;
  for await (const content of inPieces(snapshot, SNAPSHOT_PART_SIZE)) yield { name: snapshotEntry(part++), content };
}

async function* withChecksums(files: AsyncIterable<TarFile>): AsyncGenerator<TarFile> {
  let lines = '';
  for await (const file of files) {
    lines += checksumLine(createHash('sha256').update(file.content).digest('hex'), file.name);
    yield file;
  }
  yield { name: CHECKSUMS_ENTRY, content: Buffer.from(lines) };
}
