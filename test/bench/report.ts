// The figures as Markdown, which reads well enough in a terminal and is what docs/speed.md holds.

import { availableParallelism, cpus, totalmem } from 'node:os';
import { KUBERNETES_VERSION } from '../hosts/support.js';
import { runnersOf } from './contest.js';
import { EXECUTABLE_NODE } from './executable.js';
import type { Runner } from './race.js';
import type { CrowdFigures, FleetFigures } from './scale.js';
import type { StartUp } from './start-up.js';
import { failuresOf, type Outcome, phasesOf, ratioOf, type Spread, secondsOf } from './summary.js';

export interface Figures {
  outcomes: Outcome[];
  startUp?: StartUp;
  /** Megabytes, by command. */
  memory?: Record<string, number>;
  crowd?: CrowdFigures[];
  fleet?: FleetFigures[];
}

type Row = readonly (string | number)[];

/** Shorter phases are left out of the profile. */
const NOTABLE_SECONDS = 0.05;

export function describeMachine(): string {
  const hardware = `${availableParallelism()} cores (${cpus()[0]?.model}), ${Math.round(totalmem() / 2 ** 30)} GiB`;
  const nodes = `the package on Node ${process.versions.node}, the executable built with Node ${EXECUTABLE_NODE}`;
  return `${hardware}, Kubernetes and kubeadm ${KUBERNETES_VERSION}, ${nodes}. Medians, with the least and the most.`;
}

function withSpread({ median, least, most }: Spread, digits: number, unit: string): string {
  const range = least === most ? '' : ` (${least.toFixed(digits)} to ${most.toFixed(digits)})`;
  return `${median.toFixed(digits)} ${unit}${range}`;
}

function timeOf(outcome: Outcome, runner: Runner): string {
  const [seconds, failures] = [secondsOf(outcome, runner), failuresOf(outcome, runner)];
  const time = Number.isNaN(seconds.median) ? 'no whole run' : withSpread(seconds, 1, 's');
  return failures > 0 ? `${time}, failed joins: ${failures}` : time;
}

/** The rows of one of tkadm's runners, for the contests that it took part in. */
function contestRows(outcomes: readonly Outcome[], runner: Exclude<Runner, 'rival'>): Row[] {
  return outcomes.flatMap((outcome) => {
    const { title, rival, targets } = outcome.contest;
    const [target, ratio] = [targets[runner], ratioOf(outcome, runner)];
    if (target === undefined) return [];
    const verdict = `${target.toFixed(2)}, ${ratio <= target && failuresOf(outcome, runner) === 0 ? 'met' : 'missed'}`;
    const times = [timeOf(outcome, 'rival'), timeOf(outcome, runner)];
    return [[title, outcome.laps[runner].length, rival, ...times, ratio.toFixed(2), verdict]];
  });
}

/** Nothing, if there are no rows. */
function table(head: Row, rows: readonly Row[]): string[] {
  const lines = [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`);
  return rows.length > 0 ? [lines.join('\n')] : [];
}

export function tables({ outcomes, startUp = {}, memory = {}, crowd = [], fleet = [] }: Figures): string[] {
  const compared = ['Runs', 'Compared with', 'Its time', 'tkadm', 'Ratio', 'Target'];
  const milliseconds = (spread?: Spread): string => (spread ? withSpread(spread, 0, 'ms') : '');
  return [
    ...table(['Work, with the package', ...compared], contestRows(outcomes, 'package')),
    ...table(['Work, with the executable', ...compared], contestRows(outcomes, 'executable')),
    ...table(
      ['Command', 'Package', 'Executable'],
      Object.entries(startUp).map(([command, times]) => [
        `\`${command}\``,
        milliseconds(times.package),
        milliseconds(times.executable),
      ]),
    ),
    ...table(
      ['Command', 'Peak memory'],
      Object.entries(memory).map(([command, peak]) => [`\`${command}\``, `${peak.toFixed(0)} MB`]),
    ),
    ...table(
      ['Command, with 5,000 Nodes and 5,000 CSRs', 'Peak memory', 'Lines printed', 'Time'],
      crowd.map(({ command, megabytes, lines, seconds }) => [
        `\`${command}\``,
        `${megabytes.toFixed(0)} MB`,
        lines,
        `${seconds.toFixed(1)} s`,
      ]),
    ),
    ...table(
      ['Hosts in `cluster status`', 'Most connections at once', 'Time', 'For each host'],
      fleet.map(({ hosts, connections, seconds }) => [
        hosts,
        connections,
        `${seconds.toFixed(1)} s`,
        `${((1000 * seconds) / hosts).toFixed(0)} ms`,
      ]),
    ),
  ];
}

/** Where tkadm's time went. */
export function profile({ outcomes }: Figures): string {
  const lines = outcomes.flatMap((outcome) =>
    runnersOf(outcome.contest).flatMap((runner) =>
      phasesOf(outcome, runner).map(([command, phases]) => {
        const notable = phases.filter(([, seconds]) => seconds >= NOTABLE_SECONDS);
        const times = notable.map(([path, seconds]) => `${path} ${seconds.toFixed(2)}`);
        return `${outcome.contest.title}; ${runner}; ${command}: ${times.join(', ')}`;
      }),
    ),
  );
  return lines.length > 0 ? ['Median seconds for each phase:', ...lines].join('\n') : '';
}
