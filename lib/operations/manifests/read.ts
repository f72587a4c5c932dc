// From files and folders to objects. The files are this machine's, whichever host a run works on.

import { isUtf8 } from 'node:buffer';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Reporter } from '../../base/effects/events.js';
import { describeProblem, type Problem, TkadmError } from '../../base/errors/error.js';
import { decodeText } from '../../base/yaml/text.js';
import {
  duplicatesIn,
  KUSTOMIZATION_FILE,
  type Manifest,
  type ParsedManifests,
  parseManifests,
} from '../../model/objects/manifests.js';
import { createFileReader } from '../../ports/host/files.js';
import { localFiles } from '../../ports/host/local-files.js';
import { refuseProblems } from './problems.js';

const MANIFEST_FILE = /\.(ya?ml|json)$/i;
/** Hidden files, and the locks and drafts of editors. Their backups end in something else, such as `~` or `.bak`. */
const PASSED_OVER = /^[.#~]/;

/**
 * The objects in these files and folders, all checked. Each path must hold a document, since one that was emptied by
 * mistake would otherwise have its objects pruned.
 */
export async function readManifests(paths: readonly (string | URL)[], report?: Reporter): Promise<Manifest[]> {
  const parsed = new Map<string, ParsedManifests>();
  const reader = createFileReader(localFiles);
  for (const path of paths.map(localPath)) {
    let isEmpty = true;
    for (const file of await filesAt(path, [])) {
      // A file counts once, also when a folder or a link leads to it again.
      const real = (await reader.realPath(file)) ?? file;
      const content = parsed.get(real) ?? parseManifests(textOf(await reader.readFile(file), file), file);
      parsed.set(real, content);
      isEmpty &&= content.isEmpty;
    }
    if (!isEmpty) continue;
    throw new TkadmError({
      code: 'invalid-usage',
      message: `There are no manifests in ${path}`,
      hint: 'Put objects in it, or remove it from `files`. In a folder, only .yaml, .yml and .json files count.',
    });
  }
  const all = [...parsed.values()];
  const manifests = all.flatMap((content) => content.manifests);
  refuseProblems('invalid-object', [...all.flatMap(({ errors }) => errors), ...duplicatesIn(manifests)]);
  for (const warning of all.flatMap(({ warnings }) => warnings)) report?.warn(describeProblem(warning), warning);
  return manifests;
}

function localPath(path: string | URL): string {
  if (typeof path === 'string' && !/^(file|https?):\/\//i.test(path)) return resolve(path);
  const url = new URL(path);
  if (url.protocol === 'file:') return fileURLToPath(url);
  throw new TkadmError({
    code: 'invalid-usage',
    message: `Manifests are not downloaded, and ${url.protocol}//${url.host}${url.pathname} is not a file`,
    hint: 'Save it in a file, and give that file in `files`.',
  });
}

/** The file itself, or the manifests under a folder, sorted. `above` has the folders on the way, as links may loop. */
async function filesAt(path: string, above: readonly string[]): Promise<string[]> {
  const reader = createFileReader(localFiles);
  const real = await reader.realPath(path);
  if (!real || (await reader.stat(path))?.type !== 'directory') return [path];
  if (above.includes(real)) return [];
  const found: string[] = [];
  for (const name of (await reader.list(path)) ?? []) {
    if (PASSED_OVER.test(name)) continue;
    const inner = join(path, name);
    const isWanted = MANIFEST_FILE.test(name) || KUSTOMIZATION_FILE.test(name);
    if (isWanted || (await reader.stat(inner))?.type === 'directory')
      found.push(...(await filesAt(inner, [...above, real])));
  }
  return found;
}

function textOf(bytes: Buffer | undefined, file: string): string {
  if (!bytes) {
    throw new TkadmError({
      code: 'unreadable-file',
      message: `There is no file or folder at ${file}`,
      hint: 'Correct that path, or the link if it is one. A * in it is not expanded.',
    });
  }
  const text = decodeText(bytes);
  const damage = text.indexOf('\ufffd');
  if (damage < 0 || isUtf8(bytes)) return text;
  const location = `${file}:${text.slice(0, damage).split('\n').length}`;
  const problem: Problem = { location, message: 'the text is not UTF-8', hint: 'Save the file as UTF-8.' };
  throw new TkadmError({
    code: 'invalid-yaml',
    message: describeProblem(problem),
    hint: problem.hint,
    problems: [problem],
  });
}
