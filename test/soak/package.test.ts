import { existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { programTest, runCommand, tryCommand } from '../hosts/index.js';
import { createProject, expectUsable, packLastBuild } from '../package/project.js';
import { scratchFolder } from '../support/scratch.js';

const INSTALL = ['npm', 'install', '--no-audit', '--no-fund'];
const MINUTES = 60_000;

programTest('npm installs the tarball', async (t) => {
  t.timeout(5 * MINUTES);
  const folder = await scratchFolder(t);
  const project = await createProject(folder);
  await runCommand([...INSTALL, await packLastBuild(folder)], { cwd: project });
  await expectUsable(t, project);
});

programTest('npm installs from a git URL', async (t) => {
  t.timeout(10 * MINUTES);
  const folder = await scratchFolder(t);
  const repository = join(folder, 'repository');
  await mkdir(repository);
  // The files as they are now, committed or not.
  const files = (await runCommand(['git', 'ls-files', '-co', '--exclude-standard'])).trim().split('\n');
  await runCommand(['cp', '--parents', ...files.filter(existsSync), repository]);
  const commit = 'git init -q && git add . && git -c user.name=test -c user.email=test@example.com commit -qm test';
  await runCommand(['sh', '-c', commit], { cwd: repository });
  const project = await createProject(folder);
  await runCommand([...INSTALL, `git+file://${repository}`], { cwd: project });
  await expectUsable(t, project);
});

programTest('the tests that need no root pass on Node 24', async (t) => {
  t.timeout(20 * MINUTES);
  const project = await createProject(await scratchFolder(t));
  await runCommand([...INSTALL, 'node@24'], { cwd: project });
  const env = { PATH: `${join(project, 'node_modules/.bin')}:${process.env.PATH}` };
  t.regex(await runCommand(['node', '--version'], { env }), /^v24\./);
  // With --ignore-scripts they do not build again under the running tests.
  for (const script of ['test:unit', 'test:api']) {
    const { code, stdout, stderr } = await tryCommand(['npm', 'run', '-s', '--ignore-scripts', script], { env });
    t.is(code, 0, (stdout + stderr).replace(/^ *✔.*\n/gm, ''));
  }
});
