import { existsSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { runCommand } from '../command.js';
import { cachePath } from '../places.js';
import { cached } from './cache.js';
import type { Installation } from './consent.js';

/** Installing the first would start sshd on this machine. tcsh is a login shell that is not POSIX. */
const PACKAGES = ['openssh-server', 'libwrap0', 'sudo', 'tcsh'];

/** Where the packages are unpacked, as if it were `/`. */
export const sshPackagesDirectory = (): string => cachePath('ssh-packages-format1');

/** What unpacks sshd and sudo into the cache, unless they are there. */
export function missingSshPackages(): Installation[] {
  const directory = sshPackagesDirectory();
  if (existsSync(directory)) return [];
  const description = `${directory}, from the packages ${PACKAGES.join(', ')}, unpacked but not installed`;
  return [{ description, install: () => cached(directory, unpack) }];
}

async function unpack(target: string, scratch: string): Promise<void> {
  await runCommand(['apt-get', 'update', '-qq']);
  await runCommand(['apt-get', 'download', '-qq', ...PACKAGES], { cwd: scratch });
  for (const file of await readdir(scratch)) await runCommand(['dpkg', '-x', file, target], { cwd: scratch });
  // Only the copy inside a host is to be setuid.
  await runCommand(['chmod', '-R', 'ug-s', target]);
}
