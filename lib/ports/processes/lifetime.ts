// Starting and stopping processes that outlive tkadm.

import type { Gate } from '../../base/effects/gate.js';
import { TkadmError } from '../../base/errors/error.js';
import { shellQuote } from '../../base/shell.js';
import { stopwatch } from '../../base/time/clock.js';
import type { HostPort } from '../host/port.js';
import { dialectOf } from './dialects.js';
import { PROCESSES_DIRECTORY, processFile } from './record.js';

const GRACE = 2_000;
const KILL_TIMEOUT = 10_000;

/** What a process is started with. */
export interface Launch {
  readonly argv: readonly string[];
  readonly env: Readonly<Record<string, string>>;
}

/** Starts a process in a group of its own. The shell records it, so that killing tkadm cannot leave one unrecorded. */
export async function launch(host: HostPort, name: string, { argv, env }: Launch): Promise<void> {
  const file = (kind: Parameters<typeof processFile>[1]): string => shellQuote(host.locate(processFile(name, kind)));
  const facts = await host.facts();
  const { functions, detachedShell, needs } = dialectOf(facts.platform);
  const script = [
    functions,
    `umask 077; enter ${shellQuote(host.locate(PROCESSES_DIRECTORY))} || exit`,
    `[ ! -f ${file('log')} ] || mv -f ${file('log')} ${file('previous.log')}`,
    ...Object.entries(env).map(([variable, value]) => `export ${shellQuote(`${variable}=${value}`)}`),
    `${argv.map(shellQuote).join(' ')} </dev/null >${file('log')} 2>&1 &`,
    `identity $! >${file('pid')} || :`,
  ];
  const { code, stderr } = await host.query({
    // An empty environment: etcd, for one, reads its flags from variables too.
    command: 'env',
    args: ['-i', `PATH=${facts.env.PATH ?? ''}:/usr/bin:/bin`, ...detachedShell],
    input: `{\n${script.join('\n')}\n}\n`,
    signal: undefined,
  });
  if (code === 0) return;
  const hint = `Check the names of its environment variables, and that this host has ${needs}.`;
  throw new TkadmError({ code: 'command-failed', message: `Cannot start ${name}: ${stderr.trim()}`, hint });
}

/** Whether the very process that was recorded under this name still runs. */
export async function isRunning(host: HostPort, name: string): Promise<boolean> {
  return (await groupOf(host, name)) !== undefined;
}

/** Asks a process and those it started to end, kills them if they will not, and returns whether it was running. */
export async function stop(host: HostPort, gate: Gate, name: string): Promise<boolean> {
  const group = await groupOf(host, name);
  if (group === undefined) return false;
  const outlives = async (signal: '0' | 'TERM' | 'KILL'): Promise<boolean> =>
    (await callFunction(host, name, ['signal_group', signal, group])) !== undefined;
  await gate.change({ port: 'executor', action: 'run', target: `stop ${name}` }, async () => {
    const elapsed = stopwatch(gate.clock);
    await outlives('TERM');
    await gate.waitFor({
      what: `${name} to end`,
      timeout: KILL_TIMEOUT,
      hint: `Its process group is ${group}.`,
      check: async () => !(await outlives(elapsed() < GRACE ? '0' : 'KILL')) || 'it still runs',
    });
  });
  return true;
}

async function groupOf(host: HostPort, name: string): Promise<string | undefined> {
  const recorded = (await host.readText(processFile(name, 'pid')))?.trim() ?? '';
  const { record } = dialectOf((await host.facts()).platform);
  return record.test(recorded) ? callFunction(host, name, ['group_of', recorded]) : undefined;
}

/** What one of the shell functions prints, or nothing if the process has ended. */
async function callFunction(host: HostPort, name: string, call: readonly string[]): Promise<string | undefined> {
  const { functions } = dialectOf((await host.facts()).platform);
  const script = `PATH=$PATH:/usr/bin:/bin\n${functions}\nenter "$1" || exit 2\nshift\n"$@"`;
  const args = ['-c', script, 'sh', host.locate(PROCESSES_DIRECTORY), ...call];
  const { code, stdout, stderr } = await host.query({ command: 'sh', args });
  if (code <= 1) return code === 0 ? stdout.trim() : undefined;
  // Unknown is not ended: its record would be dropped while it runs.
  const message = `Cannot tell whether ${name} runs: ${stderr.trim() || `sh exited with ${code}`}`;
  throw new TkadmError({ code: 'command-failed', message, hint: 'Run the same command again.' });
}
