import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import test, { type ExecutionContext } from 'ava';
import { tryCommand } from '../../hosts/index.js';
import { scratchFolder } from '../../support/scratch.js';

const GOOD_PROJECT = {
  'tsconfig.json': '{ "compilerOptions": { "module": "nodenext", "types": [] } }',
  'cli/main.ts': "import '../lib/index.js';",
  'lib/index.ts': "export * from '../phases/workflows/init.js';",
  'phases/workflows/init.ts': "import '../certs.js';",
  'phases/certs.ts': "import '../lib/model/config.js';",
  'lib/model/config.ts': "import '../base/time.js';",
  'lib/base/time.ts': 'export {};',
};

/** What the linter refuses once these files are added to a good project. */
async function refusals(t: ExecutionContext, files: Record<string, string>): Promise<string[]> {
  const cwd = await scratchFolder(t);
  for (const [path, text] of Object.entries({ ...GOOD_PROJECT, ...files })) {
    await mkdir(dirname(join(cwd, path)), { recursive: true });
    await writeFile(join(cwd, path), text);
  }
  const { code, stderr } = await tryCommand([process.execPath, resolve('scripts/check-layers.js')], { cwd });
  t.is(code, stderr ? 1 : 0);
  return stderr.split('\n').filter(Boolean).sort();
}

test('the linter accepts imports that point down', async (t) => {
  t.deepEqual(await refusals(t, {}), []);
});

for (const [kind, text] of Object.entries({
  'an upward import': "import { a } from '../model/config.js';",
  'an upward import of a type': "import type { A } from '../model/config.js';",
  'an upward import inside a type': "export type A = import('../model/config.js').A;",
  'an upward dynamic import': "export const load = () => import('../model/config.js');",
  'an upward re-export': "export * from '../model/config.js';",
})) {
  test(`the linter refuses ${kind}`, async (t) => {
    t.deepEqual(await refusals(t, { 'lib/base/bad.ts': text }), [
      'lib/base/bad.ts imports lib/model/config.ts: lib/model is a layer above lib/base',
    ]);
  });
}

test('the linter refuses a phase that imports a workflow', async (t) => {
  t.deepEqual(await refusals(t, { 'phases/bad.ts': "import './workflows/init.js';" }), [
    'phases/bad.ts imports phases/workflows/init.ts: phases/workflows is a layer above phases',
  ]);
});

test('the linter refuses a circle of folders although no files form one', async (t) => {
  const files = {
    'lib/node/a/first.ts': "import '../b/leaf.js';",
    'lib/node/b/second.ts': "import type {} from '../c/leaf.js';",
    'lib/node/c/third.ts': "import '../a/leaf.js';",
    ...Object.fromEntries(['a', 'b', 'c'].map((folder) => [`lib/node/${folder}/leaf.ts`, 'export {};'])),
  };
  t.deepEqual(await refusals(t, files), [
    'lib/node/a/first.ts imports lib/node/b/leaf.ts: their folders are in a circle',
    'lib/node/b/second.ts imports lib/node/c/leaf.ts: their folders are in a circle',
    'lib/node/c/third.ts imports lib/node/a/leaf.ts: their folders are in a circle',
  ]);
});

test('the linter refuses a circle of a folder and its subfolder', async (t) => {
  const files = { 'lib/base/outer.ts': "import './sub/inner.js';", 'lib/base/sub/inner.ts': "import '../time.js';" };
  t.deepEqual(await refusals(t, files), [
    'lib/base/outer.ts imports lib/base/sub/inner.ts: their folders are in a circle',
    'lib/base/sub/inner.ts imports lib/base/time.ts: their folders are in a circle',
  ]);
});

test('the linter refuses an import of an entry point, or of a test, from inside the library', async (t) => {
  const files = {
    'phases/bad.ts': "import '../lib/index.js'; import '../test/help.js';",
    'test/help.ts': 'export {};',
  };
  t.deepEqual(await refusals(t, files), [
    'phases/bad.ts imports lib/index.ts: the library must not import its own entry points',
    'phases/bad.ts imports test/help.ts: test/help.ts is in no layer',
  ]);
});

test('the linter refuses a CLI that reaches past the entry points, except into lib/base', async (t) => {
  t.deepEqual(await refusals(t, { 'cli/bad.ts': "import '../phases/certs.js'; import '../lib/base/time.js';" }), [
    'cli/bad.ts imports phases/certs.ts: the CLI must use the library through its entry points',
  ]);
});
