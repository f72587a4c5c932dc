// pkgs.k8s.io has one repository for each minor version. One key signs them all, so only the URL has to change.

import { posix } from 'node:path';
import { parseVersion } from '../../../base/versions/version.js';
import type { HostPort } from '../../../ports/host/port.js';
import { editSystemFile } from '../system.js';

/** Mirrors drop the colons, or escape them. CRI-O's repositories beside these are under `addons`. */
const REPOSITORY = /(\bcore(?::|%3a)?\/stable(?::|%3a)?\/v1\.)(\d+)(?=\/)/gi;
const COMMENT = /^(?:\xef\xbb\xbf)?\s*[#;]/;

/** How each kind of file is cut into entries, and how an entry is switched off. */
const FORMATS: Readonly<Record<string, { readonly boundary: RegExp; readonly disabled?: RegExp }>> = {
  '.list': { boundary: /(?<=\n)/ },
  '.sources': { boundary: /(?<=\n\r?\n)/, disabled: /^Enabled:\s*(no|false|off|0|disable|without)\b/im },
  '.repo': { boundary: /^(?=\[)/m, disabled: /^enabled\s*=\s*(no|false|off|0)\b/im },
};

/**
 * Points the newest Kubernetes repository in these files and folders at a version's minor, unless one is there already.
 * Returns what undoes that, or nothing if it changed no file.
 */
export async function moveRepository(
  host: HostPort,
  places: readonly string[],
  version: string,
): Promise<(() => Promise<void>) | undefined> {
  const { minor } = parseVersion(version);
  const files = await readSources(host, places);
  const minors: number[] = [];
  for (const { path, text } of files) {
    editActiveLines(path, text, (line) => {
      minors.push(...[...line.matchAll(REPOSITORY)].map((match) => Number(match[2])));
      return line;
    });
  }
  if (minors.length === 0 || minors.includes(minor)) return undefined;
  const newest = Math.max(...minors);
  const moved = (line: string): string =>
    line.replace(REPOSITORY, (whole, start, found) => (Number(found) === newest ? `${start}${minor}` : whole));
  const changes = files
    .map(({ path, text }) => ({ path, before: text, after: editActiveLines(path, text, moved) }))
    .filter(({ before, after }) => before !== after);
  const write = async (side: 'before' | 'after'): Promise<void> => {
    for (const change of changes) await editSystemFile(host, change.path, Buffer.from(change[side], 'latin1'));
  };
  await write('after');
  return () => write('before');
}

async function readSources(host: HostPort, places: readonly string[]): Promise<{ path: string; text: string }[]> {
  const listed = await Promise.all(
    places.map(async (place) => (await host.list(place))?.map((name) => posix.join(place, name)) ?? [place]),
  );
  const paths = listed.flat().filter((path) => posix.extname(path) in FORMATS && !posix.basename(path).startsWith('.'));
  // Latin-1 gives back every byte, whatever the file's encoding.
  return Promise.all(
    paths.map(async (path) => ({ path, text: (await host.readFile(path))?.toString('latin1') ?? '' })),
  );
}

function editActiveLines(path: string, text: string, edit: (line: string) => string): string {
  const { boundary = /(?<=\n)/, disabled } = FORMATS[posix.extname(path)] ?? {};
  const editLine = (line: string): string => (COMMENT.test(line) ? line : line.replace(/^[^#]*/, edit));
  return text
    .split(boundary)
    .map((entry) => (disabled?.test(entry) ? entry : entry.replace(/^.+/gm, editLine)))
    .join('');
}
