import { pipeline, Readable } from 'node:stream';
import { constants, createGunzip, createGzip } from 'node:zlib';
import type { Chunks } from './pieces.js';

/** A file to put in a tar. */
export interface TarFile {
  readonly name: string;
  readonly content: Uint8Array;
}

/** Anything that a tar may hold. Its content must be read before the next entry is asked for. */
export interface TarEntry {
  readonly name: string;
  readonly type: string;
  readonly size: number;
  readonly content: Chunks;
}

const ZLIB_CHUNK = 65_536;

/** A gzipped tar of these files. It asks for each only once it is done with the bytes of the one before. */
export async function* packFiles(files: AsyncIterable<TarFile>, mtime: Date): AsyncGenerator<Uint8Array> {
  const { default: tar } = await import('tar-stream');
  const archive = tar.pack();
  const gzip = createGzip({ level: constants.Z_BEST_SPEED, chunkSize: ZLIB_CHUNK });
  async function feed(): Promise<void> {
    for await (const { name, content } of files) {
      await new Promise<void>((resolve, reject) => {
        archive.entry({ name, mtime, mode: 0o600 }, Buffer.from(content), (error) =>
          error ? reject(error) : resolve(),
        );
      });
    }
    archive.finalize();
  }
  feed().catch((error: Error) => gzip.destroy(error));
  // A failure anywhere in a pipeline comes out of its last stream.
  yield* pipeline(archive as unknown as Readable, gzip, () => {});
}

/** The entries of a gzipped tar. It ends only when the input has, so gzip's own checksum is checked too. */
export async function* unpackEntries(chunks: Chunks): AsyncGenerator<TarEntry> {
  const { default: tar } = await import('tar-stream');
  const archive = tar.extract();
  const source = Readable.from(chunks, { objectMode: false });
  pipeline(source, createGunzip({ chunkSize: ZLIB_CHUNK }), archive as unknown as NodeJS.WritableStream, () => {});
  for await (const entry of archive) {
    const { name, type, size } = entry.header;
    yield { name, type, size, content: entry as AsyncIterable<Uint8Array> };
  }
}
