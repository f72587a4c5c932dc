import type { Phase } from '../../../lib/engine/phase.js';
import type { Workflow } from '../../../lib/engine/workflow.js';
import type { ResolvedCluster } from '../../../lib/model/config/resolved.js';
import { othersToDo, UPGRADE_APPLY_PHASES, UPGRADE_NODE_PHASES } from '../../upgrade/index.js';
import { settingsOf } from '../../upgrade/settings.js';
import { builtIn } from '../shared/built-in.js';
import type { PhasePaths } from '../shared/paths.js';
import { resuming } from '../shared/resume.js';
import { prepareUpgrade } from './prepare.js';
/** What an upgrade returns. */
export interface UpgradeResult {
  readonly nodeName: string;
  readonly kubernetesVersion: string;
  /** The cluster's config at that version. */
  readonly cluster: ResolvedCluster;
  /** The other control planes that are still at another version. A worker cannot know, and gives none. */
  readonly controlPlanesToDo: readonly string[];
}

function upgradeWorkflow(command: 'apply' | 'node', phases: readonly Phase[]): Workflow<UpgradeResult> {
  return builtIn<UpgradeResult>({
    name: `upgrade ${command}`,
    phases,
    runSettings: (config) => settingsOf(config, command),
    first: (context) =>
      resuming(context, { ...settingsOf(context.given, command), timeouts: context.given.upgrade?.timeouts }),
    questionAfter: ({ nodeName, kubernetesVersion }) => `Upgrade ${nodeName} to ${kubernetesVersion}?`,
    prepare: (context) => prepareUpgrade(context, command),
    async result(context): Promise<UpgradeResult> {
      const { cluster, node } = context.config;
      return {
        nodeName: node.name,
        kubernetesVersion: cluster.kubernetesVersion,
        cluster,
        controlPlanesToDo: await othersToDo(context),
      };
    },
  });
}

/** Upgrades the first control plane to `upgrade.apply.kubernetesVersion`, and stores that version. */
export const upgradeApply: Workflow<UpgradeResult, PhasePaths['upgradeApply']> = upgradeWorkflow(
  'apply',
  UPGRADE_APPLY_PHASES,
);

/** Upgrades any other node to the version that the cluster stores. */
export const upgradeNode: Workflow<UpgradeResult, PhasePaths['upgradeNode']> = upgradeWorkflow(
  'node',
  UPGRADE_NODE_PHASES,
);
