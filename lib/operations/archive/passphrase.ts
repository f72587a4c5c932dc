// From what a user gives to the text that a key is made of.

import { TkadmError } from '../../base/errors/error.js';
import { decodeText } from '../../base/yaml/text.js';

/** Text, or the bytes of a text file whose first line is the passphrase. */
export type Passphrase = string | Uint8Array;

/** Decoding turns every invalid byte into U+FFFD, and encoding does so with half a surrogate pair. No text has a NUL. */
const NOT_TEXT = /[\0\uFFFD\p{Surrogate}]/u;

/** The text to encrypt with. It refuses anything that other bytes would decode to as well. */
export function passphraseToSeal(given: Passphrase): string {
  if (NOT_TEXT.test(typeof given === 'string' ? given : decodeText(given))) {
    throw new TkadmError({
      code: 'invalid-passphrase',
      message: 'The passphrase is not valid text in UTF-8 or UTF-16',
      hint: 'Save it as UTF-8. For a random one, use what `head -c 32 /dev/urandom | base64` prints.',
    });
  }
  const text = textOf(given);
  if (text !== '') return text;
  throw new TkadmError({
    code: 'passphrase-needed',
    message: typeof given === 'string' ? 'The passphrase is empty' : "The passphrase file's first line is empty",
    hint: 'Give one, or give none at all for an archive that is not encrypted.',
  });
}

/** The texts to try on an archive. tkadm 0.1.0 read every file as UTF-8, and kept its byte order mark. */
export function passphrasesToTry(given: Passphrase): string[] {
  const undecoded =
    typeof given === 'string'
      ? given
      : Buffer.from(given)
          .toString()
          .replace(/\r?\n.*/s, '');
  return [...new Set([textOf(given), undecoded])];
}

/** A variable that was set with `$(cat FILE)` has the file's byte order mark and carriage return. */
function textOf(given: Passphrase): string {
  return typeof given === 'string' ? given.replace(/^\uFEFF|\r$/g, '') : decodeText(given).replace(/[\r\n].*/s, '');
}
