import { existsSync } from 'node:fs';
import { chmod, mkdir, mkdtemp, readdir, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';

/**
 * Returns `directory`, having `fill` make its contents first if it is missing. It appears whole or not at all,
 * so an interrupted run leaves nothing half made, and two runs may race. `scratch` is removed afterwards.
 */
export async function cached(
  directory: string,
  fill: (target: string, scratch: string) => Promise<void>,
): Promise<string> {
  if (existsSync(directory)) return directory;
  const parent = dirname(directory);
  await mkdir(parent, { recursive: true });
  await removeAbandonedWork(parent);
  const work = await mkdtemp(join(parent, `partial-${process.pid}-`));
  try {
    const [target, scratch] = [join(work, 'target'), join(work, 'scratch')];
    await Promise.all([mkdir(target), mkdir(scratch)]);
    await chmod(target, 0o755);
    await fill(target, scratch);
    await rename(target, directory).catch((error: unknown) => {
      if (!existsSync(directory)) throw error;
    });
  } finally {
    await rm(work, { recursive: true, force: true });
  }
  return directory;
}

async function removeAbandonedWork(parent: string): Promise<void> {
  for (const name of await readdir(parent)) {
    const pid = /^partial-(\d+)-/.exec(name)?.[1];
    if (pid && !existsSync(`/proc/${pid}`)) await rm(join(parent, name), { recursive: true, force: true });
  }
}
