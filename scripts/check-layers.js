// Checks the imports of the project in the current folder: they point down the layers, and no folders form a circle.
// It is JavaScript so that `npm run lint` needs no build.

import { execFileSync } from 'node:child_process';
import { posix } from 'node:path';
import { fileURLToPath } from 'node:url';

/** @typedef {{ readonly from: string, readonly to: string }} Import */

/** From the top down. A file is in the layer whose name is the longest match for its path. */
const LAYERS = [
  'cli',
  'phases/workflows',
  'phases',
  'lib/operations',
  'lib/node',
  'componentconfigs',
  'lib/engine',
  'lib/ports',
  'lib/model',
  'lib/base',
];
/** They only re-export, so they may reach into any layer of the library. */
const ENTRY_POINTS = [
  'lib/index.ts',
  'phases/index.ts',
  'componentconfigs/index.ts',
  'phases/workflows/cluster/index.ts',
];
/** Besides the entry points. `lib/base` has small helpers that are not worth publishing. */
const OPEN_TO_CLI = ['cli', 'lib/base'];
const SOURCE = /^(cli|phases|componentconfigs|lib)\//;

/**
 * The compiler's own list, which includes type-only imports, re-exports and `import()`. It names each file on a line,
 * and then, indented, the reasons why that file is part of the project.
 * @returns {Import[]}
 */
function readImports() {
  const tsc = fileURLToPath(new URL('../node_modules/typescript/bin/tsc', import.meta.url));
  const options = /** @type {const} */ ({ encoding: 'utf8', maxBuffer: Number.POSITIVE_INFINITY });
  const text = execFileSync(process.execPath, [tsc, '--listFilesOnly', '--explainFiles'], options);
  return text.split(/\r?\n(?=\S)/).flatMap((entry) => {
    const [to = ''] = entry.split(/\r?\n/);
    const importers = new Set(entry.match(/(?<=Imported via .* from file ')[^']+/g));
    return [...importers]
      .filter((from) => SOURCE.test(from) && !to.includes('node_modules/'))
      .map((from) => ({ from, to }));
  });
}

/** @type {(file: string) => string | undefined} */
const layerOf = (file) => LAYERS.filter((layer) => file.startsWith(`${layer}/`)).sort((a, b) => b.length - a.length)[0];

/**
 * @param {Import} theImport
 * @returns {string | undefined}
 */
function brokenRule({ from, to }) {
  const [own, other] = [layerOf(from), layerOf(to)];
  const isOfLibrary = (/** @type {string} */ file) => SOURCE.test(file) && layerOf(file) !== 'cli';
  if (ENTRY_POINTS.includes(from)) return isOfLibrary(to) ? undefined : 'an entry point exports only the library';
  if (ENTRY_POINTS.includes(to)) return own === 'cli' ? undefined : 'the library must not import its own entry points';
  if (!own || !other) return `${own ? to : from} is in no layer`;
  if (own === 'cli' && !OPEN_TO_CLI.includes(other)) return 'the CLI must use the library through its entry points';
  return LAYERS.indexOf(other) < LAYERS.indexOf(own) ? `${other} is a layer above ${own}` : undefined;
}

/**
 * The imports that lead from one folder to another and, by any way, back. A subfolder counts as a folder of its own.
 * @param {readonly Import[]} imports
 * @returns {Import[]}
 */
function importsInCircles(imports) {
  const crossing = imports.filter(({ from, to }) => posix.dirname(from) !== posix.dirname(to));
  /** @type {Map<string, Set<string>>} */
  const reached = new Map();
  for (const { from, to } of crossing) {
    reached.set(posix.dirname(from), (reached.get(posix.dirname(from)) ?? new Set()).add(posix.dirname(to)));
  }
  // The loop over a set also visits what is added to it meanwhile.
  for (const folders of reached.values()) {
    for (const folder of folders) for (const next of reached.get(folder) ?? []) folders.add(next);
  }
  return crossing.filter(({ from, to }) => reached.get(posix.dirname(to))?.has(posix.dirname(from)));
}

const imports = readImports();
const allowed = imports.filter((one) => !brokenRule(one) && !ENTRY_POINTS.includes(one.from));
const problems = [
  ...imports.filter(brokenRule).map((one) => `${one.from} imports ${one.to}: ${brokenRule(one)}`),
  ...importsInCircles(allowed).map(({ from, to }) => `${from} imports ${to}: their folders are in a circle`),
];
if (imports.length === 0) problems.push('`tsc --explainFiles` listed no import, so nothing was checked');
for (const problem of problems) console.error(problem);
process.exitCode = problems.length > 0 ? 1 : 0;
