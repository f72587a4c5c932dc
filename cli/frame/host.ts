import { messageOf } from '../../lib/base/errors/error.js';
import { createHost, type Host, type SessionOptions, TkadmError } from '../../lib/index.js';

/** The system that the paths in flags belong to: the one under `--rootfs`, or else this one. */
export function hostOf({ host }: SessionOptions): Host {
  return host ?? createHost();
}

/** The file that a flag names, or nothing if there is none. */
export async function readNamedFile(path: string, session: SessionOptions): Promise<Buffer | undefined> {
  try {
    const bytes = await hostOf(session).readFile(path);
    return bytes && Buffer.from(bytes);
  } catch (cause) {
    const hint = 'Give the path of a file that this user may read.';
    throw new TkadmError({ code: 'unreadable-file', message: `Cannot read ${path}: ${messageOf(cause)}`, hint, cause });
  }
}
