import { posix } from 'node:path';
import type { Gate, PlannedChange } from '../../base/effects/gate.js';
import { codeOf, messageOf, TkadmError } from '../../base/errors/error.js';
import type { FileStat, StreamOptions } from './host.js';
import type { FileOperations } from './local-files.js';
import { isRehearsed, overlayFiles } from './overlay.js';

/** A file that must exist. */
export interface WantedFile {
  readonly path: string;
  /** Given as a function, it is made only if it is needed. */
  readonly content: string | Uint8Array | (() => Promise<string | Uint8Array>);
  /** A stricter mode on an existing file is kept. */
  readonly mode: number;
  /** `replace`, the default, rewrites the file when it differs. `create` keeps any file that is there. */
  readonly policy?: 'replace' | 'create';
  /** The mode of its folder, should that be missing. 0755 by default. */
  readonly directoryMode?: number;
  /** Keeps the content out of diffs. */
  readonly secret?: boolean;
}

/** Reading files. What is not there is `undefined`; what cannot be read is the error `unreadable-file`. */
export interface FileReader {
  readFile(path: string): Promise<Buffer | undefined>;
  readText(path: string): Promise<string | undefined>;
  stat(path: string): Promise<FileStat | undefined>;
  /** The names in a folder, sorted. */
  list(path: string): Promise<string[] | undefined>;
  realPath(path: string): Promise<string | undefined>;
}

/** Reading and writing files. Each write happens only on a difference, is reported, and returns whether it happened. */
export interface Files extends FileReader {
  ensureFile(file: WantedFile): Promise<boolean>;
  /** A file of any size, in pieces. A missing one is the error `unreadable-file`. */
  readStream(path: string): AsyncIterable<Uint8Array>;
  /** Always writes, whole or not at all, into a folder that exists. A dry run does not ask for the content. */
  writeStream(file: StreamOptions & { readonly path: string; content(): AsyncIterable<Uint8Array> }): Promise<void>;
  ensureDirectory(directory: { readonly path: string; readonly mode: number }): Promise<boolean>;
  /** Removes a file, or a folder with all it holds. */
  remove(path: string): Promise<boolean>;
  move(paths: { readonly from: string; readonly to: string }): Promise<boolean>;
}

export function createFileReader(files: Pick<FileOperations, 'readFile' | 'stat' | 'list' | 'realPath'>): FileReader {
  const readFile = async (path: string): Promise<Buffer | undefined> => {
    const bytes = await explained('read', path, files.readFile(path));
    return bytes && Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  };
  return {
    readFile,
    readText: async (path) => (await readFile(path))?.toString(),
    stat: (path) => explained('read', path, files.stat(path)),
    list: async (path) => (await explained('read', path, files.list(path)))?.sort(),
    realPath: (path) => explained('read', path, files.realPath(path)),
  };
}

