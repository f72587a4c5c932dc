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
export async function locate(root: Command, argv: readonly string[]): Promise<Located> {
  let command = root;
  const path = [root.name];
  const words: string[] = [];
  const rest = [...argv];
  for (let word = rest[0]; word !== undefined && word !== '--'; word = rest[0]) {
    if (/^-./.test(word)) {
      words.push(...rest.splice(0, (await takesNextWord(command, word, rest[1])) ? 2 : 1));
      continue;
    }
    const child = childNamed(command, word);
    if (!child) break;
    command = await loaded(child);
    path.push(child.name);
    rest.shift();
  }
  return { command, path, words: [...words, ...rest] };
}

async function takesNextWord(command: Command, word: string, next = ''): Promise<boolean> {
  if (!/^(--[^=]+|-[^-])$/.test(word)) return false;
  const known = flagSpelt(flagsOf(command), word);
  if (known) return known[1].type !== 'boolean';
  // The flag belongs to a command that is still to come, so that is where to learn its type.
  const child = childNamed(command, next);
  if (child) return !isToggleBelow(await loaded(child), word);
  return !next.startsWith('-');
}

function isToggleBelow(command: Command, word: string): boolean {
  if (flagSpelt(command.flags ?? {}, word)?.[1].type === 'boolean') return true;
  return command.children?.some((child) => isToggleBelow(child, word)) ?? false;
}
