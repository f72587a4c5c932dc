import type { Contest } from './contests.js';
import type { Lap, Tool } from './race.js';

export interface Spread {
  median: number;
  least: number;
  most: number;
}

/** All turns of both tools at one contest. */
export interface Outcome {
  contest: Pick<Contest, 'title' | 'target'>;
  laps: Record<Tool, Lap[]>;
}

export function spreadOf(values: readonly number[]): Spread {
  const sorted = [...values].sort((a, b) => a - b);
  const at = (index: number): number => sorted.at(index) ?? Number.NaN;
  const middle = (sorted.length - 1) / 2;
  return { median: (at(Math.floor(middle)) + at(Math.ceil(middle))) / 2, least: at(0), most: at(-1) };
}

/** A turn in which a join failed did less work, so its time says nothing. */
export function secondsOf({ laps }: Outcome, tool: Tool): Spread {
  return spreadOf(laps[tool].filter(({ failures }) => failures === 0).map(({ seconds }) => seconds));
}

export function failuresOf({ laps }: Outcome, tool: Tool): number {
  return laps[tool].reduce((sum, { failures }) => sum + failures, 0);
}

export function ratioOf(outcome: Outcome): number {
  return secondsOf(outcome, 'tkadm').median / secondsOf(outcome, 'kubeadm').median;
}

/** The median seconds of each of tkadm's phases, by command. */
export function phasesOf({ laps }: Outcome): [command: string, phases: [string, number][]][] {
  const commands = new Set(laps.tkadm.flatMap(({ phases }) => Object.keys(phases)));
  return [...commands].map((command) => {
    const runs = laps.tkadm.flatMap(({ phases }) => phases[command] ?? []);
    const paths = new Set(runs.flatMap(Object.keys));
    return [command, [...paths].map((path) => [path, spreadOf(runs.map((run) => run[path] ?? 0)).median])];
  });
}
