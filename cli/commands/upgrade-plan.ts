import type { UpgradePlan } from '../../phases/index.js';
import { underOwnName } from '../frame/program-name.js';
import { formatTable } from '../terminal/text.js';

type Components = UpgradePlan['availableUpgrades'][number]['components'];

/** Beyond this many nodes with the same program at the same version, they share a row. `-o json` names each. */
const MOST_ALIKE = 20;

function rowsFor(components: Components): string[][] {
  const keyOf = ({ name, currentVersion }: Components[number]): string => `${name} ${currentVersion}`;
  const counts = new Map<string, number>();
  for (const one of components) counts.set(keyOf(one), (counts.get(keyOf(one)) ?? 0) + 1);
  return components.flatMap((one) => {
    const count = counts.get(keyOf(one)) ?? 0;
    if (count > MOST_ALIKE) counts.delete(keyOf(one));
    const nodes = count > MOST_ALIKE ? `${count} nodes` : (one.nodeName ?? '');
    return count > 0 ? [[one.name, nodes, one.currentVersion, one.newVersion]] : [];
  });
}

/** An upgrade's plan for people. Scripts read the version from the first line or the last, which are kubeadm's. */
export function formatPlan(
  { availableUpgrades: [upgrade] }: Pick<UpgradePlan, 'availableUpgrades'>,
  version: string,
): string {
  if (!upgrade) return `Everything is at ${version}. To look at a later version, name it: tkadm upgrade plan VERSION`;
  const table = (isKubelet: boolean): string =>
    formatTable([
      ['COMPONENT', 'NODE', 'CURRENT', 'TARGET'],
      ...rowsFor(upgrade.components.filter(({ name }) => (name === 'kubelet') === isKubelet)),
    ]);
  return `[upgrade/versions] Target version: ${version}

tkadm upgrades these:\n${table(false)}

You install these afterwards:\n${table(true)}

To begin, run:\n\n\t${underOwnName(`tkadm upgrade apply ${version}`)}`;
}
