// npm run bench [-- --runs N] [--only NAME,…] [--chart FILE]

import { writeFile } from 'node:fs/promises';
import { parseArgs } from 'node:util';
import { allFinished } from '../hosts/command.js';
import { Lab } from '../hosts/lab.js';
import { whyNoHosts } from '../hosts/support.js';
import { chart } from './chart.js';
import { CONTESTS, type Contest } from './contests.js';
import { measureMemory } from './memory.js';
import { Race, TOOLS } from './race.js';
import { describeMachine, type Figures, profile, table } from './report.js';
import { measureStartUp } from './start-up.js';
import type { Outcome } from './summary.js';

const NAMES = [...CONTESTS.map(({ name }) => name), 'start-up', 'memory'];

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
  const laps: Outcome['laps'] = { kubeadm: [], tkadm: [] };
  for (let run = 1; run <= runs; run++) {
    // Each goes first in turn, so that neither always finds the caches warm.
    for (const tool of run % 2 === 1 ? TOOLS : [...TOOLS].reverse()) {
      const race = new Race(tool);
      await contest.run(lab, race);
      laps[tool].push(race.lap());
      console.error(`${contest.name}, run ${run} of ${runs}: ${tool} ${race.lap().seconds.toFixed(1)} s`);
      await allFinished(lab.hosts.map((host) => host.destroy()));
    }
  }
  return { contest, laps };
}

async function measureOnHosts(figures: Figures, only: readonly string[], runs?: number): Promise<void> {
  const obstacle = whyNoHosts();
  if (obstacle) throw new Error(`Only \`--only start-up\` can run here: ${obstacle}.`);
  const lab = await Lab.open();
  try {
    for (const contest of CONTESTS.filter(({ name }) => only.includes(name)))
      figures.outcomes.push(await hold(contest, lab, runs));
    if (only.includes('memory')) figures.memory = await measureMemory(lab);
  } finally {
    await lab.close();
  }
}

try {
  const { runs, only, chartFile } = readArguments();
  const figures: Figures = { outcomes: [] };
  if (only.includes('start-up')) figures.startUp = await measureStartUp();
  try {
    if (only.some((name) => name !== 'start-up')) await measureOnHosts(figures, only, runs);
  } finally {
    // What was measured before a failure took long, and is still worth having.
    console.log(`${describeMachine()}. Medians, with the least and the most.\n`);
    console.log(`${table(figures)}\n\n${profile(figures)}`);
  }
  if (chartFile) await writeFile(chartFile, chart(figures.outcomes));
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
}
