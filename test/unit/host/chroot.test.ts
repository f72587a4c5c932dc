import { mkdir, readFile, symlink, writeFile } from 'node:fs/promises';
import test from 'ava';
import { createChrootHost } from '../../../lib/ports/host/chroot.js';
import { scratchFolder } from '../../support/scratch.js';

test('a link is read inside the folder, also behind an absolute link', async (t) => {
  const directory = await scratchFolder(t);
  await mkdir(`${directory}/real`);
  await symlink('/real', `${directory}/alias`);
  await symlink('/target', `${directory}/real/link`);
  const host = await createChrootHost({ directory });
  t.deepEqual(await Promise.all(['/alias/link', '/alias', '/real'].map(host.readLink)), [
    '/target',
    '/real',
    undefined,
  ]);
});

test('a write to a link that leads somewhere only on this machine stays inside the folder', async (t) => {
  const [directory, outside] = [await scratchFolder(t), `${await scratchFolder(t)}/file`];
  await writeFile(outside, 'outside');
  await symlink(outside, `${directory}/link`);
  await (await createChrootHost({ directory })).writeFile('/link', Buffer.from('inside'), 0o600);
  t.deepEqual([await readFile(outside, 'utf8'), await readFile(`${directory}/link`, 'utf8')], ['outside', 'inside']);
});
