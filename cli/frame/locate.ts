import { Parser } from 'yargs/helpers';
import { type Command, childNamed, loaded } from './command.js';
import { type Flag, type Flags, globalFlags } from './flags.js';

/** A command that was named, and the rest of the command line. */
export interface Located {
  readonly command: Command;
  /** Its names from the top, `tkadm` first. */
  readonly path: readonly string[];
  readonly words: readonly string[];
}

export function flagsOf(command: Command): Flags {
  return { ...command.flags, ...globalFlags };
}

/** The flag that `--name` or `-n` stands for. */
export function flagSpelt(flags: Flags, spelling: string): [name: string, flag: Flag] | undefined {
  return Object.entries(flags).find(
    ([name, { short }]) => spelling === `--${name}` || (short && spelling === `-${short}`),
  );
}

/** Finds the command among the words. Flags may stand before, between and after its names. */
export async function locate(command: Command, argv: readonly string[]): Promise<Located> {
  const at = argv[0]?.startsWith('-') ? await endOfFlags(command, argv) : 0;
  const child = argv[at - 1] === '--' ? undefined : childNamed(command, argv[at] ?? '');
  if (!child) return { command, path: [command.name], words: argv };
  const below = await locate(await loaded(child), argv.slice(at + 1));
  return { ...below, path: [command.name, ...below.path], words: [...argv.slice(0, at), ...below.words] };
}

/** The index of the first word that is neither a flag nor a flag's value. */
async function endOfFlags(command: Command, argv: readonly string[]): Promise<number> {
  // A flag may belong to a command that is still to come.
  const named = await Promise.all(argv.flatMap((word) => childNamed(command, word) ?? []).map(loaded));
  const boolean = Object.entries({ ...flagsWithin(named), ...flagsOf(command) })
    .filter(([, { type }]) => type === 'boolean')
    .flatMap(([name, { short = name }]) => [name, short]);
  // In Go, -ojson holds its own value, where yargs would see five flags and give the last the next word.
  const words = argv.map((word) => word.replace(/^-(\w)(?=[^=])/, '-$1='));
  const configuration = { 'halt-at-non-option': true, 'boolean-negation': false, 'dot-notation': false };
  return argv.length - Parser(words, { boolean, configuration })._.length;
}

function flagsWithin(commands: readonly Command[]): Flags {
  return Object.assign({}, ...commands.flatMap(({ flags, children = [] }) => [flagsWithin(children), flags]));
}
