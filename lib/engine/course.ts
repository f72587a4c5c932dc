import type { Config } from '../model/config/config.js';
import { findPhase, isWithin, listPhases } from './tree.js';
import type { Workflow } from './workflow.js';

interface Selection {
  readonly config?: Config;
  readonly skip?: readonly string[];
  readonly only?: string;
  readonly isList?: boolean;
}

/** The way that one run takes through a workflow. */
export interface Course {
  readonly workflow: Workflow;
  /** False for a single phase, or a bare list of them. */
  readonly isWhole: boolean;
  readonly isList: boolean;
  readonly given: Config;
  readonly only: string | undefined;
  /** The phases that will run, and their parents. */
  readonly paths: readonly string[];
  readonly skipped: readonly string[];
}

export function chartCourse(
  workflow: Workflow,
  { config = {}, skip = [], only: single, isList = false }: Selection,
): Course {
  const resolve = (path: string): string => findPhase(workflow.phases, path).path;
  const only = single === undefined ? undefined : resolve(single);
  const asked = [...skip, ...(workflow.runSettings?.(config)?.skipPhases ?? [])]
    .map((path) => path.trim())
    .filter(Boolean)
    .map(resolve);
  const all = listPhases(workflow.phases);
  const isAsked = (path: string): boolean => asked.some((ancestor) => isWithin(path, ancestor));
  // Naming a phase outweighs a config that skips it: that is how a skipped phase is run later.
  const isSkipped = (path: string): boolean =>
    isAsked(path) && !(only !== undefined && isAsked(only) && isChosen(path));
  const isChosen = (path: string): boolean => only === undefined || isWithin(path, only) || isWithin(only, path);

  const kept = all.filter(({ path }) => !isSkipped(path));
  const omitted = [...all.filter(({ path }) => isSkipped(path)), ...(workflow.omitted ?? [])].map(({ phase }) => phase);
  return {
    workflow,
    isWhole: !isList && only === undefined,
    isList,
    given: omitted
      .filter((phase) => !kept.some((other) => other.phase.whenOmitted === phase.whenOmitted))
      .reduce((given, phase) => phase.whenOmitted?.(given) ?? given, config),
    only,
    paths: kept.map(({ path }) => path).filter(isChosen),
    skipped: all.map(({ path }) => path).filter((path) => isSkipped(path) && isChosen(path)),
  };
}
