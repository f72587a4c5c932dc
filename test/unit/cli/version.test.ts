import { symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import test from 'ava';
import { NEWEST_VERIFIED_VERSION } from '../../../lib/base/versions/table.js';
import { parseYaml } from '../../../lib/base/yaml/parse.js';
import { programTest, runCommand } from '../../hosts/index.js';
import { kubeadm, scratch, TKADM } from './support.js';

/** Runs the CLI with nothing on its PATH but a kubelet that reports this version. */
async function withKubelet(t, version?: string) {
  const folder = await scratch(t);
  if (version) await writeFile(join(folder, 'kubelet'), `#!/bin/sh\necho Kubernetes ${version}\n`, { mode: 0o755 });
  await symlink(TKADM, join(folder, 'kubeadm'));
  const run = (program: string, ...args: string[]) =>
    runCommand(['/usr/bin/env', `PATH=${folder}`, process.execPath, program, 'version', ...args]);
  return { run, link: join(folder, 'kubeadm') };
}

test("version -o short gives the newer of the kubelet's version and the newest verified one", async (t) => {
  for (const [installed, expected] of [
    [undefined, NEWEST_VERIFIED_VERSION],
    ['v1.33.4', NEWEST_VERIFIED_VERSION],
    ['v1.34.10', 'v1.34.10'],
    ['v1.36.1', 'v1.36.1'],
  ]) {
    t.is(await (await withKubelet(t, installed)).run(TKADM, '-o', 'short'), `${expected}\n`);
  }
});

programTest("version -o json and yaml have kubeadm's fields, and tkadm's version in one of its own", async (t) => {
  const { run } = await withKubelet(t);
  for (const format of ['json', 'yaml']) {
    const fieldsIn = (text: string) => Object(parseYaml(text, format)).clientVersion;
    const [ours, theirs] = [
      fieldsIn(await run(TKADM, '-o', format)),
      fieldsIn((await kubeadm('version', '-o', format)).stdout),
    ];
    t.deepEqual(
      Object.keys(theirs).filter((field) => typeof ours[field] !== 'string'),
      [],
    );
    for (const field of ['major', 'minor', 'gitVersion', 'platform']) t.is(ours[field], theirs[field]);
    t.true((await run(TKADM)).includes(`: ${ours.tkadmVersion} `));
  }
});

programTest('under the name kubeadm, plain version has the GitVersion that scripts cut out', async (t) => {
  const { run, link } = await withKubelet(t);
  const cut = (line: string) => /^kubeadm version: .*GitVersion:"([^"]+)"/.exec(line)?.[1];
  t.deepEqual([cut(await run(link)), cut((await kubeadm('version')).stdout)], Array(2).fill(NEWEST_VERIFIED_VERSION));
});
