// The figures as Markdown, which reads well enough in a terminal and is what docs/speed.md holds.

import { availableParallelism, cpus, totalmem } from 'node:os';
import { KUBERNETES_VERSION } from '../hosts/support.js';
import type { Tool } from './race.js';
import { ROUNDS } from './start-up.js';
import { failuresOf, type Outcome, phasesOf, ratioOf, type Spread, secondsOf } from './summary.js';

export interface Figures {
  outcomes: Outcome[];
  /** Milliseconds beyond bare Node, by command. */
  startUp?: Record<string, Spread>;
  /** Megabytes, by command. */
  memory?: Record<string, number>;
}

const MOST_START_UP = 150;
const MOST_MEMORY = 150;
/** Shorter phases are left out of the profile. */
const NOTABLE_SECONDS = 0.05;

export function describeMachine(): string {
  const hardware = `${availableParallelism()} cores (${cpus()[0]?.model}), ${Math.round(totalmem() / 2 ** 30)} GiB`;
  return `${hardware}, Node ${process.versions.node}, Kubernetes and kubeadm ${KUBERNETES_VERSION}`;
}

const verdict = (target: string, isMet: boolean): string => `${target}, ${isMet ? 'met' : 'missed'}`;

function withSpread({ median, least, most }: Spread, digits: number, unit: string): string {
  return `${median.toFixed(digits)} ${unit} (${least.toFixed(digits)} to ${most.toFixed(digits)})`;
}

function timeOf(outcome: Outcome, tool: Tool): string {
  const [seconds, failures] = [secondsOf(outcome, tool), failuresOf(outcome, tool)];
  const time = Number.isNaN(seconds.median) ? 'no whole run' : withSpread(seconds, 1, 's');
  return failures > 0 ? `${time}, failed joins: ${failures}` : time;
}

export function table({ outcomes, startUp = {}, memory = {} }: Figures): string {
  const largest = Object.entries(memory).sort(([, a], [, b]) => b - a);
  const rows = [
    ['Work', 'Runs', 'kubeadm', 'tkadm', 'Ratio', 'Target'],
    ['---', '---', '---', '---', '---', '---'],
    ...outcomes.map((outcome) => {
      const { title, target } = outcome.contest;
      const ratio = ratioOf(outcome);
      const isMet = ratio <= target && failuresOf(outcome, 'tkadm') === 0;
      const times = [timeOf(outcome, 'kubeadm'), timeOf(outcome, 'tkadm')];
      return [title, outcome.laps.tkadm.length, ...times, ratio.toFixed(2), verdict(target.toFixed(2), isMet)];
    }),
    ...Object.entries(startUp).map(([command, cost]) => {
      const target = verdict(`${MOST_START_UP} ms`, cost.median <= MOST_START_UP);
      return [`tkadm ${command}, beyond bare Node`, ROUNDS, '', withSpread(cost, 0, 'ms'), '', target];
    }),
    ...largest.slice(0, 1).map(([command, peak]) => {
      const target = verdict(`${MOST_MEMORY} MB`, peak <= MOST_MEMORY);
      return [`Peak memory of ${largest.length} commands`, 1, '', `${peak.toFixed(0)} MB (${command})`, '', target];
    }),
  ];
  return rows.map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

/** Where tkadm's time and memory went. */
export function profile({ outcomes, memory }: Figures): string {
  const times = outcomes.flatMap((outcome) => [
    `${outcome.contest.title}, median seconds per phase:`,
    ...phasesOf(outcome).map(([command, phases]) => {
      const notable = phases.filter(([, seconds]) => seconds >= NOTABLE_SECONDS);
      return `  ${command}: ${notable.map(([path, seconds]) => `${path} ${seconds.toFixed(2)}`).join(', ')}`;
    }),
  ]);
  const peaks = Object.entries(memory ?? {}).map(([command, peak]) => `  ${command}: ${peak.toFixed(0)}`);
  return [...times, ...(memory ? ['Peak memory in MB:', ...peaks] : [])].join('\n');
}
