import type { Workflow } from '../../../lib/engine/workflow.js';
import { APPLY_PHASES } from '../../apply/index.js';
import { nodesToDo } from '../../apply/to-do.js';
import { builtIn } from '../shared/built-in.js';
import type { PhasePaths } from '../shared/paths.js';
import { resuming } from '../shared/resume.js';
import { choicesOf, prepareApply } from './prepare.js';
/** What apply returns. */
export interface ApplyResult {
  readonly nodeName: string;
  /** The other nodes on which `tkadm apply` has yet to run. A worker cannot know, and gives none. */
  readonly nodesToDo: readonly string[];
}

/**
 * Adds the given config to the cluster's stored one, and brings this node in line. With none, this node follows the
 * stored one. What the config does not mention stays, unless the option `prune` is set.
 */
export const apply: Workflow<ApplyResult, PhasePaths['apply']> = builtIn({
  name: 'apply',
  phases: APPLY_PHASES,
  first: (context) => resuming(context, choicesOf(context.given)),
  endsAtEmptyPreview: true,
  prepare: prepareApply,
  result: async (context) => ({ nodeName: context.config.node.name, nodesToDo: await nodesToDo(context) }),
});
