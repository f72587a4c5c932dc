// The cache of downloaded programs. A program gets its name only once it is whole and checked, so one that is there
// can be trusted, whatever happened to the process that fetched it.

import { randomUUID } from 'node:crypto';
import { homedir } from 'node:os';
import { posix } from 'node:path';
import { redact } from '../../base/effects/redact.js';
import { together } from '../../base/effects/together.js';
import { TkadmError } from '../../base/errors/error.js';
import { NotYet } from '../../base/time/retry.js';
import { type Ports, type SessionOptions, withSession } from '../../engine/session.js';
import { architectureOf, downloadFile } from '../../node/prepare/programs.js';
import type { HostFacts } from '../../ports/host/host.js';
import { createHost } from '../../ports/host/local.js';
import type { HostPort } from '../../ports/host/port.js';
import { watchOver } from '../../ports/processes/watchdog.js';
import { unpackEntries } from '../archive/tar.js';
import { type Download, sourceFor } from './sources.js';
import { newestWanted, type WantedVersion } from './wanted.js';

/** The number is the version of the layout. */
const LAYOUT = 'programs-1';
const DRAFT_PREFIX = '.download-';
const HOUR = 3_600_000;

/** Those of the download itself are for the kubelet of a node. */
const HINTS: Readonly<Record<string, string>> = {
  'download-failed': 'Check the network and HTTPS_PROXY, or name a mirror with `download.mirror` or TKADM_MIRROR.',
  'download-refused': 'Check that `version` has been released, and that any mirror serves that file.',
  'wrong-checksum': 'The file was damaged on its way or on a mirror. Correct any mirror, and try again.',
  'unwritable-file': 'Check the disk, or give `download.cacheDirectory` a folder that you may write to.',
};

export interface CacheOptions extends Pick<SessionOptions, 'host' | 'onEvent' | 'signal' | 'clock'> {
  readonly version: WantedVersion;
  readonly programs: readonly string[];
  readonly mirror?: string;
  readonly cacheDirectory?: string;
}

/** The folder on this machine that has these programs, named for their release. Only those that the cache lacks take the network. */
export function cachedPrograms(options: CacheOptions): Promise<string> {
  const { host: machine = createHost(), version, programs, onEvent, signal, clock } = options;
  return withSession({ host: machine, onEvent, signal, clock }, async (ports) => {
    const { host } = ports;
    const facts = await host.facts();
    const { platform, env } = facts;
    const architecture = await architectureOf(host).catch((error: unknown) => {
      throw withHint(
        error,
        'Build the programs yourself, and give their folder as `binDirectory` in place of `version`.',
      );
    });
    const mirror = options.mirror || env.TKADM_MIRROR || undefined;
    const source = sourceFor(ports, { platform, architecture, programs, mirror });
    const shelf = posix.resolve(options.cacheDirectory || usualCache(facts), LAYOUT, `${platform}-${architecture}`);
    const cached = await findCached(host, shelf, options);
    if (cached) return cached;

    // The lock only saves downloading twice. Where locks do nothing, each process still has drafts of its own.
    const waiting = { what: 'a download by another process', timeout: HOUR, interval: 250 };
    const unlock = await ports.retry(
      waiting,
      async () =>
        (await machine.lock(`download:${shelf}:${version.name}`)) ?? Promise.reject(new NotYet('it still runs')),
    );
    try {
      const meanwhile = await findCached(host, shelf, options);
      if (meanwhile) return meanwhile;
      const release = await source.resolve(version);
      const folder = posix.join(shelf, release);
      const missing = await missingFrom(host, folder, programs);
      if (missing.length > 0) await install(ports, await source.downloads(release, missing), folder);
      return folder;
    } catch (error) {
      throw error instanceof TkadmError ? withHint(error, HINTS[error.code]) : error;
    } finally {
      await unlock();
    }
  });
}

function usualCache({ platform, env }: HostFacts): string {
  const own = platform === 'darwin' ? 'Library/Caches' : '.cache';
  return posix.join(env.XDG_CACHE_HOME || posix.join(homedir(), own), 'tkadm');
}

async function findCached(
  host: HostPort,
  shelf: string,
  { version, programs }: CacheOptions,
): Promise<string | undefined> {
  const complete: string[] = [];
  for (const release of (await host.list(shelf)) ?? []) {
    if ((await missingFrom(host, posix.join(shelf, release), programs)).length === 0) complete.push(release);
  }
  const release = newestWanted(version, complete);
  return release && posix.join(shelf, release);
}

/** One that has lost its mode, as in a cache that was restored from a zip file, counts as missing. */
async function missingFrom(host: HostPort, folder: string, programs: readonly string[]): Promise<string[]> {
  const paths = await Promise.all(programs.map((name) => host.findProgram(name, [folder])));
  return programs.filter((_, index) => !paths[index]);
}

async function install(ports: Ports, downloads: readonly Download[], folder: string): Promise<void> {
  const { host, report } = ports;
  const shelf = posix.dirname(folder);
  await removeOldDrafts(ports, shelf);
  const drafts = posix.join(shelf, DRAFT_PREFIX + randomUUID());
  const removeDrafts = await watchOver(drafts);
  try {
    await host.ensureDirectory({ path: drafts, mode: 0o700 });
    await together(
      downloads.map(async (download) => {
        report.info(`Downloading ${download.url}`);
        await (download.isArchive
          ? unpack(ports, download, drafts)
          : downloadFile(ports, download, { path: posix.join(drafts, `${download.programs[0]}`), mode: 0o755 }));
        await host.ensureDirectory({ path: folder, mode: 0o755 });
        for (const name of download.programs)
          await host.move({ from: posix.join(drafts, name), to: posix.join(folder, name) });
      }),
    );
  } finally {
    await removeDrafts();
  }
}

/** The archive is checked before it is opened, and no path in it decides where a file goes. */
async function unpack(ports: Ports, download: Download, drafts: string): Promise<void> {
  const { host } = ports;
  const archive = posix.join(drafts, `${download.programs[0]}.tar.gz`);
  await downloadFile(ports, download, { path: archive, mode: 0o600 });
  const missing = new Set(download.programs);
  for await (const { name, type, content } of unpackEntries(host.readStream(archive))) {
    const program = posix.basename(name);
    if (type === 'file' && missing.delete(program))
      await host.writeStream({ path: posix.join(drafts, program), mode: 0o755, content: () => content });
    // The next entry comes only once this one has been read.
    else for await (const _ of content);
  }
  if (missing.size === 0) return;
  const message = `${redact(download.url)} does not hold ${[...missing].join(' or ')}`;
  throw new TkadmError({ code: 'download-refused', message });
}

/** They stay only when their watchdog ended with them, as in a power cut or with a container. */
async function removeOldDrafts({ host, clock }: Ports, shelf: string): Promise<void> {
  for (const name of ((await host.list(shelf)) ?? []).filter((entry) => entry.startsWith(DRAFT_PREFIX))) {
    const path = posix.join(shelf, name);
    const { modifiedAt = Infinity } = (await host.stat(path)) ?? {};
    if (modifiedAt < clock.now().getTime() - 24 * HOUR) await host.remove(path);
  }
}

function withHint(error: unknown, hint: string | undefined): unknown {
  return error instanceof TkadmError && hint ? new TkadmError({ ...error.toJSON(), cause: error.cause, hint }) : error;
}
