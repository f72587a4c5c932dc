// Reads a systemd service from its files. `systemctl show` has what was loaded, which a removed package or an added
// drop-in leaves out of date until the next reload or boot.

import { posix } from 'node:path';
import type { FileReader } from './files.js';

/** How systemd will start a service the next time that it reads the files. */
export interface ServiceCommand {
  /** The value of `ExecStart`, as it is written. */
  readonly line: string;
  /** The program and its arguments, with variables filled in. */
  readonly words: readonly string[];
  /** The name of the drop-in that sets it, unless the unit itself does. */
  readonly dropIn: string | undefined;
}

/** Of two files with one name, the one in the earlier folder counts. */
const UNIT_FOLDERS = [
  '/etc/systemd/system',
  '/run/systemd/system',
  '/run/systemd/generator',
  '/usr/local/lib/systemd/system',
  '/usr/lib/systemd/system',
  '/lib/systemd/system',
];

/**
 * The command of a service. Nothing if it has no unit, or is masked.
 * @param isIgnored picks drop-ins, by name, to read the service without
 */
export async function readServiceCommand(
  files: FileReader,
  service: string,
  isIgnored: (dropIn: string) => boolean = () => false,
): Promise<ServiceCommand | undefined> {
  const units = await Promise.all(UNIT_FOLDERS.map((folder) => files.readText(`${folder}/${service}.service`)));
  const unit = units.find((text) => text !== undefined);
  if (!unit) return undefined;
  const sources: { dropIn?: string; text: string }[] = [{ text: unit }];
  for (const path of await dropInPaths(files, service)) {
    const dropIn = posix.basename(path);
    if (!isIgnored(dropIn)) sources.push({ dropIn, text: (await files.readText(path)) ?? '' });
  }
  const settings = sources.flatMap(({ dropIn, text }) => assignments(text).map((pair) => ({ ...pair, dropIn })));
  // An empty value clears those before it.
  const listOf = (key: string): typeof settings => {
    const all = settings.filter((setting) => setting.key === key);
    return all.slice(all.findLastIndex(({ value }) => value === '') + 1);
  };
  const [start] = listOf('ExecStart');
  if (!start) return undefined;

  const variables = listOf('Environment').flatMap(({ value }) => splitWords(value).flatMap(assignments));
  for (const { value: path } of listOf('EnvironmentFile')) {
    const text = (await files.readText(path.replace(/^-/, ''))) ?? '';
    variables.push(
      ...assignments(text).map(({ key, value }) => ({ key, value: value.replace(/^(["'])(.*)\1$/, '$2') })),
    );
  }
  const variable = (name: string): string => variables.findLast(({ key }) => key === name)?.value ?? '';
  const words = splitWords(start.value.replace(/^[-@:+!]+/, '')).flatMap((word) =>
    /^\$\w+$/.test(word)
      ? splitWords(variable(word.slice(1)))
      : word.replace(/\$\{(\w+)\}/g, (_, name) => variable(name)),
  );
  return { line: start.value, words, dropIn: start.dropIn };
}

/** In the order that systemd applies them, which is by name, whatever the folder. */
async function dropInPaths(files: FileReader, service: string): Promise<string[]> {
  const paths = new Map<string, string>();
  for (const folder of UNIT_FOLDERS.map((parent) => `${parent}/${service}.service.d`)) {
    for (const name of (await files.list(folder)) ?? [])
      if (/^[^.].*\.conf$/.test(name) && !paths.has(name)) paths.set(name, `${folder}/${name}`);
  }
  return [...paths].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, path]) => path);
}

function assignments(text: string): { key: string; value: string }[] {
  const joined = text.replace(/^[ \t]*[#;].*\n?/gm, '').replace(/\\\r?\n/g, ' ');
  return [...joined.matchAll(/^\s*(\w+)[ \t]*=(.*)$/gm)].map(([, key = '', value = '']) => ({
    key,
    value: value.trim(),
  }));
}

/** Splits at spaces that are not quoted or escaped, as systemd does. */
export function splitWords(line: string): string[] {
  return (line.match(/(?:\\.|"[^"]*"|'[^']*'|[^\s\\])+/gs) ?? []).map((word) =>
    word.replace(/\\(.)|"([^"]*)"|'([^']*)'/gs, '$1$2$3'),
  );
}
