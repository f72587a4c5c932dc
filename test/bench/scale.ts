// How commands grow with the cluster.

import { connectHost } from 'tkadm';
import { clusterStatus } from 'tkadm/cluster';
import { joinArguments } from '../hosts/cluster.js';
import { succeeded } from '../hosts/command.js';
import type { Lab } from '../hosts/lab.js';
import { sshOptions, startSsh } from '../hosts/ssh.js';
import { KUBERNETES_VERSION } from '../hosts/support.js';
import { commandsInCrowd, crowdedCluster } from '../support/crowd.js';

const FLEET_SIZES = [50, 100, 200];

export interface CrowdFigures {
  command: string;
  megabytes: number;
  lines: number;
  seconds: number;
}

export interface FleetFigures {
  hosts: number;
  /** The most that were open at once. */
  connections: number;
  seconds: number;
}

export async function measureCrowd(lab: Lab): Promise<CrowdFigures[]> {
  const outcomes = await commandsInCrowd(await crowdedCluster(lab));
  return Object.entries(outcomes).map(([command, outcome]) => ({
    ...outcome,
    ...succeeded(outcome, `tkadm ${command}`),
    command,
  }));
}

/** Times `clusterStatus`. One real worker stands for all of them, with a login of its own for each. */
export async function measureFleet(lab: Lab): Promise<FleetFigures[]> {
  const { cp1, w1 } = await lab.up({ cp1: 11, w1: 21 });
  await w1.tkadm(...joinArguments(await cp1.tkadm('init', `--kubernetes-version=v${KUBERNETES_VERSION}`)));
  await startSsh([cp1, w1]);
  const figures: FleetFigures[] = [];
  for (const size of FLEET_SIZES) {
    const workers = Array.from({ length: size - 1 }, (_, index) => ({ name: `w${index + 1}`, role: 'worker' }));
    const hosts = [{ name: 'cp1', role: 'control-plane' }, ...workers].map((host) => ({ ...host, ssh: host.name }));
    let [open, connections] = [0, 0];
    async function connect({ name }: { name: string }) {
      connections = Math.max(connections, ++open);
      const host = await connectHost(sshOptions(name === 'cp1' ? cp1 : w1));
      return { ...host, close: () => host.close().finally(() => open--) };
    }
    const started = performance.now();
    const status = await clusterStatus({ config: { inventory: { hosts } }, connect });
    const missed = status.hosts.find(({ checks }) => checks[0].detail === 'unreachable');
    if (missed)
      throw new Error(`cluster status did not reach ${missed.name}: ${missed.checks[0].problems[0]?.message}`);
    figures.push({ hosts: size, connections, seconds: (performance.now() - started) / 1000 });
  }
  return figures;
}
