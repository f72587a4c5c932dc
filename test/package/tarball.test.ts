import { mkdir, readFile, symlink } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { programTest, runCommand, tryCommand } from '../hosts/index.js';
import { scratchFolder } from '../support/scratch.js';
import { createProject, expectUsable, packLastBuild } from './project.js';

/** Installs without a registry: the tarball, and what the lock file says that it needs outside development. */
async function installOffline(tarball: string, project: string): Promise<void> {
  const { packages } = JSON.parse(await readFile('package-lock.json', 'utf8'));
  const needed = Object.keys(packages).filter((path) => path.lastIndexOf('node_modules/') === 0 && !packages[path].dev);
  await runCommand(['cp', '-r', '--parents', ...needed, project]);
  const [home, bin] = [join(project, 'node_modules/tkadm'), join(project, 'node_modules/.bin/tkadm')];
  for (const folder of [home, dirname(bin)]) await mkdir(folder);
  await runCommand(['tar', '-xzf', tarball, '--strip-components=1', '-C', home]);
  await symlink(join(home, packages[''].bin.tkadm), bin);
}

programTest('the tarball passes publint and arethetypeswrong, and works in a fresh project', async (t) => {
  const folder = await scratchFolder(t);
  const tarball = await packLastBuild(folder);
  for (const check of [
    ['node_modules/.bin/publint', '--strict', tarball],
    ['node_modules/.bin/attw', '--profile=esm-only', '--no-definitely-typed', tarball],
  ]) {
    const { code, stdout, stderr } = await tryCommand(check);
    t.is(code, 0, stdout + stderr);
  }
  const project = await createProject(folder);
  await installOffline(tarball, project);
  await expectUsable(t, project);
});
