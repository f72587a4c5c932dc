import { createReadStream } from 'node:fs';
import { type FileHandle, link, mkdir, open, readdir, realpath, rename, rm, stat, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { codeOf } from '../../base/errors/error.js';
import type { FileStat, Host, StreamOptions } from './host.js';
import { draftOf } from './host.js';

export type FileOperations = Pick<
  Host,
  | 'readFile'
  | 'readStream'
  | 'stat'
  | 'list'
  | 'realPath'
  | 'writeFile'
  | 'writeStream'
  | 'makeDirectory'
  | 'remove'
  | 'rename'
>;

/** Far above any config, kubeconfig or container's log. What is larger, such as a backup, is streamed. */
export const LARGEST_FILE = 64 * 2 ** 20;

/** This machine's own files. */
export const localFiles: FileOperations = {
  readFile: (path) => unlessMissing(readWhole(path)),
  readStream: (path) => createReadStream(path),
  stat: (path) => unlessMissing(statOf(path)),
  list: (path) => unlessMissing(readdir(path)),
  realPath: (path) => unlessMissing(realpath(path)),
  writeFile: (path, content, mode) => writeAtomically(path, content, { mode }),
  writeStream: writeAtomically,
  makeDirectory,
  remove: (path) => unlessMissing(rm(path, { recursive: true, force: true })),
  rename,
};

async function unlessMissing<T>(operation: Promise<T>): Promise<T | undefined> {
  try {
    return await operation;
  } catch (error) {
    if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR') return undefined;
    throw error;
  }
}

/** Node's recursive mkdir reports a read-only file system, a full disk or a used-up quota as "no such file". */
async function makeDirectory(path: string, mode: number): Promise<void> {
  const isThere = async (): Promise<boolean> => (await unlessMissing(stat(path)))?.isDirectory() === true;
  if (await isThere()) return;
  if (dirname(path) !== path) await makeDirectory(dirname(path), 0o755);
  await mkdir(path, mode).catch(async (error: unknown) => {
    // Another write may have made it meanwhile.
    if (!(await isThere())) throw error;
  });
}

/** In pieces, since a device or a pipe tells no size and may never end. */
async function readWhole(path: string): Promise<Buffer> {
  const pieces: Buffer[] = [];
  let size = 0;
  for await (const piece of createReadStream(path) as AsyncIterable<Buffer>) {
    size += piece.length;
    if (size > LARGEST_FILE) throw new Error(`it is larger than the limit of ${LARGEST_FILE / 2 ** 20} MiB`);
    pieces.push(piece);
  }
  return Buffer.concat(pieces, size);
}

async function statOf(path: string): Promise<FileStat> {
  const stats = await stat(path);
  const type = stats.isFile() ? 'file' : stats.isDirectory() ? 'directory' : stats.isSocket() ? 'socket' : 'other';
  return { type, mode: stats.mode & 0o7777, size: stats.size, modifiedAt: stats.mtimeMs };
}

async function writeAtomically(
  path: string,
  content: Uint8Array | AsyncIterable<Uint8Array>,
  { mode, exclusive }: StreamOptions,
): Promise<void> {
  const target = (await unlessMissing(realpath(path))) ?? path;
  const previous = await unlessMissing(stat(target));
  if (previous && !previous.isFile() && !previous.isDirectory()) throw new Error(`${path} is not a regular file`);
  const draft = draftOf(target);
  await rm(draft, { force: true });
  try {
    await withFile(open(draft, 'wx', mode), async (file) => {
      if (previous && process.getuid?.() === 0) await file.chown(previous.uid, previous.gid);
      // A change of owner clears the setuid and setgid bits, so the mode comes after it.
      await file.chmod(mode);
      await writeFile(file, content);
      await file.sync();
    });
    await (exclusive ? renameUnlessTaken : rename)(draft, target);
  } catch (error) {
    // A disk that failed the write may fail this too, and must not hide why. The next write clears the draft.
    await rm(draft, { force: true }).catch(() => {});
    throw error;
  }
  if (process.platform !== 'win32') await withFile(open(dirname(target), 'r'), (folder) => folder.sync());
}

async function renameUnlessTaken(draft: string, target: string): Promise<void> {
  try {
    await link(draft, target);
  } catch (error) {
    if (codeOf(error) === 'EEXIST') throw error;
    // FAT and some network file systems have no hard links. There, an empty file claims the name.
    await (await open(target, 'wx', 0o600)).close();
    return rename(draft, target);
  }
  await rm(draft);
}

async function withFile(opening: Promise<FileHandle>, use: (file: FileHandle) => Promise<void>): Promise<void> {
  const file = await opening;
  try {
    await use(file);
  } catch (error) {
    await file.close().catch(() => {});
    throw error;
  }
  await file.close();
}
