import type { Host } from './host.js';
import { systemError } from './system-error.js';

/** Streams for files that can only be read and written whole. */
export function bufferedStreams(
  files: Pick<Host, 'readFile' | 'writeFile' | 'stat'>,
): Pick<Host, 'readStream' | 'writeStream'> {
  return {
    async *readStream(path): AsyncGenerator<Uint8Array> {
      const content = await files.readFile(path);
      if (!content) throw systemError('ENOENT');
      yield content;
    },
    async writeStream(path, content, { mode, exclusive }): Promise<void> {
      const copies: Buffer[] = [];
      // The source may fill the same memory again.
      for await (const chunk of content) copies.push(Buffer.from(chunk));
      if (exclusive && (await files.stat(path))) throw systemError('EEXIST');
      await files.writeFile(path, Buffer.concat(copies), mode);
    },
  };
}
