// `tkadm cluster apply` beside a script that runs kubeadm, both from a workstation through sshd and sudo.

import { allFinished } from '../hosts/command.js';
import type { TestHost } from '../hosts/host.js';
import { programPath } from '../hosts/install/programs.js';
import type { Lab } from '../hosts/lab.js';
import { onHost } from '../hosts/places.js';
import { KUBERNETES_VERSION, PREVIOUS_KUBERNETES_VERSION } from '../hosts/support.js';
import { programsFolder, useKubeletFile } from '../support/kubelets.js';
import { documentsFor, FILE, FIVE, nodeLines, upWithWorkstation, writeClusterFile } from '../support/whole-cluster.js';
import type { Contest } from './contest.js';
import { creationScript, upgradeScript } from './kubeadm-scripts.js';

const APPLY = ['tkadm', 'cluster', 'apply', '--yes', `--config=${FILE}`];
const asScript = (text: string): string[] => ['sh', '-ec', text];

/** Five hosts of this version, and a workstation whose file asks for the newer one. */
async function fiveHosts(lab: Lab, version: string) {
  const { cp1, cp2, cp3, w1, w2, all, desk, endpoint } = await upWithWorkstation(lab, FIVE, { version });
  const programs = onHost(await programsFolder(KUBERNETES_VERSION));
  const { Inventory, ...documents } = documentsFor(all, endpoint);
  await writeClusterFile(desk, { ...documents, Inventory: { ...Inventory, programs } });
  return { cp1, all, desk, endpoint, programs, machines: { controlPlanes: [cp1, cp2, cp3], workers: [w1, w2] } };
}

/** A command that returned before it kept its promise would win unfairly. */
async function checkNodes(controlPlane: TestHost): Promise<void> {
  const wanted = Object.keys(FIVE).map((name) => `${name} v${KUBERNETES_VERSION} True`);
  const found = await nodeLines(controlPlane);
  if (`${found}` !== `${wanted}`) throw new Error(`The nodes were left as: ${found.join(', ')}`);
}

export const CLUSTER_CONTESTS: readonly Contest[] = [
  {
    name: 'cluster-create',
    title: '`cluster apply`, five new nodes',
    rival: 'kubeadm over SSH',
    targets: { package: 0.6 },
    runs: 3,
    async run(lab, race) {
      const { cp1, all, desk, endpoint, machines } = await fiveHosts(lab, KUBERNETES_VERSION);
      await race.start(all);
      await race.run(desk, race.isRival ? asScript(creationScript(machines, KUBERNETES_VERSION, endpoint)) : APPLY);
      await checkNodes(cp1);
    },
  },
  {
    name: 'cluster-upgrade',
    title: '`cluster apply`, upgrading those five',
    rival: 'kubeadm over SSH',
    targets: { package: 0.25 },
    runs: 1,
    async run(lab, race) {
      const { cp1, all, desk, endpoint, programs, machines } = await fiveHosts(lab, PREVIOUS_KUBERNETES_VERSION);
      await allFinished(all.map(useKubeletFile));
      await allFinished(all.map((host) => host.installKubeadmDropIn()));
      await desk.run(asScript(creationScript(machines, PREVIOUS_KUBERNETES_VERSION, endpoint)));
      await allFinished(all.map((host) => host.use(KUBERNETES_VERSION, { only: 'images' })));
      const newer = { kubeadm: onHost(await programPath('kubeadm')), kubelet: `${programs}/kubelet` };
      await race.start(all);
      await race.run(desk, race.isRival ? asScript(upgradeScript(machines, KUBERNETES_VERSION, newer)) : APPLY);
      await checkNodes(cp1);
    },
  },
];
