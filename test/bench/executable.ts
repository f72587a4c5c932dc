// The single executable, built with the Node.js that hosts should run.

import { rename } from 'node:fs/promises';
import { join } from 'node:path';
import { runCommand } from '../hosts/command.js';
import type { TestHost } from '../hosts/host.js';
import { cached } from '../hosts/install/cache.js';
import { cachePath, checkoutDirectory } from '../hosts/places.js';

export const EXECUTABLE_NODE = '24.23.0';
const EXECUTABLE = 'dist/test/bench/tkadm';

/** Debian's and conda-forge's builds link to a shared library, so they cannot become one file. npm has one that can. */
async function installNode(): Promise<string> {
  const name = `node-linux-${process.arch}`;
  const folder = await cached(cachePath(`node-${EXECUTABLE_NODE}`), async (target, scratch) => {
    const flags = ['--ignore-scripts', '--no-audit', '--no-fund', `--prefix=${scratch}`];
    await runCommand(['npm', 'install', ...flags, `${name}@${EXECUTABLE_NODE}`]);
    await rename(join(scratch, 'node_modules', name, 'bin/node'), join(target, 'node'));
  });
  return join(folder, 'node');
}

/** Returns its path on this machine. */
export async function buildExecutable(): Promise<string> {
  await runCommand([await installNode(), 'dist/scripts/build-binary.js', EXECUTABLE], { cwd: checkoutDirectory() });
  return join(checkoutDirectory(), EXECUTABLE);
}

/** Makes the last build the host's `tkadm`, behind a script like those of kubeadm and the package. */
export function useExecutable(host: TestHost): Promise<void> {
  return host.writeFile('/opt/bin/tkadm', `#!/bin/sh\nexec /src/${EXECUTABLE} "$@"\n`, 0o755);
}
