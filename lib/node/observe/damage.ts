import { codeOf, messageOf, TkadmError } from '../../base/errors/error.js';
import type { HostPort } from '../../ports/host/port.js';
/** Reads a host's files so that one damaged file hides nothing else. */
export interface TolerantReader {
  /** Why each file could not be read, by its path. */
  readonly damage: ReadonlyMap<string, TkadmError>;
  /** Gives what is read from `path`, or else notes the damage and gives nothing. */
  read<T>(path: string, reading: Promise<T>): Promise<T | undefined>;
  exists(path: string): Promise<boolean>;
}

export function tolerantReader(host: HostPort): TolerantReader {
  const damage = new Map<string, TkadmError>();
  const read: TolerantReader['read'] = (path, reading) =>
    reading.catch((cause: unknown) => {
      if (codeOf(cause) === 'host-unreachable') throw cause;
      const message = `${path} cannot be read: ${messageOf(cause)}`;
      const error = cause instanceof TkadmError ? cause : new TkadmError({ code: 'unreadable-file', message, cause });
      damage.set(path, error);
      return undefined;
    });
  return { damage, read, exists: async (path) => (await read(path, host.stat(path))) !== undefined };
}
