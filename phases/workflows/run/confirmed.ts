// A run that asks before it changes anything.

import { requireConsent } from '../../../lib/engine/confirm.js';
import { chartCourse } from '../../../lib/engine/course.js';
import { prepareContext } from '../../../lib/engine/run.js';
import { withSession } from '../../../lib/engine/session.js';
import type { BuiltInWorkflow } from '../shared/built-in.js';
import { type RunOptions, type RunSummary, runOnce } from './once.js';

/** Previews, asks and runs. What an earlier run left is asked about and done first, since the preview may need it. */
export async function runConfirmed(
  workflow: BuiltInWorkflow,
  options: RunOptions,
  isList = false,
): Promise<RunSummary> {
  const looking = { ...options, dryRun: true, onEvent: undefined };
  const { first, asked } = await withSession(looking, async (session) => {
    const context = prepareContext(session, chartCourse(workflow, { ...options, isList }));
    return { first: await workflow.first?.(context), asked: await workflow.question?.(context) };
  });
  const earlier = first && (await runConfirmed(first, { ...options, config: {}, skip: [], only: undefined }));
  const done = earlier && 'What an earlier run had left unfinished was finished or undone';
  const rest = { ...workflow, first: undefined };
  const withEarlier = (summary: RunSummary): RunSummary => ({
    ...summary,
    dryRun: false,
    phases: [...(earlier?.phases ?? []), ...summary.phases],
    changes: [...(earlier?.changes ?? []), ...summary.changes],
  });

  if (asked) await requireConsent(options, asked, done);
  if (!workflow.question) {
    const onEvent: RunOptions['onEvent'] = (event) => options.onEvent?.({ ...event, preview: true });
    const result = await runOnce(rest, { ...options, dryRun: true, onEvent }, isList);
    const { changes } = result;
    const question = workflow.questionAfter?.(result) ?? 'Make these changes?';
    if (changes.length > 0) await requireConsent(options, { question, changes, result }, done);
    else if (workflow.endsAtEmptyPreview) return withEarlier(result);
  }
  return withEarlier(await runOnce(rest, options, isList));
}
