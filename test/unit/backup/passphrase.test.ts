import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import test from 'ava';
import { verifyBackup } from '../../../phases/index.js';
import { programTest } from '../../hosts/index.js';
import { savedNode } from './support.js';

const TEXT = 'caf\u00e9 au lait';

programTest('a passphrase file means the same however an editor has saved it', async (t) => {
  t.timeout(60_000);
  const { root, save } = await savedNode(t);
  await save({ passphrase: Buffer.from(`\uFEFF${TEXT}\r\nmore\r\n`) });
  const utf16 = Buffer.from(`\uFEFF${TEXT}\r\n`, 'utf16le');
  for (const passphrase of [TEXT, Buffer.from(TEXT), Buffer.from(`${TEXT}\r`), utf16, Buffer.from(utf16).swap16()])
    t.like(await verifyBackup({ root, file: '/saved', passphrase }), { isEncrypted: true });
});

programTest('no archive is written with a passphrase that other bytes would match too', async (t) => {
  const { save } = await savedNode(t);
  for (const passphrase of [Buffer.from(TEXT, 'latin1'), Buffer.of(0xff, 0x80, 0x81), 'half \ud800', 'lost \uFFFD'])
    await t.throwsAsync(save({ passphrase }), { code: 'invalid-passphrase' });
  await t.throwsAsync(save({ passphrase: Buffer.from('\uFEFF\nsecond line') }), { code: 'passphrase-needed' });
});

test('an archive of 0.1.0 opens with the file that made it', async (t) => {
  t.timeout(60_000);
  for (const name of ['latin-1', 'lone-cr', 'utf-16', 'utf-8-bom']) {
    const base = resolve('test/fixtures/0.1.0/passphrases', name);
    const passphrase = await readFile(`${base}.passphrase`);
    t.like(await verifyBackup({ file: `${base}.backup`, passphrase }), { isEncrypted: true }, name);
  }
});
