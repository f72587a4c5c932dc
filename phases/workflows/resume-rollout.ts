import type { ConfirmOptions } from '../../lib/engine/confirm.js';
import type { SessionOptions } from '../../lib/engine/session.js';
import { withSession } from '../../lib/engine/session.js';
import { run } from './run/run.js';
import { resuming } from './shared/resume.js';
/**
 * Finishes or undoes a rollout that was stopped on this node, if there is one. Upgrades and `apply` begin with this,
 * but their dry runs cannot, and fail with `unfinished-work` until it is done.
 */
export async function resumeRollout(options: SessionOptions & ConfirmOptions = {}): Promise<void> {
  const workflow = await withSession(options, (session) => resuming(session, {}));
  if (workflow) await run(workflow, options);
}
