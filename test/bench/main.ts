// npm run bench [-- --runs N] [--only NAME,…] [--chart FILE]

import { writeFile } from 'node:fs/promises';
import { parseArgs } from 'node:util';
import { allFinished } from '../hosts/command.js';
import { recentLogs } from '../hosts/diagnostics.js';
import { Lab } from '../hosts/lab.js';
import { whyNoHosts } from '../hosts/support.js';
import { chart } from './chart.js';
import { CLUSTER_CONTESTS } from './cluster-contests.js';
import { type Contest, runnersOf } from './contest.js';
import { buildExecutable } from './executable.js';
import { measureMemory } from './memory.js';
import { NODE_CONTESTS } from './node-contests.js';
import { PROCESS_CONTEST } from './process-contest.js';
import { Race } from './race.js';
import { describeMachine, type Figures, profile, tables } from './report.js';
import { measureCrowd, measureFleet } from './scale.js';
import { measureStartUp } from './start-up.js';
import type { Outcome } from './summary.js';

const CONTESTS = [...NODE_CONTESTS, ...CLUSTER_CONTESTS, PROCESS_CONTEST];
const MEASURES = { memory: measureMemory, crowd: measureCrowd, fleet: measureFleet };
const NAMES = [...CONTESTS.map(({ name }) => name), ...Object.keys(MEASURES), 'start-up'];
/** A turn that takes this many times as long as the runner's fastest has met some trouble, which its logs may show. */
const SUSPICIOUS = 1.8;

function readArguments(): { runs?: number; only: string[]; chartFile?: string } {
  const text = { type: 'string' } as const;
  const { values } = parseArgs({ options: { runs: text, only: text, chart: text } });
  const runs = values.runs === undefined ? undefined : Number(values.runs);
  if (runs !== undefined && (!Number.isInteger(runs) || runs < 1))
    throw new Error(`--runs takes a whole number above 0, not "${values.runs}"`);
  const only = values.only?.split(',') ?? NAMES;
  const unknown = only.find((name) => !NAMES.includes(name));
  if (unknown !== undefined) throw new Error(`--only takes some of ${NAMES.join(',')}, not "${unknown}"`);
  return { runs, only, chartFile: values.chart };
}

async function hold(contest: Contest, lab: Lab, runs = contest.runs): Promise<Outcome> {
  const laps: Outcome['laps'] = { rival: [], package: [], executable: [] };
  const runners = runnersOf(contest);
  for (let run = 1; run <= runs; run++) {
    for (const runner of runners) {
      const race = new Race(runner);
      await contest.run(lab, race);
      const lap = race.lap();
      console.error(`${contest.name}, run ${run} of ${runs}: ${runner} ${lap.seconds.toFixed(1)} s`);
      if (laps[runner].some(({ seconds }) => lap.seconds > SUSPICIOUS * seconds))
        console.error((await allFinished(lab.hosts.map(recentLogs))).join('\n'));
      laps[runner].push(lap);
      await removeHosts(lab);
    }
    // Each goes first in turn, so that none always finds the caches warm.
    runners.push(...runners.splice(0, 1));
  }
  return { contest, laps };
}

function removeHosts(lab: Lab): Promise<unknown> {
  return allFinished(lab.hosts.map((host) => host.destroy()));
}

/** Work that fails is reported and left out, since the rest is still worth its time. */
async function measureOnHosts(figures: Figures, only: readonly string[], runs?: number): Promise<void> {
  const obstacle = whyNoHosts();
  if (obstacle) throw new Error(`Only \`--only start-up\` can run here: ${obstacle}.`);
  const lab = await Lab.open();
  try {
    for (const contest of CONTESTS.filter(({ name }) => only.includes(name))) {
      await hold(contest, lab, runs).then((outcome) => figures.outcomes.push(outcome), fail);
      await removeHosts(lab);
    }
    for (const [name, measure] of Object.entries(MEASURES).filter(([name]) => only.includes(name))) {
      figures[name] = await measure(lab).catch(fail);
      await removeHosts(lab);
    }
  } finally {
    await lab.close();
  }
}

function fail(error: unknown): void {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
}

try {
  const { runs, only, chartFile } = readArguments();
  const figures: Figures = { outcomes: [] };
  const executable = await buildExecutable();
  if (only.includes('start-up')) figures.startUp = await measureStartUp(executable);
  if (only.some((name) => name !== 'start-up')) await measureOnHosts(figures, only, runs);
  console.log([describeMachine(), ...tables(figures), profile(figures)].join('\n\n'));
  if (chartFile) await writeFile(chartFile, chart(figures.outcomes));
} catch (error) {
  fail(error);
}
