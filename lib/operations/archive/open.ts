import { TkadmError } from '../../base/errors/error.js';
import type { Files } from '../../ports/host/files.js';
import { type ArchiveKey, decrypt, HEADER_LENGTH, isEncrypted, recoverKey } from './cipher.js';
import { invalidArchive } from './errors.js';
import type { Passphrase } from './passphrase.js';
import { type Chunks, prefixed, withHead } from './pieces.js';
import { type CheckedArchive, readArchive } from './read.js';

/** Which archive to read. */
export interface ArchiveSource {
  /** Its path on the host, which is not the caller's machine if `host` is another. */
  readonly file: string;
  /**
   * Text, or the bytes of a file whose first line it is. Either also demands that the archive be encrypted.
   * A function is called only if it is.
   */
  readonly passphrase?: string | Uint8Array | (() => Promise<string | undefined>);
}

/** An archive on a host that has been checked. */
export interface Archive extends CheckedArchive {
  readonly file: string;
  readonly isEncrypted: boolean;
  /** Reads the file once more. It fails at the end unless that is still the same archive. */
  snapshot(host: Files): Chunks;
}

const GZIP_MAGIC = Buffer.of(0x1f, 0x8b);

/** Reads and checks a whole archive, and keeps all of it but the snapshot. */
export async function openArchive(host: Files, source: ArchiveSource): Promise<Archive> {
  const { file } = source;
  const type = (await host.stat(file))?.type;
  if (type !== 'file') {
    const message = type ? `${file} is not a plain file` : `There is no file ${file} on this host`;
    const hint = 'Give the path of an archive from `tkadm backup`. It is read twice, so it cannot be a pipe.';
    throw new TkadmError({ code: 'unreadable-file', message, hint });
  }
  let key: ArchiveKey | undefined;
  async function* unsealed(head: Buffer, rest: Chunks): AsyncGenerator<Uint8Array> {
    if (isEncrypted(head)) key ??= await recoverKey(file, head, () => passphraseOf(source));
    else if (!head.subarray(0, 2).equals(GZIP_MAGIC))
      throw invalidArchive(file, head.length === 0 ? 'is empty' : 'is not an archive from `tkadm backup`');
    else if (source.passphrase !== undefined && typeof source.passphrase !== 'function') throw notEncrypted(file);
    yield* key ? decrypt(file, rest, key) : prefixed(head, rest);
  }
  const read = (from: Files): ReturnType<typeof readArchive> =>
    readArchive(file, withHead(from.readStream(file), HEADER_LENGTH, unsealed));

  const checked = await outcomeOf(read(host));
  return {
    ...checked,
    file,
    isEncrypted: key !== undefined,
    async *snapshot(from): AsyncGenerator<Uint8Array> {
      if ((yield* read(from)).digest !== checked.digest)
        throw invalidArchive(file, 'was replaced after it was checked');
    },
  };
}

async function outcomeOf<Outcome>(steps: AsyncIterator<unknown, Outcome>): Promise<Outcome> {
  for (;;) {
    const step = await steps.next();
    if (step.done) return step.value;
  }
}

async function passphraseOf({ file, passphrase }: ArchiveSource): Promise<Passphrase> {
  const given = typeof passphrase === 'function' ? await passphrase() : passphrase;
  if (given !== undefined) return given;
  throw new TkadmError({
    code: 'passphrase-needed',
    message: `${file} is encrypted, and no passphrase was given`,
    hint: 'Give it with the option `passphrase`. The tkadm command also reads TKADM_BACKUP_PASSPHRASE, or asks on a terminal.',
  });
}

/** Only encryption shows who wrote an archive, so a plain one must not pass for an encrypted one. */
function notEncrypted(file: string): TkadmError {
  return new TkadmError({
    code: 'not-encrypted',
    message: `A passphrase was given, but ${file} is not encrypted`,
    hint: 'If it is the right file, leave out the option `passphrase`. For the tkadm command, also unset TKADM_BACKUP_PASSPHRASE.',
  });
}
