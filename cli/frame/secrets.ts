// Which words of a command line no error or warning may repeat.

import type { Parsed } from './parse.js';
import { mayBeSecret } from './usage.js';

/** A URL's query and a component's flags may hold secrets too. */
const MAY_TAKE_SECRET = /(?:token|key|extra-args|discovery-file)$/;
const TOKEN_OR_KEY = /^(?:[a-z0-9]{6}\.[a-z0-9]{16}|[a-f0-9]{64})$/i;

/** All that resembles a token or a key, for as long as it is not known what each word is for. A CA pin or a path does not. */
export function secretsIn(words: readonly string[]): string[] {
  return piecesOf(words).filter((word) => /^\w+\.?\w+$/.test(word) && mayBeSecret(word) && /\d/.test(word));
}

/** A name may resemble a secret, so in a flag that takes none only the exact shape of one counts. */
export function secretsOnceParsed(argv: readonly string[], { flags, args }: Parsed): string[] {
  const guarded = Object.entries(flags).flatMap(([name, value]) => (MAY_TAKE_SECRET.test(name) ? textsIn(value) : []));
  return [...piecesOf(argv).filter((word) => TOKEN_OR_KEY.test(word)), ...secretsIn([...args, ...guarded])];
}

function piecesOf(words: readonly string[]): string[] {
  return words.flatMap((word) => word.split(/[=,]/));
}

function textsIn(value: unknown): string[] {
  return value instanceof Object ? Object.values(value).flatMap(textsIn) : [String(value)];
}
