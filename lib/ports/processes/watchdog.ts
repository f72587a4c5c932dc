import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Socket } from 'node:net';
import { TkadmError } from '../../base/errors/error.js';
import { dialectOf } from './dialects.js';
import { PROCESSES_DIRECTORY, resetCommand } from './record.js';

/** A line asks it to clean up. The end of its input means that this process is gone, perhaps while starting another. */
const SCRIPT = `trap '' HUP INT TERM
read -r _ || sleep 1
if [ -d "$1"${PROCESSES_DIRECTORY} ]; then
  enter "$1"${PROCESSES_DIRECTORY} || exit
  for file in *.pid; do
    { read -r recorded <"$file"; } 2>/dev/null && group=$(group_of "$recorded") || continue
    while signal_group KILL "$group" && kill -s 0 -- "-$group"; do sleep 0.02; done
  done
  cd /
fi
rm -rf -- "$1"`;

/**
 * Has a state directory's processes killed, and the directory removed, when this process ends in any way. It takes no
 * signal handler, and does not keep this process alive. Returns what does so at once.
 * @param stateDirectory an absolute path
 */
export async function watchOver(stateDirectory: string): Promise<() => Promise<void>> {
  const env = { PATH: `${process.env.PATH}:/usr/bin:/bin` };
  const script = `${dialectOf(process.platform).functions}\n${SCRIPT}`;
  const watchdog = spawn('/bin/sh', ['-c', script, 'tkadm-watchdog', stateDirectory], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
    cwd: '/',
    env,
  });
  await once(watchdog, 'spawn');
  const ended = once(watchdog, 'exit');
  watchdog.unref();
  // Should it be gone, its exit code tells.
  (watchdog.stdin as Socket).on('error', () => {}).unref();
  return async () => {
    watchdog.ref();
    if (watchdog.stdin.writable) watchdog.stdin.end('\n');
    if ((await ended)[0] === 0) return;
    const hint = `Run \`${resetCommand(stateDirectory)}\`.`;
    throw new TkadmError({ code: 'command-failed', message: `Cannot clean up ${stateDirectory}`, hint });
  };
}
