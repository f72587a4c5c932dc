import { durationHint, tryParseDuration } from '../../lib/base/time/duration.js';
import { quoted, usageError } from './usage.js';

/** What any flag may have besides its help. */
export interface FlagDetails {
  /** One letter. */
  readonly short?: string;
  /** For help only. The library applies it, so that a config file's value is not overridden by a default. */
  readonly default?: string;
  readonly hidden?: boolean;
  /** What to use instead. Using the flag gives a warning. */
  readonly deprecated?: string;
  /** In a workflow, only these phases and their children take it. */
  readonly phases?: readonly string[];
}

/** A flag, which reads its values as Go's pflag does. */
export interface Flag<Value = unknown> extends FlagDetails {
  readonly type: 'boolean' | 'string' | 'list' | 'number' | 'duration';
  readonly help: string;
  readonly choices?: readonly string[];
  /** Makes one value of each time that the flag was given. */
  read(given: readonly string[], name: string): Value | undefined;
}

/** By name, without the dashes. */
export type Flags = Readonly<Record<string, Flag>>;

export type FlagValues<F extends Flags> = { readonly [Name in keyof F]?: ReturnType<F[Name]['read']> };

function refuse(name: string, expected: string, value: string, hint?: string): never {
  throw usageError(`--${name} takes ${expected}, and was given ${quoted(value)}`, hint);
}

/** Every value is checked, and the last one wins. */
function lastOf<Value>(read: (value: string, name: string) => Value | undefined): Flag<Value>['read'] {
  return (given, name) => given.map((value) => read(value, name)).at(-1);
}

function readBoolean(value: string, name: string): boolean {
  if (/^(1|t|T|true|True|TRUE)$/.test(value)) return true;
  if (/^(0|f|F|false|False|FALSE)$/.test(value)) return false;
  return refuse(name, 'true or false', value);
}

function readInteger(value: string, name: string): number {
  return /^[+-]?\d{1,9}$/.test(value) ? Number(value) : refuse(name, 'a whole number', value);
}

function readDuration(value: string, name: string): string {
  if (tryParseDuration(value) !== undefined) return value;
  return refuse(name, 'a duration', value, durationHint(value));
}

/** One line of CSV, in which quotes protect a comma. */
function readList(value: string, name: string): string[] {
  const fields = [...`${value},`.matchAll(/"((?:[^"]|"")*)",|([^",]*),/gy)];
  if (fields.map(([whole]) => whole).join('') !== `${value},`) refuse(name, 'a list with commas between', value);
  return fields.map(([, inQuotes, bare = '']) => inQuotes?.replaceAll('""', '"') ?? bare).filter(Boolean);
}

function readPairs(value: string, name: string): [string, string][] {
  const pairs = value.split(',').filter((pair) => pair.trim() !== '');
  return pairs.map((pair) => {
    const at = pair.indexOf('=');
    if (at < 1) refuse(name, 'name=value pairs with commas between', pair);
    return [pair.slice(0, at).trim(), pair.slice(at + 1).trim()];
  });
}

/** On by itself, or set with `=true` or `=false`. */
export function toggle(help: string, details?: FlagDetails): Flag<boolean> {
  return { ...details, type: 'boolean', help, read: lastOf(readBoolean) };
}

/** An empty value counts as not given, since scripts pass variables that may be empty. */
export function text(help: string, details?: FlagDetails): Flag<string> {
  return { ...details, type: 'string', help, read: lastOf((value) => value || undefined) };
}

export function integer(help: string, details?: FlagDetails): Flag<number> {
  return { ...details, type: 'number', help, read: lastOf(readInteger) };
}

/** A Go duration, checked and kept as text. */
export function duration(help: string, details?: FlagDetails): Flag<string> {
  return { ...details, type: 'duration', help, read: lastOf(readDuration) };
}

export function choice<const Choice extends string>(
  help: string,
  choices: readonly Choice[],
  details?: FlagDetails,
): Flag<Choice> {
  const read = (value: string, name: string): Choice | undefined =>
    value === '' ? undefined : (choices.find((known) => known === value) ?? refuse(name, choices.join(' or '), value));
  return { ...details, type: 'string', help, choices, read: lastOf(read) };
}

/** Commas and repeats both add to it. `--flag=` gives an empty list. */
export function list(help: string, details?: FlagDetails): Flag<string[]> {
  return { ...details, type: 'list', help, read: (given, name) => given.flatMap((value) => readList(value, name)) };
}

/** `name=value` pairs, in their order. Commas and repeats both add to them. */
export function pairs(help: string, details?: FlagDetails): Flag<{ name: string; value: string }[]> {
  const read = (given: readonly string[], flag: string): { name: string; value: string }[] =>
    given.flatMap((each) => readPairs(each, flag)).map(([name, value]) => ({ name, value }));
  return { ...details, type: 'list', help, read };
}

/** `Name=true,Other=false`. */
export function switches(help: string, details?: FlagDetails): Flag<Record<string, boolean>> {
  const read = (value: string, name: string): Record<string, boolean> =>
    Object.fromEntries(readPairs(value, name).map(([key, state]) => [key, readBoolean(state, name)]));
  return { ...details, type: 'string', help, read: lastOf(read) };
}

/** The flags that every command takes. */
export const globalFlags = {
  help: toggle('Show help for the command', { short: 'h' }),
  rootfs: text(
    "Act on the system under this folder, as after a chroot into it; paths in other flags are that system's",
  ),
  v: integer('Log to stderr: 1 adds retries and other detail, 5 adds each request', { short: 'v' }),
  vmodule: pairs('pattern=N pairs: log the parts of tkadm that match, such as http=1'),
};
