// Lints the remote agent with Ruff, and checks its formatting. With --write, it formats the files instead.
// It is JavaScript so that `npm run lint` needs no build.

import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { PositionEncoding, Workspace } from '@astral-sh/ruff-wasm-nodejs';

const FOLDER = 'lib/ports/host/remote/agent';

const files = readdirSync(FOLDER).filter((name) => name.endsWith('.py'));
const settings = {
  'line-length': 120,
  // The oldest that Ruff knows. The agent also runs on 3.6, so the rules that modernize code stay off.
  'target-version': 'py37',
  lint: {
    select: ['E', 'W', 'F', 'I', 'N', 'A', 'B', 'C4', 'SIM', 'RET', 'PLE', 'PLW', 'RUF'],
    isort: { 'known-first-party': files.map((name) => name.replace('.py', '')) },
  },
};
const ruff = new Workspace(settings, PositionEncoding.Utf16);

/** @type {(file: string) => string[]} */
function problemsIn(file) {
  const source = readFileSync(file, 'utf8');
  /** @type {import('@astral-sh/ruff-wasm-nodejs').Diagnostic[]} */
  const findings = ruff.check(source);
  const problems = findings.map(({ start_location: at, code, message }) => `${file}:${at.row}: ${code} ${message}`);
  if (problems.length > 0 || ruff.format(source) === source) return problems;
  return [`${file} is not formatted. Run \`npm run format\`.`];
}

const paths = files.map((name) => `${FOLDER}/${name}`);
if (process.argv.includes('--write')) {
  for (const path of paths) writeFileSync(path, ruff.format(readFileSync(path, 'utf8')));
}
const problems = paths.flatMap(problemsIn);
for (const problem of problems) console.error(problem);
process.exitCode = problems.length > 0 ? 1 : 0;
