import { posix } from 'node:path';
import { bufferedStreams } from './buffered.js';
import type { FileStat } from './host.js';
import type { FileOperations } from './local-files.js';
import { overlayFiles } from './overlay.js';
import { systemError } from './system-error.js';

/** Files in memory that refuse what a disk refuses, so that a phase which passes its tests on them works on a machine. */
export function memoryFiles(): FileOperations {
  const nothing = async (): Promise<undefined> => undefined;
  const stored = overlayFiles({ readFile: nothing, stat: nothing, list: nothing, realPath: nothing });
  const typeOf = async (path: string): Promise<FileStat['type'] | undefined> => (await stored.stat(path))?.type;

  /** The path itself if it is there, or else the nearest folder or file above it. */
  async function nearest(path: string): Promise<string> {
    return posix.dirname(path) === path || (await typeOf(path)) ? path : nearest(posix.dirname(path));
  }

  async function requireFolderOf(path: string): Promise<void> {
    const found = await nearest(posix.dirname(path));
    if ((await typeOf(found)) === 'file') throw systemError('ENOTDIR');
    if (found !== posix.dirname(path)) throw systemError('ENOENT');
  }

  const whole: Omit<FileOperations, 'readStream' | 'writeStream'> = {
    ...stored,
    async readFile(path): Promise<Uint8Array | undefined> {
      if ((await typeOf(path)) === 'directory') throw systemError('EISDIR');
      const content = await stored.readFile(path);
      return content && Buffer.from(content);
    },
    list: async (path) => ((await typeOf(path)) === 'directory' ? stored.list(path) : undefined),
    async writeFile(path, content, mode): Promise<void> {
      await requireFolderOf(path);
      if ((await typeOf(path)) === 'directory') throw systemError('EISDIR');
      await stored.writeFile(path, Buffer.from(content), mode);
    },
    async makeDirectory(path, mode): Promise<void> {
      if ((await typeOf(await nearest(path))) === 'file') throw systemError('EEXIST');
      await stored.makeDirectory(path, mode);
    },
    async rename(from, to): Promise<void> {
      const [moved, replaced] = [await typeOf(from), await typeOf(to)];
      if (!moved) throw systemError('ENOENT');
      await requireFolderOf(to);
      const way = posix.relative(from, to);
      if (way === '') return;
      if (way.split('/')[0] !== '..') throw systemError('EINVAL');
      if (replaced && replaced !== moved) throw systemError(moved === 'file' ? 'EISDIR' : 'ENOTDIR');
      if ((await whole.list(to))?.length) throw systemError('ENOTEMPTY');
      await stored.rename(from, to);
    },
  };
  return { ...whole, ...bufferedStreams(whole) };
}
