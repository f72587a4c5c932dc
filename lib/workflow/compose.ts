import type { Phase } from './phase.js';
import { findPhase, listPhases, pathOf } from './tree.js';
import type { Workflow } from './workflow.js';

/** A new workflow with phases put before the one at `path`, as its siblings. */
export function insertBefore<Result extends object>(
  workflow: Workflow<Result>,
  path: string,
  ...phases: Phase[]
): Workflow<Result> {
  return splice(workflow, path, (found) => [...phases, found]);
}

/** A new workflow with phases put after the one at `path`, as its siblings. */
export function insertAfter<Result extends object>(
  workflow: Workflow<Result>,
  path: string,
  ...phases: Phase[]
): Workflow<Result> {
  return splice(workflow, path, (found) => [found, ...phases]);
}

/** A new workflow with other phases in place of the one at `path`. */
export function replacePhase<Result extends object>(
  workflow: Workflow<Result>,
  path: string,
  ...phases: Phase[]
): Workflow<Result> {
  const gone = listPhases([findPhase(workflow.phases, path).phase]).map(({ phase }) => phase);
  return { ...splice(workflow, path, () => phases), omitted: [...(workflow.omitted ?? []), ...gone] };
}

/** A new workflow without the phase at `path`. */
export function removePhase<Result extends object>(workflow: Workflow<Result>, path: string): Workflow<Result> {
  return replacePhase(workflow, path);
}

function splice<Result extends object>(
  workflow: Workflow<Result>,
  wanted: string,
  edit: (found: Phase) => Phase[],
): Workflow<Result> {
  const { path } = findPhase(workflow.phases, wanted);
  const rebuild = (phases: readonly Phase[], parent: string): Phase[] =>
    phases.flatMap((phase) => {
      const here = pathOf(parent, phase);
      if (here === path) return edit(phase);
      return path.startsWith(`${here}/`) ? [{ ...phase, children: rebuild(phase.children ?? [], here) }] : [phase];
    });
  const phases = rebuild(workflow.phases, '');
  // Listing fails on a name that is now there twice.
  listPhases(phases);
  return { ...workflow, phases };
}
