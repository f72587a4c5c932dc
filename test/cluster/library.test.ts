import { copyFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { ExecutionContext } from 'ava';
import { joinArguments, type Lab, runCommand, sharedLab, startSsh } from '../hosts/index.js';
import { nodeNames } from '../support/hosts.js';
import { scratchFolder } from '../support/scratch.js';

const inOneLab = sharedLab(async () => undefined);

/** Each starts from fresh hosts, without queueing for the lab again. */
function hostTest(title: string, body: (t: ExecutionContext, lab: Lab) => Promise<void>) {
  inOneLab(title, async (t, _, lab) => {
    for (const host of lab.hosts) await host.destroy();
    await body(t, lab);
  });
}

hostTest('the single executable runs init and join on hosts without node', async (t, lab) => {
  const binary = join(await scratchFolder(t), 'tkadm');
  await runCommand([process.execPath, 'dist/scripts/build-binary.js', binary]);
  const { cp1, w1 } = await lab.up({ cp1: 11, w1: 21 });
  for (const host of [cp1, w1]) {
    await host.sh(
      'rm /opt/bin/node /opt/bin/tkadm; for path in $(which -a node); do mount --bind /dev/null "$path"; done',
    );
    t.not((await host.exec(['sh', '-c', 'node --version'])).code, 0);
    await copyFile(binary, join(host.rootDirectory, 'opt/bin/tkadm'));
  }
  const initialized = await cp1.exec(['tkadm', 'init']);
  t.is(initialized.code, 0, initialized.stderr);
  const joined = await w1.exec(['tkadm', ...joinArguments(initialized.stdout)]);
  t.is(joined.code, 0, joined.stderr);
  t.notRegex(initialized.stderr + joined.stderr, /\(node:\d+\)/);
  t.deepEqual(await nodeNames(cp1), ['cp1', 'w1']);
});

hostTest('the example makes a cluster of other machines over SSH', async (t, lab) => {
  const { cp1, w1, desk } = await lab.up({ cp1: 11, w1: 21, desk: 31 });
  await startSsh([cp1, w1], { clients: [desk] });
  const result = await desk.exec(['node', '/src/dist/examples/remote-cluster.js', 'ops@cp1', `root@${w1.ipv4}`]);
  t.like(result, { code: 0, stdout: 'w1 has joined\n', stderr: '' });
  t.deepEqual(await nodeNames(cp1), ['cp1', 'w1']);
});

hostTest("the example puts a CNI phase of its own in kube-proxy's place", async (t, lab) => {
  const { cp1 } = await lab.up({ cp1: 11 });
  t.is(await cp1.run(['node', '/src/dist/examples/own-cni.js']), 'cp1 is Ready\n');
  t.is(await cp1.kubectl('get', 'daemonsets', '--all-namespaces', '-o=name'), '');
  t.regex(await cp1.kubectl('-n=kube-system', 'get', 'configmap/kubeadm-config', '-o=yaml'), /proxy:\s+disabled: true/);
});
