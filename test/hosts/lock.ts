import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { tryCommand } from './command.js';
import { KEEP_FILE, LOCK_FILE } from './places.js';

/** The right to run hosts on this machine. */
export interface HostsLock {
  /** Removes every host, then lets the next run in. The same happens when this process dies. */
  release(): Promise<void>;
  /** Leaves the hosts up and the lock held after this process ends, until `removeKeptHosts`. */
  keep(): Promise<void>;
}

/** Waits for the machine-wide lock. A guardian process holds it, and cleans up before and after. */
export async function lockHosts(): Promise<HostsLock> {
  await mkdir(dirname(LOCK_FILE), { recursive: true });
  if ((await tryCommand(['flock', '--nonblock', LOCK_FILE, 'true'])).code !== 0) {
    if (existsSync(KEEP_FILE)) throw new Error('A kept demo cluster is still up. Remove it: npm run demo -- --remove');
    console.error(`Waiting for another run of the test hosts to release ${LOCK_FILE}`);
  }
  const program = fileURLToPath(new URL('guardian.js', import.meta.url));
  // Detached, so that Ctrl-C does not reach it.
  const guardian = spawn('flock', ['--no-fork', LOCK_FILE, process.execPath, program], { detached: true, cwd: '/' });
  let errors = '';
  guardian.stderr.on('data', (chunk) => {
    errors += chunk;
  });
  const ended = once(guardian, 'close').then(([code]) => {
    if (code !== 0) throw new Error(`The test hosts could not be cleaned up (exit code ${code}): ${errors}`);
  });
  await Promise.race([once(guardian.stdout, 'data'), ended]);
  return {
    async release(): Promise<void> {
      guardian.stdin.end();
      await ended;
    },
    async keep(): Promise<void> {
      await writeFile(KEEP_FILE, '');
      for (const stream of guardian.stdio) stream?.destroy();
      guardian.unref();
    },
  };
}

/** Removes hosts that were kept, and any that a killed run left. */
export async function removeKeptHosts(): Promise<void> {
  if (existsSync(KEEP_FILE)) {
    await rm(KEEP_FILE);
    // The guardian that kept them now removes them, and then ends.
    await tryCommand(['flock', LOCK_FILE, 'true']);
  }
  await (await lockHosts()).release();
}
