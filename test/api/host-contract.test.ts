// Every kind of host is held to the same rules. The soak tests add one behind a real sshd.

import { existsSync } from 'node:fs';
import { copyFile, mkdir, realpath, symlink } from 'node:fs/promises';
import test, { type ExecutionContext } from 'ava';
import { connectHost, createChrootHost, createHost, createMemoryHost, type Host, type RemoteHost } from 'tkadm';
import { programTest } from '../hosts/index.js';
import { whyNoHosts } from '../hosts/support.js';
import { ALL_RULES, type MakeSubject, RULES_OF_FILES, RULES_OF_MACHINES } from '../support/host-contract/index.js';
import { scratchFolder } from '../support/scratch.js';

const thisMachine = (folder: string) => ({ host: createHost(), folder, node: process.execPath });

function holdTo(kind: string, rules: typeof ALL_RULES, make: MakeSubject) {
  for (const [title, rule] of rules) programTest(`${kind}: ${title}`, async (t) => rule(t, await make(t)));
}

async function onThisMachine(t: ExecutionContext, host: Host) {
  const folder = await realpath(await scratchFolder(t));
  return { host, folder, machine: thisMachine(folder) };
}

holdTo('local', ALL_RULES, (t) => onThisMachine(t, createHost()));

let remote: Promise<RemoteHost> | undefined;
test.after.always(async () => (await remote)?.close());
holdTo('remote', ALL_RULES, async (t) => {
  remote ??= connectHost({ shell: ['sh', '-c'] });
  return onThisMachine(t, await remote);
});

holdTo('memory', RULES_OF_FILES, async () => {
  const host = await createMemoryHost();
  await host.makeDirectory('/work', 0o755);
  return { host, folder: '/work' };
});

// Running a program in a chroot takes root, and the static busybox that test hosts have too.
const hasPrograms = !whyNoHosts() && existsSync('/usr/bin/busybox');
holdTo('chroot', hasPrograms ? ALL_RULES : RULES_OF_MACHINES, async (t) => {
  const directory = await scratchFolder(t);
  await mkdir(`${directory}/work`);
  await mkdir(`${directory}/bin`);
  if (hasPrograms) await copyFile('/usr/bin/busybox', `${directory}/bin/busybox`);
  for (const name of ['sh', 'cat', 'sleep']) await symlink('busybox', `${directory}/bin/${name}`);
  return { host: await createChrootHost({ directory }), folder: '/work', machine: thisMachine(`${directory}/work`) };
});
