// Kills that need no list of a command's phases: each comes a moment after some line of its output.

import { setTimeout } from 'node:timers/promises';
import type { TestHost } from '../hosts/index.js';

export interface LinePoint {
  /** How many lines the command has printed. */
  readonly lines: number;
  readonly milliseconds: number;
}

/** Most kills follow their line closely, since changes come in quick succession. The others land in a wait. */
const LONGEST_DELAY = 2_000;

/** A preview comes all at once and changes nothing, so its lines do not count. */
function countLines(output: string): number {
  return output.match(/^(?!.* Would )\S.*\n/gm)?.length ?? 0;
}

/** A point among the lines that a whole run has printed. */
export function linePoint(output: string, random: () => number): LinePoint {
  const lines = 1 + Math.floor(random() * (countLines(output) - 1));
  return { lines, milliseconds: Math.floor(random() ** 4 * LONGEST_DELAY) };
}

/** Runs tkadm and kills it at the point. Returns what it had printed, or nothing if it had already ended well. */
export async function killAtLine(
  host: TestHost,
  args: readonly string[],
  point: LinePoint,
): Promise<string | undefined> {
  const running = host.spawn(['tkadm', ...args]);
  let hasEnded = false;
  const result = running.result.finally(() => {
    hasEnded = true;
  });
  while (!hasEnded && countLines(running.output()) < point.lines) await setTimeout(2);
  await setTimeout(point.milliseconds);
  await running.kill('SIGKILL');
  const { code } = await result;
  if (code !== 0 && code !== 137) throw new Error(`${args.join(' ')} failed on ${host.name}:\n${running.output()}`);
  return code === 0 ? undefined : running.output();
}
