import { posix } from 'node:path';
import { bufferedStreams } from './buffered.js';
import type { FileStat } from './host.js';
import type { FileOperations } from './local-files.js';

type Entry =
  | { readonly type: 'file'; readonly mode: number; readonly content: Uint8Array }
  /** A file that was moved is still read from where it lies below, since it may be as large as etcd's database. */
  | { readonly type: 'moved'; readonly stat: FileStat; readonly origin: string }
  | { readonly type: 'directory'; readonly mode: number };

type Below = Pick<FileOperations, 'readFile' | 'stat' | 'list' | 'realPath'> &
  Partial<Pick<FileOperations, 'readStream'>>;

/** Files whose writes stay in memory, where reads see them. What was not written is read from `below`. */
export function overlayFiles(below: Below): FileOperations {
  const written = new Map<string, Entry>();
  const removed = new Set<string>();
  const within = (path: string, folder: string): boolean => path === folder || path.startsWith(`${folder}/`);
  const isHidden = (path: string): boolean => [...removed].some((gone) => within(key(path), gone));

  const files: FileOperations = {
    async readFile(path): Promise<Uint8Array | undefined> {
      const entry = written.get(key(path));
      if (entry?.type === 'moved') return below.readFile(entry.origin);
      if (entry) return entry.type === 'file' ? entry.content : undefined;
      return isHidden(path) ? undefined : below.readFile(path);
    },
    readStream(path): AsyncIterable<Uint8Array> {
      const isBelow = !written.has(key(path)) && !isHidden(path);
      return (isBelow ? below.readStream?.(path) : undefined) ?? bufferedStreams(files).readStream(path);
    },
    async stat(path): Promise<FileStat | undefined> {
      const entry = written.get(key(path));
      if (entry?.type === 'moved') return entry.stat;
      if (entry) return { type: entry.type, mode: entry.mode, size: entry.type === 'file' ? entry.content.length : 0 };
      return isHidden(path) ? undefined : below.stat(path);
    },
    async list(path): Promise<string[] | undefined> {
      const folder = key(path);
      const lower = isHidden(path) ? undefined : await below.list(path);
      if (!lower && !written.has(folder)) return undefined;
      const kept = (lower ?? []).filter((name) => !isHidden(posix.join(folder, name)));
      const added = [...written.keys()].filter((other) => other !== folder && posix.dirname(other) === folder);
      return [...new Set([...kept, ...added.map((other) => posix.basename(other))])];
    },
    async realPath(path): Promise<string | undefined> {
      return (
        (isHidden(path) ? undefined : await below.realPath(path)) ?? (written.has(key(path)) ? key(path) : undefined)
      );
    },
    async writeFile(path, content, mode): Promise<void> {
      written.set(key(path), { type: 'file', mode, content });
    },
    writeStream: (path, content, options) => bufferedStreams(files).writeStream(path, content, options),
    async makeDirectory(path, mode): Promise<void> {
      if (await files.stat(path)) return;
      if (posix.dirname(path) !== path) await files.makeDirectory(posix.dirname(path), 0o755);
      written.set(key(path), { type: 'directory', mode });
    },
    async remove(path): Promise<void> {
      for (const other of written.keys()) if (within(other, key(path))) written.delete(other);
      removed.add(key(path));
    },
    async rename(from, to): Promise<void> {
      const stat = await files.stat(from);
      if (stat?.type === 'directory') await files.makeDirectory(to, stat.mode);
      else if (stat) written.set(key(to), written.get(key(from)) ?? { type: 'moved', stat, origin: from });
      for (const name of (stat?.type === 'directory' && (await files.list(from))) || []) {
        await files.rename(posix.join(from, name), posix.join(to, name));
      }
      await files.remove(from);
    },
  };
  return files;
}

const rehearsed = new WeakSet<object>();

/** The host for several dry runs in a row, each of which sees the files that the earlier ones would have written. */
export function forRehearsals<Machine extends FileOperations>(host: Machine): Machine {
  const layered = { ...host, ...overlayFiles(host) };
  rehearsed.add(layered);
  return layered;
}

export function isRehearsed(files: FileOperations): boolean {
  return rehearsed.has(files);
}

function key(path: string): string {
  return posix.normalize(path).replace(/(.)\/$/, '$1');
}
