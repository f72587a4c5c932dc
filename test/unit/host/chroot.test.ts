import { mkdir, symlink } from 'node:fs/promises';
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
