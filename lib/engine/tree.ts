import { TkadmError } from '../base/errors/error.js';
import { nearest } from '../base/errors/nearest.js';
import { definePhase, type Phase } from './phase.js';

/** A phase, and where it stands in a tree. */
export interface PlacedPhase {
  readonly path: string;
  readonly phase: Phase;
}

/** Every phase of a tree with its path, each parent before its children. */
export function listPhases(phases: readonly Phase[]): PlacedPhase[] {
  return listUnder('', phases);
}

function listUnder(parent: string, phases: readonly Phase[]): PlacedPhase[] {
  return phases.flatMap((phase, index) => {
    const path = pathOf(parent, definePhase(phase));
    if (phases.findIndex(({ name }) => name === phase.name) < index) {
      const hint = 'Give one of them another name, or put it under a parent.';
      throw new TkadmError({ code: 'invalid-phase', message: `Two phases have the path "${path}"`, hint });
    }
    return [{ path, phase }, ...listUnder(path, phase.children ?? [])];
  });
}

export function pathOf(parent: string, phase: Phase): string {
  return parent ? `${parent}/${phase.name}` : phase.name;
}

/** Whether `path` is `ancestor`, or lies beneath it. */
export function isWithin(path: string, ancestor: string): boolean {
  return path === ancestor || path.startsWith(`${ancestor}/`);
}

/** The phase at a path. `certs/all` is `certs`. An unknown path fails, and the nearest is suggested. */
export function findPhase(phases: readonly Phase[], wanted: string): PlacedPhase {
  const all = listPhases(phases);
  const found = all.find(({ path, phase }) => path === wanted || (phase.children && `${path}/all` === wanted));
  if (found) return found;
  const paths = all.map(({ path }) => path);
  const guess = nearest(wanted, paths) ?? paths.findLast((path) => path.endsWith(`/${wanted}`));
  throw new TkadmError({
    code: 'unknown-phase',
    message: `There is no phase "${wanted}"`,
    hint: guess ? `Did you mean "${guess}"?` : `The phases are: ${phases.map(({ name }) => name).join(', ')}.`,
  });
}
