import type { OutputsOf, Phase } from './phase.js';
import { findPhase, isWithin, listPhases, pathOf } from './tree.js';
import type { PathIn, Workflow } from './workflow.js';

/** A workflow with more phases: its result has their outputs, and its paths have their names. */
export type Composed<Result extends object, Path extends string, Added extends Phase> = Workflow<
  Result & OutputsOf<Added>,
  Path | `${'' | `${string}/`}${Added['name']}${'' | `/${string}`}`
>;

/** A new workflow with phases put before the one at `path`, as its siblings. */
export function insertBefore<
  Result extends object,
  Path extends string = string,
  At extends string = string,
  const Added extends readonly Phase[] = Phase[],
>(workflow: Workflow<Result, Path>, path: PathIn<Path, At>, ...phases: Added): Composed<Result, Path, Added[number]> {
  return splice(workflow, path, phases, (found, added) => [...added, found]);
}

/** A new workflow with phases put after the one at `path`, as its siblings. */
export function insertAfter<
  Result extends object,
  Path extends string = string,
  At extends string = string,
  const Added extends readonly Phase[] = Phase[],
>(workflow: Workflow<Result, Path>, path: PathIn<Path, At>, ...phases: Added): Composed<Result, Path, Added[number]> {
  return splice(workflow, path, phases, (found, added) => [found, ...added]);
}

/** A new workflow with other phases in place of the one at `path`. */
export function replacePhase<
  Result extends object,
  Path extends string = string,
  At extends string = string,
  const Added extends readonly Phase[] = Phase[],
>(workflow: Workflow<Result, Path>, path: PathIn<Path, At>, ...phases: Added): Composed<Result, Path, Added[number]> {
  const found = findPhase(workflow.phases, path);
  const gone = listPhases(workflow.phases).filter((placed) => isWithin(placed.path, found.path));
  return {
    ...splice<Result & OutputsOf<Added[number]>>(workflow, path, phases, (_found, added) => added),
    omitted: [...(workflow.omitted ?? []), ...gone],
  };
}

/** A new workflow without the phase at `path`. */
export function removePhase<Result extends object, Path extends string = string, At extends string = string>(
  workflow: Workflow<Result, Path>,
  path: PathIn<Path, At>,
): Workflow<Result, Path> {
  return replacePhase<Result>(workflow, path);
}

function splice<Result extends object>(
  workflow: Workflow,
  wanted: string,
  given: readonly Phase[],
  edit: (found: Phase, added: Phase[]) => Phase[],
): Workflow<Result> {
  const { path } = findPhase(workflow.phases, wanted);
  const place = path.split('/').slice(0, -1).join('/');
  // A parent's `rerun` was chosen for its own children.
  const added = given.map((phase): Phase => (place && !phase.rerun ? { ...phase, rerun: 'converge' } : phase));
  const rebuild = (phases: readonly Phase[], parent: string): Phase[] =>
    phases.flatMap((phase) => {
      const here = pathOf(parent, phase);
      if (here === path) return edit(phase, added);
      return path.startsWith(`${here}/`) ? [{ ...phase, children: rebuild(phase.children ?? [], here) }] : [phase];
    });
  const phases = rebuild(workflow.phases, '');
  // Listing fails on a name that is now there twice.
  listPhases(phases);
  const placed = added.map((phase) => ({ path: pathOf(place, phase), phase }));
  return { ...(workflow as Workflow<Result>), phases, added: [...(workflow.added ?? []), ...placed] };
}
