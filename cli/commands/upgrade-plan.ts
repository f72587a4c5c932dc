import type { UpgradePlan } from '../../phases/index.js';
import { underOwnName } from '../frame/program-name.js';
import { formatTable } from '../terminal/text.js';

/** An upgrade's plan for people. Scripts read the version from the first line or the last, which are kubeadm's. */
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
  return `[upgrade/versions] Target version: ${version}

tkadm upgrades these:\n${table(false)}

You install these afterwards:\n${table(true)}

To begin, run:\n\n\t${underOwnName(`tkadm upgrade apply ${version}`)}`;
}
