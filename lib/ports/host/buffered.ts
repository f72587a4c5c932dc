import { buffer } from 'node:stream/consumers';
import type { Host } from './host.js';

/** Streams for files that can only be read and written whole. */
export function bufferedStreams(
  files: Pick<Host, 'readFile' | 'writeFile' | 'stat'>,
): Pick<Host, 'readStream' | 'writeStream'> {
  return {
    async *readStream(path): AsyncGenerator<Uint8Array> {
      yield (await files.readFile(path)) ?? fail('ENOENT', 'no such file or directory');
    },
    async writeStream(path, content, { mode, exclusive }): Promise<void> {
      const whole = await buffer(content);
      if (exclusive && (await files.stat(path))) fail('EEXIST', 'file already exists');
      await files.writeFile(path, whole, mode);
    },
  };
}

function fail(code: string, reason: string): never {
  throw Object.assign(new Error(`${code}: ${reason}`), { code });
}
