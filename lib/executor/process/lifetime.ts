// Starting and stopping processes that outlive tkadm. A process is its id, its start time and the boot it started in,
// since ids are used again.

import type { Gate } from '../../effects/gate.js';
import { TkadmError } from '../../errors/error.js';
import type { HostPort } from '../../host/port.js';
import { shellQuote } from '../../host/shell.js';
import { stopwatch } from '../../time/clock.js';
import { PROCESSES_DIRECTORY, processFile } from './record.js';

const GRACE = 2_000;
const KILL_TIMEOUT = 10_000;

/** Defines `identity PID`, which prints what a `.pid` file holds, and fails for a process that has ended. */
export const IDENTITY_FUNCTION = `identity() {
  { read -r stat <"/proc/$1/stat"; } 2>/dev/null && read -r boot </proc/sys/kernel/random/boot_id || return 1
  set -- "$1" \${stat##*) }
  [ "$2" != Z ] || [ "\${19}" -gt 1 ] || return 1
  echo "$1 \${21} $boot"
}`;

/** What a process is started with. */
export interface Launch {
  readonly argv: readonly string[];
  readonly env: Readonly<Record<string, string>>;
}

/** Starts a process in a session of its own. The shell records it, so that killing tkadm cannot leave one unrecorded. */
export async function launch(host: HostPort, name: string, { argv, env }: Launch): Promise<void> {
  const file = (kind: Parameters<typeof processFile>[1]): string => shellQuote(host.locate(processFile(name, kind)));
  const script = [
    IDENTITY_FUNCTION,
    `umask 077; cd ${shellQuote(host.locate(PROCESSES_DIRECTORY))} || exit`,
    `[ ! -f ${file('log')} ] || mv -f ${file('log')} ${file('previous.log')}`,
    ...Object.entries(env).map(([variable, value]) => `export ${shellQuote(`${variable}=${value}`)}`),
    `${argv.map(shellQuote).join(' ')} </dev/null >${file('log')} 2>&1 &`,
    `identity $! >${file('pid')} || :`,
  ];
  const { code, stderr } = await host.query({
    // An empty environment: etcd, for one, reads its flags from variables too.
    command: 'env',
    args: ['-i', `PATH=${(await host.facts()).env.PATH ?? ''}:/usr/bin:/bin`, 'setsid', 'sh', '-s'],
    input: `{\n${script.join('\n')}\n}\n`,
    signal: undefined,
  });
  if (code === 0) return;
  const hint = "Check the names of its environment variables, and that util-linux's setsid is installed.";
  throw new TkadmError({ code: 'command-failed', message: `Cannot start ${name}: ${stderr.trim()}`, hint });
}

/** Whether the very process that was recorded under this name still runs. */
export async function isRunning(host: HostPort, name: string): Promise<boolean> {
  return signalIfRunning(host, name, '0');
}

/** Asks a process to end, kills it if it will not, and returns whether it was running. */
export async function stop(host: HostPort, gate: Gate, name: string): Promise<boolean> {
  if (!(await isRunning(host, name))) return false;
  await gate.change({ port: 'executor', action: 'run', target: `stop ${name}` }, async () => {
    const elapsed = stopwatch(gate.clock);
    await signalIfRunning(host, name, 'TERM');
    await gate.waitFor({
      what: `${name} to end`,
      timeout: KILL_TIMEOUT,
      hint: `Its process id is the first number in ${host.locate(processFile(name, 'pid'))}.`,
      check: async () => !(await signalIfRunning(host, name, elapsed() < GRACE ? '0' : 'KILL')) || 'it still runs',
    });
  });
  return true;
}

async function signalIfRunning(host: HostPort, name: string, signal: '0' | 'TERM' | 'KILL'): Promise<boolean> {
  const recorded = (await host.readText(processFile(name, 'pid')))?.trim() ?? '';
  const [, pid] = /^([1-9]\d*) \d+ \S+$/.exec(recorded) ?? [];
  if (pid === undefined) return false;
  const script = `${IDENTITY_FUNCTION}\n[ "$(identity "$1")" = "$2" ] || exit 1\nkill -s "$3" "$1" || :`;
  const { code, stderr } = await host.query({ command: 'sh', args: ['-c', script, 'sh', pid, recorded, signal] });
  if (code <= 1) return code === 0;
  // Unknown is not ended: its record would be dropped while it runs.
  const message = `Cannot tell whether ${name} runs: ${stderr.trim() || `sh exited with ${code}`}`;
  throw new TkadmError({ code: 'command-failed', message, hint: 'Run the same command again.' });
}
