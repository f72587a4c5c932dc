// How a node's kubelet got there, which is how the next one is to get there.

import { posix } from 'node:path';
import { TkadmError } from '../../../base/errors/error.js';
import type { HostPort } from '../../../ports/host/port.js';
import { findKubelet, installedKubeletVersion, isKubeletName, serviceProgram } from '../../kubelet/version.js';
import { debInstaller } from './deb.js';
import { fileInstaller } from './file.js';
import { fits, type Installer } from './installer.js';
import { rpmInstaller } from './rpm.js';

/** No script is this large, and no kubelet this small. */
const LARGEST_SCRIPT = 2 ** 20;

/** Package managers that tkadm does not drive, and how to ask each whether it owns a file. */
const OTHER_MANAGERS = { rpm: ['-qf'], pacman: ['-Qo'], apk: ['info', '--who-owns'] };

export interface Installation {
  readonly installer: Installer;
  /** The kubelet on disk will do. */
  readonly isRight: boolean;
}

/** Finds how the kubelet is installed. It fails if that is not the wanted one, and tkadm cannot replace it. */
export async function findInstallation(host: HostPort, wanted: string): Promise<Installation> {
  const [program, version] = await Promise.all([findKubelet(host), installedKubeletVersion(host)]);
  const path = program && (await host.realPath(program));
  if (!program || !path) throw cannotReplace('it is neither where its service starts it, nor on the PATH', wanted);
  const packaged = (await debInstaller(host, path)) ?? (await rpmInstaller(host, path));
  const isRight = fits(version, wanted) && !packaged?.isDamaged;
  const obstacle = isRight ? undefined : await obstacleTo(host, { program, path, isPackaged: packaged !== undefined });
  if (obstacle) throw cannotReplace(obstacle, wanted);
  return { installer: packaged ?? fileInstaller(host, path), isRight };
}

async function obstacleTo(
  host: HostPort,
  { program, path, isPackaged }: { program: string; path: string; isPackaged: boolean },
): Promise<string | undefined> {
  if ([program, path].some((each) => /^(\/var\/lib\/snapd)?\/snap\//.test(each))) return `${program} is a snap`;
  const started = await serviceProgram(host);
  if (started && !isKubeletName(started)) return `its service starts it through ${started}`;
  if (!posix.basename(path).includes('kubelet')) return `${program} is a link to another program, ${path}`;
  const isScript =
    ((await host.stat(path))?.size ?? 0) < LARGEST_SCRIPT && (await host.readText(path))?.startsWith('#!');
  if (isScript && !isPackaged) return `${path} is a script that starts the real one`;
  // For root, only a read-only file system or an immutable folder fails this.
  const { code } = await host.query({ command: 'test', args: ['-w', posix.dirname(path)] });
  if (code === 1 && (await host.facts()).isRoot) return `${path} is on a read-only file system`;
  if (isPackaged) return undefined;
  for (const [command, args] of Object.entries(OTHER_MANAGERS)) {
    const owner = await host.query({ command, args: [...args, path] });
    if (owner.code === 0 && owner.stdout.trim()) return `${path} belongs to a package of ${command}`;
  }
  return undefined;
}

function cannotReplace(reason: string, wanted: string): TkadmError {
  return new TkadmError({
    code: 'wrong-kubelet',
    message: `tkadm cannot replace this node's kubelet with ${wanted}: ${reason}`,
    hint: `Put the kubelet of ${wanted} on disk yourself, and run the same command again. tkadm then only restarts it.`,
  });
}
