// `startControlPlane` beside the least that could do its job: the two programs, on files that are already made.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cp, mkdtemp, readFile, rm } from 'node:fs/promises';
import { Agent, get } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startControlPlane } from 'tkadm/phases';
import { runCommand } from '../hosts/command.js';
import { checkoutDirectory } from '../hosts/places.js';
import { linkPrograms, processesIn } from '../support/programs.js';
import type { Contest } from './contest.js';

const PROBE_INTERVAL = 20;

/** In a new process, so that nothing is loaded or warm from an earlier turn. */
const TIMED_START = `import { startControlPlane } from 'tkadm/phases';
const started = performance.now();
const plane = await startControlPlane({ controllers: false, binDirectory: process.argv[1] });
console.log((performance.now() - started) / 1000);
await plane.stop();`;

/** Copies the keys and certificates of one of tkadm's control planes, and returns its commands with those paths. */
async function finishedFiles(folder: string, binDirectory: string) {
  const { stateDirectory, server, stop } = await startControlPlane({ controllers: false, binDirectory });
  try {
    await cp(join(stateDirectory, 'etc'), join(folder, 'etc'), { recursive: true });
    const pids = await processesIn(stateDirectory);
    const lines = await Promise.all(
      ['etcd', 'kube-apiserver'].map((name) => readFile(`/proc/${pids[name]}/cmdline`, 'utf8')),
    );
    return { server, commands: lines.map((line) => line.replaceAll(stateDirectory, folder).split('\0').slice(0, -1)) };
  } finally {
    await stop();
  }
}

async function timeBarePrograms(folder: string, binDirectory: string): Promise<number> {
  const { server, commands } = await finishedFiles(folder, binDirectory);
  const agent = new Agent({ ca: await readFile(join(folder, 'etc/kubernetes/pki/ca.crt')), keepAlive: true });
  const isReady = (): Promise<boolean> =>
    new Promise((resolve) =>
      get(`${server}/readyz`, { agent }, (answer) =>
        answer.resume().on('end', () => resolve(answer.statusCode === 200)),
      ).on('error', () => resolve(false)),
    );
  const started = performance.now();
  const children = commands.map(([program, ...args]) => spawn(program, args, { stdio: 'ignore' }));
  const exits = children.map((child) => once(child, 'exit'));
  try {
    while (!(await isReady())) {
      const ended = children.find(({ exitCode }) => exitCode !== null);
      if (ended) throw new Error(`${ended.spawnfile} exited with ${ended.exitCode}`);
      await sleep(PROBE_INTERVAL);
    }
    return (performance.now() - started) / 1000;
  } finally {
    agent.destroy();
    for (const child of children) child.kill('SIGKILL');
    await Promise.all(exits);
  }
}

async function timeLibrary(binDirectory: string): Promise<number> {
  const argv = [process.execPath, '--input-type=module', '-e', TIMED_START, binDirectory];
  return Number(await runCommand(argv, { cwd: checkoutDirectory() }));
}

export const PROCESS_CONTEST: Contest = {
  name: 'processes',
  title: '`startControlPlane({ controllers: false })`',
  rival: 'etcd and the API server alone',
  targets: { package: 1.15 },
  runs: 9,
  async run(_lab, race) {
    const folder = await mkdtemp(join(tmpdir(), 'tkadm-bench-'));
    try {
      const binDirectory = await linkPrograms(folder);
      race.record(await (race.isRival ? timeBarePrograms(folder, binDirectory) : timeLibrary(binDirectory)));
    } finally {
      await rm(folder, { recursive: true });
    }
  },
};
