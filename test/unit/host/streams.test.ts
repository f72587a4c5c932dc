import { readdir, readFile, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import test from 'ava';
import { withSession } from '../../../lib/engine/session.js';
import { createChrootHost, createHost } from '../../../lib/index.js';
import { overlayFiles } from '../../../lib/ports/host/overlay.js';
import { scratchFolder } from '../../support/scratch.js';

async function* pieces(between: () => Promise<unknown> = async () => {}) {
  yield Buffer.from('one ');
  await between();
  yield Buffer.from('two');
}

test('a stream is private from its first byte, and appears only when whole', async (t) => {
  const root = await scratchFolder(t);
  for (const options of [{ root }, { host: await createChrootHost({ directory: root }) }]) {
    await withSession(options, async ({ host }) => {
      const look = async () => {
        t.deepEqual(await readdir(root), ['.file.tkadm-new']);
        t.is((await stat(join(root, '.file.tkadm-new'))).mode & 0o777, 0o600);
      };
      await host.writeStream({ path: '/file', mode: 0o600, exclusive: true, content: () => pieces(look) });
      t.deepEqual(await readdir(root), ['file']);
      t.is(await text(host.readStream('/file')), 'one two');
      await host.remove('/file');
      await t.throwsAsync(text(host.readStream('/file')), { code: 'unreadable-file' });
    });
  }
});

test('a stream that fails, or finds its name taken meanwhile, leaves what is there', async (t) => {
  const root = await scratchFolder(t);
  await withSession({ root }, async ({ host }) => {
    const file = { path: '/file', mode: 0o600 };
    const rival = () => pieces(() => writeFile(join(root, 'file'), 'first'));
    await t.throwsAsync(host.writeStream({ ...file, exclusive: true, content: rival }), { message: /already exists/ });
    const broken = () => pieces(() => Promise.reject(new Error('cut off')));
    await t.throwsAsync(host.writeStream({ ...file, content: broken }), { message: /cut off/ });
  });
  t.deepEqual(await readdir(root), ['file']);
  t.is(await readFile(join(root, 'file'), 'utf8'), 'first');
});

test('a dry run streams nothing out, and moves a file without reading it', async (t) => {
  const root = await scratchFolder(t);
  await writeFile(join(root, 'large'), 'data');
  const machine = { ...createHost(), readFile: () => t.fail('read whole') };
  await withSession({ root, host: machine, dryRun: true }, async ({ host }) => {
    await host.writeStream({ path: '/file', mode: 0o600, content: () => t.fail('asked for content') });
    t.is(await text(host.readStream('/large')), 'data');
    await host.move({ from: '/large', to: '/moved' });
    t.like(await host.stat('/moved'), { type: 'file', size: 4 });
  });
  t.deepEqual(await readdir(root), ['large']);
});

test("a host with files of its own never streams to this machine's", async (t) => {
  const folder = await scratchFolder(t);
  const { readFile, writeFile, stat } = overlayFiles(createHost());
  const host = createHost({ readFile, writeFile, stat });
  await host.writeStream(join(folder, 'file'), pieces(), { mode: 0o600 });
  t.is(await text(host.readStream(join(folder, 'file'))), 'one two');
  t.deepEqual(await readdir(folder), []);
});
