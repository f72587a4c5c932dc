import { Parser } from 'yargs/helpers';
import { nearest } from '../../lib/base/errors/nearest.js';
import type { Command } from './command.js';
import type { Flags, FlagValues, globalFlags } from './flags.js';
import { flagsOf, type Located } from './locate.js';
import { respell } from './spelling.js';
import { quoted, usageError } from './usage.js';

export interface Parsed {
  readonly flags: FlagValues<Flags> & FlagValues<typeof globalFlags>;
  readonly args: readonly string[];
}

/** Values stay text until their flag reads them, so that `1.30` is not 1.3. */
const TO_THE_LETTER = {
  'boolean-negation': false,
  'camel-case-expansion': false,
  'dot-notation': false,
  'nargs-eats-options': true,
  'parse-numbers': false,
  'parse-positional-numbers': false,
};

export function parse({ command, words }: Located): Parsed {
  // A misspelt command would otherwise be reported as the first of its flags.
  if (!command.run && words[0]?.startsWith('-') === false) refuseCommand(command, words[0]);
  const flags = flagsOf(command);
  const string = Object.keys(flags);
  const narg = Object.fromEntries(string.map((name) => [name, 1]));
  const given = Parser(respell(flags, words), { string, narg, configuration: TO_THE_LETTER });
  const values = Object.entries(flags)
    .filter(([name]) => given[name] !== undefined)
    .map(([name, flag]) => [name, flag.read(textsOf(given[name]), name)]);
  return { flags: Object.fromEntries(values), args: textsOf(given._) };
}

function textsOf(value: unknown): string[] {
  return [value ?? []].flat().map(String);
}

export function checkArguments({ command, path }: Located, args: readonly string[]): void {
  const { usage, min = 0, max = 0 } = command.args ?? {};
  const extra = args[max];
  if (args.length < min) throw usageError(`${path.join(' ')} needs ${usage}`);
  if (extra === undefined) return;
  if (command.children && max === 0) refuseCommand(command, extra);
  const hint = /^(true|false)$/.test(extra) ? `To set a flag to ${extra}, write --flag=${extra}.` : undefined;
  throw usageError(`Unexpected argument ${quoted(extra)}`, hint);
}

export function refuseCommand({ children = [] }: Command, word: string): never {
  const names = children.map(({ name }) => name);
  const guess = nearest(word, names);
  const hint = guess ? `Did you mean "${guess}"?` : undefined;
  throw usageError(`Unknown command ${quoted(word)}`, hint);
}
