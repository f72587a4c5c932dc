import { nearest } from '../../lib/base/errors/nearest.js';
import type { Flags } from './flags.js';
import { flagSpelt } from './locate.js';
import { quoted, usageError } from './usage.js';

/**
 * Rewrites flags as Go's pflag reads them (`-v5`, `--v=5`, a toggle that leaves the next word alone) into
 * `--name value`, the one form that yargs takes to the letter. yargs has no setting for these rules.
 */
export function respell(flags: Flags, words: readonly string[]): string[] {
  const spelt: string[] = [];
  const rest = [...words];
  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    if (word === '--') return [...spelt, word, ...rest];
    spelt.push(...(/^-./s.test(word) ? takeFlag(flags, word, rest) : [word]));
  }
  return spelt;
}

function takeFlag(flags: Flags, word: string, rest: string[]): [string, string] {
  const [, spelling = word, tail = ''] = /^(--[^=]*|-.)(.*)$/s.exec(word) ?? [];
  const [name, flag] = flagSpelt(flags, spelling) ?? refuseFlag(flags, word);
  if (tail.startsWith('=')) return [`--${name}`, tail.slice(1)];
  if (flag.type === 'boolean') {
    // Letters may share a dash, as in -fv5.
    if (tail) rest.unshift(`-${tail}`);
    return [`--${name}`, 'true'];
  }
  const value = tail || rest.shift();
  if (value === undefined) throw usageError(`--${name} needs a value`);
  return [`--${name}`, value];
}

function refuseFlag(flags: Flags, word: string): never {
  const [typed = word] = word.split(/[=\s]/);
  const names = Object.keys(flags);
  const bare = typed.replace(/^-+/, '');
  const begun = bare.length > 2 ? names.find((name) => name.startsWith(bare)) : undefined;
  const guess = begun ?? (bare.length > 1 ? nearest(bare, names) : undefined);
  throw usageError(`Unknown flag ${quoted(typed)}`, guess && `Did you mean --${guess}?`);
}
