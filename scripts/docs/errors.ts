import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ERROR_MEANINGS } from '../../lib/base/errors/codes.js';
import { page, table } from './markdown.js';

const MEANINGS_FILE = 'lib/base/errors/codes.ts';

/** The words that are given to a `code`, leaving out those that a condition there only compares with. */
function codesIn(source: string): string[] {
  const values = [...source.matchAll(/\bcode(?::| =) ([^,;}\n]*)/g)].map(([, value]) => value).join(' ');
  return [...values.matchAll(/(?<!== )'([a-z][a-z\d-]*)'/g)].map(([, code = '']) => code);
}

export function errorsPage(): string {
  const source = ['lib', 'componentconfigs', 'phases', 'cli']
    .flatMap((folder) => readdirSync(folder, { recursive: true }).map((file) => join(folder, `${file}`)))
    .filter((file) => file.endsWith('.ts') && file !== MEANINGS_FILE)
    .map((file) => readFileSync(file, 'utf8'))
    .join('\n');
  const codes = Object.keys(ERROR_MEANINGS).sort();
  const problems = [
    ...new Set(codesIn(source).flatMap((code) => (codes.includes(code) ? [] : `add a line for '${code}'`))),
    ...codes.filter((code) => !source.includes(`'${code}'`)).map((code) => `remove '${code}', which nothing throws`),
  ];
  if (problems.length > 0) throw new Error(`In ${MEANINGS_FILE}:\n${problems.join('\n')}`);
  return page(
    'Error codes',
    'Every failure is a [`TkadmError`](api.md#tkadmerror) with one of these as its `code`. A code keeps its meaning. The list is open: a later release may add codes, so handle the ones you do not know.',
    table(
      ['Code', 'Meaning'],
      Object.entries(ERROR_MEANINGS)
        .sort(([a], [b]) => (a < b ? -1 : 1))
        .map(([code, meaning]) => [`\`${code}\``, meaning]),
    ),
  );
}
