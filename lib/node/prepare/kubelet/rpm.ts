// A kubelet from an rpm package.

import type { Command } from '../../../ports/host/host.js';
import type { HostPort } from '../../../ports/host/port.js';
import { tryPackageCommand } from '../packages.js';
import { findTool } from '../system.js';
import { despiteHold, type Hold, restoreHold, runPackageCommand } from './hold.js';
import { type Installer, upstreamOf } from './installer.js';
import { moveRepository } from './repositories.js';

interface Manager {
  readonly program: string;
  readonly repositories: readonly string[];
  readonly caches: readonly string[];
  /** The files that list its locks. */
  readonly locks: readonly string[];
  /** Finds the names of the locked packages in those files. */
  readonly locked: RegExp;
  readonly lock: readonly string[];
  readonly unlock: readonly string[];
  readonly refresh?: readonly string[];
  readonly downloadOnly: readonly string[];
  install(name: string, version: string, flags: readonly string[]): string[];
}

const MANAGERS: readonly Manager[] = [
  {
    program: 'dnf',
    repositories: ['/etc/yum.repos.d'],
    caches: ['/var/cache/dnf', '/var/cache/libdnf5'],
    locks: ['/etc/dnf/plugins/versionlock.list', '/etc/dnf/versionlock.toml'],
    locked: /^(?:name\s*=\s*["']([^"']+)|(?:\d+:)?([\w.+-]+?)-(?:\d+:)?\d+\.)/gm,
    lock: ['versionlock', 'add'],
    unlock: ['versionlock', 'delete'],
    downloadOnly: ['--refresh', '--downloadonly'],
    install: (name, version, flags) => [
      // The documented repository excludes the kubelet. dnf 4 says `all` where dnf 5 says `*`.
      ...['install', '-y', '--setopt=disable_excludes=all,*', '--setopt=install_weak_deps=False'],
      ...[...flags, `${name}-${version}`],
    ],
  },
  {
    program: 'zypper',
    repositories: ['/etc/zypp/repos.d'],
    caches: ['/var/cache/zypp/packages'],
    locks: ['/etc/zypp/locks'],
    locked: /^solvable_name:\s*(\S+)/gm,
    lock: ['--non-interactive', 'addlock'],
    unlock: ['--non-interactive', 'removelock'],
    refresh: ['--non-interactive', 'refresh'],
    downloadOnly: ['--download-only'],
    install: (name, version, flags) => [
      ...['--non-interactive', 'install', '--no-recommends', '--no-force-resolution', '--oldpackage'],
      ...[...flags, `${name}=${version}`],
    ],
  },
];

/** Nothing if no rpm package owns the file, or the host has neither dnf nor zypper. */
export async function rpmInstaller(host: HostPort, path: string): Promise<Installer | undefined> {
  const owner = await host.query({ command: 'rpm', args: ['-qf', '--queryformat=%{NAME}\\n', path] });
  const name = owner.code === 0 && owner.stdout.split('\n')[0];
  if (!name) return undefined;
  for (const manager of MANAGERS) if (await findTool(host, manager.program)) return installerWith(host, manager, name);
  return undefined;
}

function installerWith(host: HostPort, manager: Manager, name: string): Installer {
  const command = (...args: string[]): Command => ({ command: 'env', args: ['LC_ALL=C', manager.program, ...args] });
  const install = (version: string, flags: readonly string[] = []): Command =>
    command(...manager.install(name, upstreamOf(version), flags));
  const hold: Hold = {
    name,
    async isSet(): Promise<boolean> {
      const text = (await Promise.all(manager.locks.map(host.readText))).join('\n');
      return [...text.matchAll(manager.locked)].some((match) => match.slice(1).includes(name));
    },
    set: command(...manager.lock, name),
    lift: command(...manager.unlock, name),
  };

  return {
    async fetch(context, version): Promise<void> {
      if (await isDownloaded(host, manager, `${name}-${upstreamOf(version)}-*.rpm`)) return restoreHold(context, hold);
      const moveBack = await moveRepository(host, manager.repositories, version);
      if (manager.refresh) await tryPackageCommand(context, command(...manager.refresh));
      const hint = `Check the option \`kubernetesVersion\`, and that the host reaches a repository with that version and has its current signing key. Or install ${name} ${version} yourself.`;
      try {
        await despiteHold(context, hold, () =>
          runPackageCommand(context, install(version, manager.downloadOnly), hint),
        );
      } catch (error) {
        await moveBack?.();
        throw error;
      }
    },
    install: (context, version) => despiteHold(context, hold, () => runPackageCommand(context, install(version))),
    settle: (context) => restoreHold(context, hold),
  };
}

/** A download that was cut off has the package's name too, but not its digest. */
async function isDownloaded(host: HostPort, { caches }: Manager, pattern: string): Promise<boolean> {
  const [file] = (await host.query({ command: 'find', args: [...caches, '-name', pattern] })).stdout.split('\n');
  if (!file) return false;
  return (await host.query({ command: 'rpm', args: ['--checksig', '--nosignature', file] })).code === 0;
}
