// Runs under the machine-wide lock, in a session of its own. It removes whatever an earlier run left, says "ready",
// and removes every host again when its stdin closes: which happens however its parent ends, even by SIGKILL.
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdir, readdir, rm } from 'node:fs/promises';
import { setTimeout } from 'node:timers/promises';
import { allFinished, runCommand } from './command.js';
import { killContainer } from './container.js';
import { removeNetwork } from './network.js';
import { cachePath, KEEP_FILE, RUNC_DIRECTORY, STATE_DIRECTORY } from './places.js';

async function removeEverything(): Promise<void> {
  await allFinished((await readdir(RUNC_DIRECTORY).catch(() => [])).map(killContainer));
  await removeNetwork();
  await runCommand(['rm', '-rf', '--one-file-system', cachePath('hosts')]);
  await rm(STATE_DIRECTORY, { recursive: true, force: true });
}

// The parent may be gone already.
process.stdout.on('error', () => {});

await removeEverything();
await mkdir(STATE_DIRECTORY, { recursive: true });
process.stdout.write('ready\n');
await once(process.stdin.resume(), 'end');
while (existsSync(KEEP_FILE)) await setTimeout(500);
await removeEverything();
