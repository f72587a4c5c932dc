// A kubelet from a deb package.

import { TkadmError } from '../../../base/errors/error.js';
import type { Command } from '../../../ports/host/host.js';
import type { HostPort } from '../../../ports/host/port.js';
import { tryPackageCommand } from '../packages.js';
import { verify } from '../system.js';
import { despiteHold, type Hold, restoreHold, runPackageCommand } from './hold.js';
import { type Context, type Installer, upstreamOf } from './installer.js';
import { moveRepository } from './repositories.js';

const SOURCES = ['/etc/apt/sources.list', '/etc/apt/sources.list.d'];
/** dpkg keeps its journal here while it works. */
const JOURNAL = '/var/lib/dpkg/updates';
/** Messages are matched in English. needrestart, which Ubuntu runs after apt, would restart other services. */
const ENVIRONMENT = ['LC_ALL=C', 'DEBIAN_FRONTEND=noninteractive', 'NEEDRESTART_SUSPEND=1'];
const INSTALL = [
  ...['install', '-y', '--only-upgrade', '--reinstall', '--no-install-recommends', '--no-remove'],
  ...['--allow-change-held-packages', '--allow-downgrades', '-oDpkg::Options::=--force-confold'],
];
/** The old repository's lists stay, in case its source is put back. */
const UPDATE = unattended('apt-get', 'update', '--no-list-cleanup');

/** Nothing if no deb package owns the file. */
export async function debInstaller(host: HostPort, path: string): Promise<Installer | undefined> {
  // dpkg may know a file of /usr/bin as one of /bin.
  const paths = new Set([path, path.replace(/^\/usr(?=\/s?bin\/)/, '')]);
  const { stdout } = await host.query({ command: 'dpkg-query', args: ['--search', ...paths] });
  const name = /^([a-z0-9][a-z0-9+.-]+)(?::\w+)?: \//m.exec(stdout)?.[1];
  if (!name) return undefined;
  const status = async (): Promise<string> =>
    (await host.query({ command: 'dpkg-query', args: ['--show', `--showformat=\${Status}`, name] })).stdout;
  const hold: Hold = {
    name,
    isSet: async () => (await status()).startsWith('hold '),
    set: unattended('apt-mark', 'hold', name),
  };

  return {
    isDamaged: /reinstreq|half-installed/.test(await status()),
    fetch: (context, version) => download(context, name, version),
    async install(context, version): Promise<void> {
      const wanted = await packageFor(host, name, version);
      await despiteHold(context, hold, async () => {
        // This fails on a package that is half unpacked, which the installation then mends.
        if (await hasUnfinishedWork(host)) await tryPackageCommand(context, configureAll());
        await runPackageCommand(context, unattended('apt-get', ...INSTALL, wanted ?? anyPackageFor(name, version)));
      });
    },
    async settle(context): Promise<void> {
      if (/ (unpacked|half-configured|triggers-\w+)$/.test(await status()))
        await runPackageCommand(context, configureAll());
      await restoreHold(context, hold);
    },
  };
}

async function download(context: Context, name: string, version: string): Promise<void> {
  const { host } = context;
  const known = await packageFor(host, name, version);
  if (known && (await isDownloaded(host, known))) return;
  // apt refuses to work after an interrupted dpkg. This has dpkg take in its journal, and runs no package's script.
  if (await hasJournal(host)) await runPackageCommand(context, unattended('dpkg', '--set-selections'));
  const moveBack = known ? undefined : await moveRepository(host, SOURCES, version);
  // One dead repository fails the refresh, though the others may have all that is needed.
  const failure = await tryPackageCommand(context, UPDATE);
  const wanted = await packageFor(host, name, version);
  if (!wanted) {
    await verify(host, `apt to offer ${name} ${version}`, async () => {
      await moveBack?.();
      throw notOffered(name, version, failure);
    });
  }
  const hint = `Check that the host reaches its repositories, and that no hold keeps back a package which ${name} needs.`;
  const command = unattended('apt-get', ...INSTALL, '--download-only', wanted ?? anyPackageFor(name, version));
  await runPackageCommand(context, command, hint);
}

/** The newest package of a Kubernetes version in apt's lists, such as `kubelet=1.34.3-1.1`. */
async function packageFor(host: HostPort, name: string, version: string): Promise<string | undefined> {
  const { stdout } = await host.query(unattended('apt-cache', 'madison', name));
  const offered = [...stdout.matchAll(/^[^|\n]+\| *(\S+) *\|.* Packages$/gm)].map(([, each = '']) => each);
  const found = offered.find((each) => each.replace(/^\d+:|[-+].*/g, '') === upstreamOf(version));
  return found && `${name}=${found}`;
}

/** For a dry run, which has not refreshed the lists. */
function anyPackageFor(name: string, version: string): string {
  return `${name}=${upstreamOf(version)}-*`;
}

async function isDownloaded(host: HostPort, wanted: string): Promise<boolean> {
  const { code, stdout } = await host.query(unattended('apt-get', ...INSTALL, '--print-uris', wanted));
  return code === 0 && !/^'\S+' /m.test(stdout) && !(await hasJournal(host));
}

async function hasJournal(host: HostPort): Promise<boolean> {
  return (await host.list(JOURNAL))?.some((name) => /^\d+$/.test(name)) === true;
}

async function hasUnfinishedWork(host: HostPort): Promise<boolean> {
  const { stdout } = await host.query({ command: 'dpkg-query', args: ['--show', `--showformat=\${Status}\n`] });
  return / (unpacked|half-\w+|triggers-\w+)$/m.test(stdout) || hasJournal(host);
}

function configureAll(): Command {
  return unattended('dpkg', '--force-confold', '--configure', '--pending');
}

function unattended(...words: string[]): Command {
  return { command: 'env', args: [...ENVIRONMENT, ...words] };
}

function notOffered(name: string, version: string, failure: string | undefined): TkadmError {
  const isKey = /EXPKEYSIG|NO_PUBKEY|KEYEXPIRED|Missing key|is not signed/.test(failure ?? '');
  return new TkadmError({
    code: 'missing-program',
    message: `No repository of this host offers the package ${name} at ${version}${failure ? `. ${failure}` : ''}`,
    hint: isKey
      ? "The host's copy of the signing key may have expired. Save the repository's Release.key over the keyring that its source names, and run the same command again."
      : `Check the option \`kubernetesVersion\`, and that the host reaches a repository with that version. Or install ${name} ${version} yourself.`,
  });
}
