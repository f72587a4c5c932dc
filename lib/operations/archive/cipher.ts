// A header, and then the content in pieces that are each sealed with AES-256-GCM. A piece's nonce holds its number and
// whether it is the last, so none can be moved, repeated or cut off unnoticed. docs/backup.md gives the layout.

import { createCipheriv, createDecipheriv, randomBytes, scrypt, timingSafeEqual } from 'node:crypto';
import { TkadmError } from '../../base/errors/error.js';
import { invalidArchive, newerArchive } from './errors.js';
import { type Passphrase, passphrasesToTry } from './passphrase.js';
import { type Chunks, inPieces } from './pieces.js';

const MAGIC = Buffer.from('tkadm-encrypted\n');
const VERSION = 1;
const SALT_LENGTH = 32;
const KEY_LENGTH = 32;
const CHECK_LENGTH = 16;
const PIECE_LENGTH = 65_536;
const TAG_LENGTH = 16;
/** 32 MiB, four times over. The version fixes the cost, so that no file can ask for more. */
const COST = { N: 2 ** 15, r: 8, p: 4, maxmem: 2 ** 26 };

export const HEADER_LENGTH: number = MAGIC.length + 1 + SALT_LENGTH + CHECK_LENGTH;

/** What opens one archive. */
export interface ArchiveKey {
  readonly header: Buffer;
  readonly secret: Buffer;
}

export function isEncrypted(head: Buffer): boolean {
  return head.subarray(0, MAGIC.length).equals(MAGIC);
}

/** A new key, which must seal only one archive. */
export function createKey(passphrase: string): Promise<ArchiveKey> {
  return deriveKey(passphrase, randomBytes(SALT_LENGTH));
}

/** The key of the archive with this header. The passphrase is asked for only if the header can be read. */
export async function recoverKey(
  file: string,
  header: Buffer,
  passphrase: () => Promise<Passphrase>,
): Promise<ArchiveKey> {
  if (header.length < HEADER_LENGTH) throw invalidArchive(file, 'is cut short');
  const version = header.readUInt8(MAGIC.length);
  if (version > VERSION) throw newerArchive(file, version, VERSION);
  for (const text of passphrasesToTry(await passphrase())) {
    const key = await deriveKey(text, header.subarray(MAGIC.length + 1, -CHECK_LENGTH));
    if (timingSafeEqual(key.header, header)) return key;
  }
  throw new TkadmError({
    code: 'wrong-passphrase',
    message: `The passphrase does not open ${file}`,
    hint: "Check it for typing mistakes and stray spaces. If it is right, the file's first bytes are damaged.",
  });
}

async function deriveKey(passphrase: string, salt: Buffer): Promise<ArchiveKey> {
  const derived = await new Promise<Buffer>((resolve, reject) =>
    // Keyboards differ in how they spell an accented letter.
    scrypt(passphrase.normalize('NFC'), salt, KEY_LENGTH + CHECK_LENGTH, COST, (error, bytes) =>
      error ? reject(error) : resolve(bytes),
    ),
  );
  const header = Buffer.concat([MAGIC, Buffer.of(VERSION), salt, derived.subarray(KEY_LENGTH)]);
  return { header, secret: derived.subarray(0, KEY_LENGTH) };
}

/** The header, and the sealed content. */
export async function* encrypt(content: Chunks, { header, secret }: ArchiveKey): AsyncGenerator<Buffer> {
  yield header;
  let index = 0;
  for await (const piece of inPieces(content, PIECE_LENGTH)) {
    const cipher = createCipheriv('aes-256-gcm', secret, nonceOf(index++, piece.length < PIECE_LENGTH));
    yield cipher.update(piece);
    yield Buffer.concat([cipher.final(), cipher.getAuthTag()]);
  }
}

/** Opens what follows the header. No byte comes out before its piece has proved genuine. */
export async function* decrypt(file: string, sealed: Chunks, { secret }: ArchiveKey): AsyncGenerator<Buffer> {
  let index = 0;
  for await (const piece of inPieces(sealed, PIECE_LENGTH + TAG_LENGTH)) {
    const isLast = piece.length < PIECE_LENGTH + TAG_LENGTH;
    let content: Buffer;
    try {
      const nonce = nonceOf(index++, isLast);
      const decipher = createDecipheriv('aes-256-gcm', secret, nonce, { authTagLength: TAG_LENGTH });
      content = decipher.setAuthTag(piece.subarray(-TAG_LENGTH)).update(piece.subarray(0, -TAG_LENGTH));
      decipher.final();
    } catch (cause) {
      throw invalidArchive(file, isLast ? 'is cut short, or altered near its end' : 'has been altered', cause);
    }
    yield content;
  }
}

function nonceOf(index: number, isLast: boolean): Buffer {
  const nonce = Buffer.alloc(12);
  nonce.writeUIntBE(index, 5, 6);
  nonce.writeUInt8(Number(isLast), 11);
  return nonce;
}