export function createFiles(real: FileOperations, gate: Gate): Files {
  const files = gate.dryRun && !isRehearsed(real) ? overlayFiles(real) : real;
  const reader = createFileReader(files);

  async function change(planned: Omit<PlannedChange, 'port'>, perform: () => Promise<void>): Promise<true> {
    await gate.change({ port: 'host', ...planned }, () => explained('write', planned.target, perform()));
    if (gate.dryRun) await perform();
    return true;
  }

  return {
    ...reader,
    async ensureFile({
      path,
      content,
      mode,
      policy = 'replace',
      directoryMode = 0o755,
      secret = false,
    }): Promise<boolean> {
      const existing = await reader.stat(path);
      if (existing && policy === 'create') return false;
      requireReplaceable(path, existing);
      const wanted = Buffer.from(typeof content === 'function' ? await content() : content);
      const before = existing && (await reader.readFile(path));
      const finalMode = existing ? existing.mode & mode : mode;
      if (before?.equals(wanted) && existing?.mode === finalMode) return false;
      const texts = (): { before: string; after: string } => ({ before: `${before ?? ''}`, after: `${wanted}` });
      return change(
        { action: existing ? 'update' : 'create', target: path, texts: secret ? undefined : texts },
        async () => {
          await files.makeDirectory(posix.dirname(path), directoryMode);
          await files.writeFile(path, wanted, finalMode);
        },
      );
    },
    async *readStream(path): AsyncGenerator<Uint8Array> {
      try {
        yield* untilAborted(files.readStream(path), gate.signal);
      } catch (cause) {
        throw fileError('read', path, cause);
      }
    },
    async writeStream({ path, content, ...options }): Promise<void> {
      const existing = await reader.stat(path);
      requireReplaceable(path, existing);
      await change({ action: existing ? 'update' : 'create', target: path }, () =>
        gate.dryRun
          ? files.writeFile(path, new Uint8Array(), options.mode)
          : files.writeStream(path, untilAborted(content(), gate.signal), options),
      );
    },
    async ensureDirectory({ path, mode }): Promise<boolean> {
      if (await reader.stat(path)) return false;
      return change({ action: 'create', target: path }, () => files.makeDirectory(path, mode));
    },
    async remove(path): Promise<boolean> {
      // Listing, unlike stat, also sees a link to nothing.
      if (!(await reader.list(posix.dirname(path)))?.includes(posix.basename(path))) return false;
      return change({ action: 'delete', target: path }, () => files.remove(path));
    },
    async move({ from, to }): Promise<boolean> {
      if (!(await reader.stat(from))) return false;
      return change({ action: 'run', target: `move ${from} to ${to}` }, async () => {
        await files.makeDirectory(posix.dirname(to), 0o700);
        await files.rename(from, to);
      });
    },
  };
}

/** A write renames a draft over its target, which would destroy a device, and reading a pipe first may never end. */
function requireReplaceable(path: string, existing: FileStat | undefined): void {
  if (!existing || existing.type === 'file') return;
  throw new TkadmError({
    code: 'unwritable-file',
    message: `Cannot write ${path}: it is not a regular file`,
    hint:
      existing.type === 'directory'
        ? HINTS.EISDIR
        : 'It is a device, a pipe or a socket. Give the path of a file, or move it away if it is in the way.',
  });
}

async function* untilAborted(chunks: AsyncIterable<Uint8Array>, signal: AbortSignal): AsyncGenerator<Uint8Array> {
  for await (const chunk of chunks) {
    signal.throwIfAborted();
    yield chunk;
  }
}

const HINTS: Readonly<Record<string, string>> = {
  EACCES: 'Run as root, or as a user with access to it.',
  EPERM: 'Run as root, and check that the file is not immutable.',
  ENOSPC: 'The disk is full. Free some space, and run the same command again.',
  EDQUOT: 'The disk quota is used up. Free some space, and run the same command again.',
  EROFS: 'The file system is read-only. Mount it writable, and run the same command again.',
  EEXIST: 'Something else has the name of this file or of one of its folders. Move that away.',
  EISDIR:
    'It is a folder, where a file is expected. Give the path of a file, or move the folder away if it is in the way.',
};

async function explained<T>(verb: 'read' | 'write', path: string, operation: Promise<T>): Promise<T> {
  try {
    return await operation;
  } catch (cause) {
    throw fileError(verb, path, cause);
  }
}

function fileError(verb: 'read' | 'write', path: string, cause: unknown): TkadmError {
  if (cause instanceof TkadmError) return cause;
  return new TkadmError({
    code: verb === 'read' ? 'unreadable-file' : 'unwritable-file',
    message: `Cannot ${verb} ${path}: ${messageOf(cause).replace(/^E[A-Z]+: ([^,]*).*/s, '$1')}`,
    hint: HINTS[codeOf(cause) ?? ''] ?? 'Check the path and the disk, and run the same command again.',
    cause,
  });
}
