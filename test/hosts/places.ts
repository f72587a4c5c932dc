import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

/** Starts the name of every network namespace and cgroup of the test hosts. */
export const PREFIX = 'tkadm-test-';

export const LOCK_FILE = '/run/lock/tkadm-test-hosts.lock';

/** Machine-wide like the lock, so that a run finds the leftovers of one that used another cache. */
export const STATE_DIRECTORY = '/run/tkadm-test-hosts';
export const RUNC_DIRECTORY = `${STATE_DIRECTORY}/runc`;

/** While this file exists, hosts outlive the process that made them. */
export const KEEP_FILE = `${STATE_DIRECTORY}/keep`;

/** Where a host sees the cache. */
export const CACHE_ON_HOST = '/opt/cache';

/** The checkout that these tests were compiled in. Hosts see it at /src. */
export function checkoutDirectory(): string {
  return resolve(fileURLToPath(new URL('../../..', import.meta.url)));
}

/** A path in the cache of programs, images and hosts' disks. */
export function cachePath(...segments: string[]): string {
  const { TKADM_TEST_CACHE, XDG_CACHE_HOME } = process.env;
  return resolve(
    TKADM_TEST_CACHE || join(XDG_CACHE_HOME || join(homedir(), '.cache'), 'tkadm-test-hosts'),
    ...segments,
  );
}

/** A path in the cache, as a host sees it. */
export function onHost(pathInCache: string): string {
  return CACHE_ON_HOST + pathInCache.slice(cachePath().length);
}
