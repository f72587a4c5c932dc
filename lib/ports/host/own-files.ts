import { messageOf, TkadmError } from '../../base/errors/error.js';
import { createFileReader, type FileReader, type Files } from './files.js';
import { localFiles } from './local-files.js';

/** Files to copy from. */
export type SourceFiles = FileReader & Pick<Files, 'readStream'>;

/** The files of the machine that runs this program, whichever host it works on. They are only ever read. */
export const ownFiles: SourceFiles = {
  ...createFileReader(localFiles),
  async *readStream(path): AsyncGenerator<Uint8Array> {
    try {
      yield* localFiles.readStream(path);
    } catch (cause) {
      const message = `Cannot read ${path} on the machine that runs tkadm: ${messageOf(cause)}`;
      throw new TkadmError({ code: 'unreadable-file', message, hint: 'Run as a user who may read it.', cause });
    }
  },
};
