import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startControlPlane } from 'tkadm/phases';
import { runCommand } from '../hosts/command.js';
import { linkPrograms } from '../support/programs.js';

const COMMANDS = [
  'version',
  'create deployment web --image=nginx --replicas=2',
  'wait --for=jsonpath={.status.replicas}=2 deployment/web',
  'get pods',
  'auth can-i --list --as=stranger',
];

/** What the demo can do on Linux without root: run a control plane as processes, use it, and remove it. */
export async function showControlPlane(obstacle: string): Promise<void> {
  console.log(`No nodes are started, because ${obstacle}. Starting a control plane of plain processes instead.`);
  const folder = await mkdtemp(join(tmpdir(), 'tkadm-demo-'));
  try {
    const binDirectory = await linkPrograms(folder);
    const started = performance.now();
    await using plane = await startControlPlane({ binDirectory });
    console.log(`It was ready at ${plane.server} after ${((performance.now() - started) / 1000).toFixed(1)} s.\n`);
    const kubectl = [join(binDirectory, 'kubectl'), `--kubeconfig=${plane.kubeconfig}`, `--cache-dir=${folder}`];
    for (const command of COMMANDS)
      console.log(`$ kubectl ${command}\n${await runCommand([...kubectl, ...command.split(' ')])}`);
  } finally {
    await rm(folder, { recursive: true });
  }
  console.log('The pods had no node to run on, and all of it is removed. For a two-node cluster, run this as root.');
}
