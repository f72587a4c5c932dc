// Makes a module of the remote agent's Python files. As plain files they would be missing from every bundle.
import { readFile, writeFile } from 'node:fs/promises';

const FOLDER = 'lib/ports/host/remote';
/** Each after those that it imports. */
const MODULES = ['commands', 'files', 'machine', 'network', 'server'];

const sourceOf = (name: string): Promise<string> =>
  readFile(new URL(`../../${FOLDER}/agent/${name}.py`, import.meta.url), 'utf8');

const modules = await Promise.all(MODULES.map(async (name) => [name, await sourceOf(name)]));
await writeFile(
  new URL(`../${FOLDER}/agent-source.js`, import.meta.url),
  `export const LOADER = ${JSON.stringify(await sourceOf('loader'))};\nexport const MODULES = ${JSON.stringify(modules)};\n`,
);
