// A planned node may take other steps than the workflow that was asked for.

import type { Reporter } from '../../../lib/base/effects/events.js';
import type { Course } from '../../../lib/engine/course.js';
import { chartCourse } from '../../../lib/engine/course.js';
import { listPhases } from '../../../lib/engine/tree.js';
import type { Workflow } from '../../../lib/engine/workflow.js';
import type { Choice } from '../shared/built-in.js';
/** The course through the chosen workflow, with the skips and removals whose paths it has too. */
export function plannedCourse({ workflow, config }: Choice<object>, asked: Course, report: Reporter): Course {
  warnOfLostPhases(asked, workflow, report);
  const paths = listPhases(workflow.phases).map(({ path }) => path);
  const skip = [...asked.skipped, ...lostEdits(asked.workflow, workflow, 'omitted')];
  return chartCourse(workflow, { config, only: asked.only, skip: skip.filter((path) => paths.includes(path)) });
}

/** They are not carried over: a path that both workflows have may mean another thing there, as on an etcd node. */
function warnOfLostPhases({ workflow: asked, paths }: Course, chosen: Workflow, report: Reporter): void {
  for (const path of lostEdits(asked, chosen, 'added').filter((added) => paths.includes(added))) {
    report.warn(`The phase ${path} will not run, since this node takes other steps than those it was added to`, {
      subject: path,
      hint: `If this node needs it, run the workflow again with \`only: '${path}'\`.`,
    });
  }
}

/** The paths that composing changed in the workflow that was asked for, unless the chosen one was made from that. */
function lostEdits(asked: Workflow, chosen: Workflow, kind: 'added' | 'omitted'): string[] {
  return (asked[kind] ?? []).filter((edit) => !chosen[kind]?.includes(edit)).map(({ path }) => path);
}
