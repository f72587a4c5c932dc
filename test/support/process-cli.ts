import { cp, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { ExecutionContext } from 'ava';
import { runCommand, tryCommand } from '../hosts/index.js';
import { linkPrograms, unprivilegedNode } from './programs.js';
import { scratchFolder } from './scratch.js';

/** The CLI, run by a user without root on a state directory whose name needs quoting. */
export async function processCli(t: ExecutionContext, version?: string) {
  const folder = await scratchFolder(t);
  const [bin, node] = [await linkPrograms(folder, version), await unprivilegedNode(folder)];
  await cp('dist/bin', join(folder, 'cli'), { recursive: true });
  await writeFile(join(folder, 'package.json'), '{"type":"module"}');
  const state = join(folder, "it's $state");
  async function tkadm(...args: string[]) {
    const flags = ['--executor=process', `--state-dir=${state}`, '-o=json'];
    // etcd would refuse to start if it saw this variable beside its flag.
    const result = await tryCommand([...node, join(folder, 'cli/tkadm.js'), ...args, ...flags], {
      env: { ETCD_NAME: 'x' },
    });
    return { ...result, json: JSON.parse(result.stdout) };
  }
  t.teardown(() => tkadm('reset').then(() => {}));
  const kubectl = (kubeconfig: string, ...args: string[]) =>
    runCommand([join(bin, 'kubectl'), `--kubeconfig=${kubeconfig}`, `--cache-dir=${folder}/cache`, ...args]);
  return { folder, state, tkadm, kubectl, init: (...args: string[]) => tkadm('init', `--bin-dir=${bin}`, ...args) };
}
