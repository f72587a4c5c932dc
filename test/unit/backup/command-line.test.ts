import { readFile, writeFile } from 'node:fs/promises';
import test from 'ava';
import { tryCommand } from '../../hosts/index.js';
import { scratchFolder } from '../../support/scratch.js';
import { TKADM, tkadm } from '../cli/support.js';
import { FORMAT_1, PASSPHRASE } from './support.js';

const VERIFY = ['backup', 'verify', '--file', FORMAT_1];

test('a passphrase comes from a file or the environment, and is never repeated', async (t) => {
  t.timeout(60_000);
  const file = `${await scratchFolder(t)}/passphrase`;
  await writeFile(file, `${PASSPHRASE}\r\nmore\n`);
  const withVariable = (value: string, ...flags: string[]) =>
    tryCommand(['env', `TKADM_BACKUP_PASSPHRASE=${value}`, TKADM, ...VERIFY, ...flags]);
  t.regex((await withVariable(PASSPHRASE)).stdout, /is whole.\nIt holds the cluster "kubernetes" \(v1.34.3\) as cp1/);
  t.like(JSON.parse((await withVariable('wrong', '--passphrase-file', file, '-o=json')).stdout), { nodeName: 'cp1' });
  t.regex((await tkadm(...VERIFY)).stderr, /is encrypted, and no passphrase was given/);
  for (const flag of ['--passphrase', '--passphrase-file']) {
    const { code, stderr } = await tkadm(...VERIFY, `${flag}=swordfish`);
    t.is(code, 3);
    t.notRegex(stderr, /swordfish/);
  }
});

test('backup and restore refuse bad input before they look at the node', async (t) => {
  t.timeout(60_000);
  const root = await scratchFolder(t);
  await writeFile(`${root}/short`, (await readFile(FORMAT_1)).subarray(0, 5_000));
  await writeFile(`${root}/passphrase`, PASSPHRASE);
  const refusal = async (...args: string[]) =>
    JSON.parse((await tkadm(...args, `--rootfs=${root}`, '-o=json')).stdout).error.code;
  t.is(await refusal('backup'), 'invalid-usage');
  t.is(await refusal('backup', '--file=-'), 'invalid-usage');
  t.is(await refusal('backup', '--file=/new', '--encrypt'), 'passphrase-needed');
  t.is(await refusal('restore', '--file=/absent', '--yes'), 'unreadable-file');
  t.is(await refusal('restore', '--file=/short', '--passphrase-file=/passphrase', '--yes'), 'invalid-archive');
});
