import { isUtf8 } from 'node:buffer';
import { posix } from 'node:path';
import { messageOf, TkadmError } from '../../../base/errors/error.js';
import { valueAt } from '../../../base/yaml/value.js';
import type { FileReader } from '../../../ports/host/files.js';
import { globPattern } from '../system.js';
import { readToml } from '../toml.js';

/** One file of containerd's config. */
export interface ConfigFile {
  readonly path: string;
  readonly text: string;
}

/** The main file, which is empty if it is missing, and what it imports, in the order in which containerd reads them. */
export async function readConfigFiles(host: FileReader, main: string): Promise<ConfigFile[]> {
  const files: ConfigFile[] = [];
  const pending = new Set([main]);
  for (const path of pending) {
    const bytes = await host.readFile(path);
    if (!bytes && path !== main)
      throw invalidRuntimeConfig(path, 'it is imported, but missing', 'Create it, or take it out of `imports`.');
    if (bytes && !isUtf8(bytes)) throw invalidRuntimeConfig(path, 'it is not UTF-8 text', 'Save it as UTF-8.');
    const file = { path, text: bytes?.toString() ?? '' };
    files.push(file);
    for (const pattern of stringsAt(parsed(file), ['imports'])) {
      for (const match of await expand(host, posix.resolve(posix.dirname(path), pattern))) pending.add(match);
    }
  }
  return files;
}

export function parsed({ path, text }: ConfigFile): unknown {
  try {
    return readToml(text);
  } catch (error) {
    const line = valueAt({ ...(error as object) }, ['lineNumber']);
    throw invalidRuntimeConfig(`${path}:${line}`, messageOf(error), 'Correct that line.');
  }
}

/** A list of strings, a single one, or nothing, as a list. */
export function stringsAt(document: unknown, key: readonly string[]): string[] {
  return [valueAt(document, key)].flat().filter((item) => typeof item === 'string' && item !== '') as string[];
}

export function invalidRuntimeConfig(place: string, problem: string, hint: string): TkadmError {
  const message = `Cannot use containerd's config ${place}: ${problem}`;
  return new TkadmError({ code: 'invalid-runtime-config', message, hint });
}

/** As in containerd, only a path with a star is a pattern. */
async function expand(host: FileReader, pattern: string): Promise<string[]> {
  if (!pattern.includes('*')) return [pattern];
  const name = globPattern(posix.basename(pattern));
  const paths: string[] = [];
  for (const folder of await expand(host, posix.dirname(pattern))) {
    const names = (await host.list(folder)) ?? [];
    paths.push(...names.filter((entry) => name.test(entry)).map((entry) => posix.join(folder, entry)));
  }
  return paths;
}
