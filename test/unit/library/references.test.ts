import { readFile } from 'node:fs/promises';
import test from 'ava';
import { references } from '../../../scripts/docs/references.js';

test('the generated references and the API report are up to date', async (t) => {
  for (const [path, text] of Object.entries(references()))
    t.true(
      (await readFile(path, 'utf8')) === text,
      `${path} is stale. Run \`npm run docs\`, and commit what it changes.`,
    );
});

test('the API report has every value that an entry point exports', async (t) => {
  const report = await readFile('docs/reference/api-report.txt', 'utf8');
  for (const entry of ['tkadm', 'tkadm/phases', 'tkadm/componentconfigs'])
    for (const name of Object.keys(await import(entry)))
      t.true(
        new RegExp(`^(function|const|class) ${name}\\b`, 'm').test(report),
        `${name} is missing. Run \`npm run docs\`.`,
      );
});
