import type { SessionOptions } from '../../lib/index.js';
import type { Terminal } from '../terminal/terminal.js';
import type { Flags, FlagValues } from './flags.js';

/** All that a command is given. */
export interface Invocation<F extends Flags = Flags> {
  /** A flag that was not given is absent: defaults belong to the library. */
  readonly flags: FlagValues<F>;
  readonly args: readonly string[];
  readonly terminal: Terminal;
  /** Spread this into a library call. It carries `--rootfs`, `--dry-run`, Ctrl-C and the display of events. */
  readonly session: SessionOptions;
}

/** The words that a command takes besides its flags. */
export interface Arguments {
  /** As help shows them: `[token]`. */
  readonly usage: string;
  readonly min?: number;
  readonly max: number;
  /** The words to offer in completion. */
  readonly choices?: readonly string[];
}

/** What a command takes and does. Without `run` it only groups its children. */
export interface CommandBody<F extends Flags = Flags> {
  /** More for `--help`, below the summary. */
  readonly description?: string;
  readonly args?: Arguments;
  readonly flags?: F;
  readonly children?: readonly Command[];
  /** Its stdout is for people, so progress goes there. Otherwise stdout holds only what the command prints. */
  readonly showsProgress?: boolean;
  run?(invocation: Invocation<F>): Promise<void> | void;
}

/** A node of the command tree, from which parsing, help and completion are all made. */
export interface Command<F extends Flags = Flags> extends CommandBody<F> {
  readonly name: string;
  readonly summary: string;
  readonly aliases?: readonly string[];
  /** Left out of help and completion. */
  readonly hidden?: boolean;
  /** Brings the body when the command is named, so that no command pays for another's imports. */
  load?(): Promise<{ readonly command: CommandBody }>;
}

/** Gives `run` the types of the flags. */
export function defineCommand<F extends Flags>(command: Command<F>): Command;
/** The same for a top-level command, whose name and summary are in the list of commands. */
export function defineCommand<F extends Flags>(command: CommandBody<F>): CommandBody;
export function defineCommand(command: CommandBody): CommandBody {
  return command;
}

export async function loaded(command: Command): Promise<Command> {
  return command.load ? { ...command, ...(await command.load()).command, load: undefined } : command;
}

export function childNamed(command: Command, word: string): Command | undefined {
  return command.children?.find(({ name, aliases }) => name === word || aliases?.includes(word));
}
