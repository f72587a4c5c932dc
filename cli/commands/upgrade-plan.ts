import type { UpgradePlan } from '../../phases/index.js';
import { formatTable } from '../terminal/text.js';

/** An upgrade's plan for people. */
export function formatPlan(
  { availableUpgrades: [upgrade] }: Pick<UpgradePlan, 'availableUpgrades'>,
  version: string,
): string {
  if (!upgrade) return `Everything is at ${version}. To look at a later version, name it: tkadm upgrade plan VERSION`;
  const table = (isKubelet: boolean): string =>
    formatTable([
      ['COMPONENT', 'NODE', 'CURRENT', 'TARGET'],
      ...upgrade.components
        .filter(({ name }) => (name === 'kubelet') === isKubelet)
        .map(({ name, nodeName = '', currentVersion, newVersion }) => [name, nodeName, currentVersion, newVersion]),
    ]);
  return `tkadm upgrades these:\n${table(false)}

You install these afterwards:\n${table(true)}

To begin, run:\n  tkadm upgrade apply ${version}`;
}
