import { codeOf, messageOf, TkadmError } from '../../base/errors/error.js';
import { NotYet, retry } from '../../base/time/retry.js';
import type { PhaseContext } from '../../engine/phase.js';
import type { Command } from '../../ports/host/host.js';
import type { HostPort } from '../../ports/host/port.js';
import { findTool } from './system.js';

type Context = Pick<PhaseContext, 'host' | 'report' | 'clock' | 'signal'>;

interface PackageManager {
  readonly program: string;
  /** Its names for what the others call otherwise. */
  readonly names?: Readonly<Record<string, string>>;
  readonly refresh?: Command;
  install(names: readonly string[]): Command;
}

/** A new machine often runs its own updates first. */
const LOCK_TIMEOUT = 600_000;
const LOCKED = /Could not get lock|Unable to lock|System management is locked|(?:was|is) locked by another process/;

const MANAGERS: readonly PackageManager[] = [
  {
    program: 'apt-get',
    refresh: { command: 'apt-get', args: ['update'] },
    install: (names) => ({
      command: 'env',
      args: [
        ...['DEBIAN_FRONTEND=noninteractive', 'apt-get', 'install', '-y', '--no-install-recommends', '--no-remove'],
        // A config file that is already there is kept, where dpkg would stop to ask.
        '-oDpkg::Options::=--force-confold',
        ...names,
      ],
    }),
  },
  {
    program: 'dnf',
    names: { mount: 'util-linux' },
    install: (names) => ({ command: 'dnf', args: ['install', '-y', ...names] }),
  },
  {
    program: 'zypper',
    names: { mount: 'util-linux', 'containernetworking-plugins': 'cni-plugins' },
    install: (names) => ({ command: 'zypper', args: ['--non-interactive', 'install', '--no-recommends', ...names] }),
  },
];

/** The runs that have refreshed the lists of packages. */
const refreshed = new WeakSet<HostPort>();

/** Installs packages, given by Debian's names, with the host's package manager. */
export async function installPackages(context: Context, packages: readonly string[]): Promise<void> {
  const { host, report } = context;
  const manager = await findManager(host, packages);
  const names = packages.map((name) => manager.names?.[name] ?? name);
  if (manager.refresh && !refreshed.has(host)) {
    refreshed.add(host);
    // One dead repository fails the refresh, though the others may have all that is needed.
    const failure = await tryPackageCommand(context, manager.refresh);
    if (failure) report.warn(failure, { hint: 'The lists of packages that the host has are used.' });
  }
  const failure = await tryPackageCommand(context, manager.install(names));
  if (!failure) return;
  const source = names.includes('containerd') ? " On RHEL and its relatives, Docker's repository has containerd." : '';
  const hint = `Check that the host reaches a repository with ${names.join(' and ')}, and run the same command again.${source}`;
  throw new TkadmError({ code: 'command-failed', message: failure, hint });
}

async function findManager(host: HostPort, packages: readonly string[]): Promise<PackageManager> {
  for (const manager of MANAGERS) if (await findTool(host, manager.program)) return manager;
  throw new TkadmError({
    code: 'missing-program',
    message: `This host lacks ${packages.join(' and ')}, and has no apt-get, dnf or zypper to install with`,
    hint: 'Install what it lacks yourself, and run the same command again.',
  });
}

/** Runs the package manager once no other is at work, and returns why it failed, if it did. */
export async function tryPackageCommand(context: Context, command: Command): Promise<string | undefined> {
  const { host, report, clock, signal } = context;
  const what = 'another package manager to end';
  return retry({ what, timeout: LOCK_TIMEOUT, interval: 2_000, hasOwnDeadline: true, clock, signal }, async () => {
    try {
      // Without the attempt's deadline: killing an installation would leave packages half set up.
      await host.perform(command);
      return undefined;
    } catch (error) {
      if (codeOf(error) !== 'command-failed') throw error;
      if (!LOCKED.test(messageOf(error))) return messageOf(error);
      report.warn('Another package manager is at work', { hint: 'tkadm waits up to ten minutes for it to end.' });
      throw new NotYet(messageOf(error));
    }
  });
}
