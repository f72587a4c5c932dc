import type { Contest } from './contest.js';
import type { Lap, Runner } from './race.js';

export interface Spread {
  median: number;
  least: number;
  most: number;
}

/** All turns at one contest. */
export interface Outcome {
  contest: Pick<Contest, 'title' | 'rival' | 'targets'>;
  laps: Record<Runner, Lap[]>;
}

export function spreadOf(values: readonly number[]): Spread {
  const sorted = [...values].sort((a, b) => a - b);
  const at = (index: number): number => sorted.at(index) ?? Number.NaN;
  const middle = (sorted.length - 1) / 2;
  return { median: (at(Math.floor(middle)) + at(Math.ceil(middle))) / 2, least: at(0), most: at(-1) };
}

/** A turn in which a join failed did less work, so its time says nothing. */
export function secondsOf({ laps }: Outcome, runner: Runner): Spread {
  return spreadOf(laps[runner].filter(({ failures }) => failures === 0).map(({ seconds }) => seconds));
}

export function failuresOf({ laps }: Outcome, runner: Runner): number {
  return laps[runner].reduce((sum, { failures }) => sum + failures, 0);
}

export function ratioOf(outcome: Outcome, runner: Runner): number {
  return secondsOf(outcome, runner).median / secondsOf(outcome, 'rival').median;
}

/** The median seconds of each of tkadm's phases, by command. */
export function phasesOf({ laps }: Outcome, runner: Runner): [command: string, phases: [string, number][]][] {
  const commands = new Set(laps[runner].flatMap(({ phases }) => Object.keys(phases)));
  return [...commands].map((command) => {
    const runs = laps[runner].flatMap(({ phases }) => phases[command] ?? []);
    const paths = new Set(runs.flatMap(Object.keys));
    return [command, [...paths].map((path) => [path, spreadOf(runs.map((run) => run[path] ?? 0)).median])];
  });
}
