import { execFileSync } from 'node:child_process';
import { chmod, lstat, mkdir, readdir, readFile, stat, symlink, writeFile } from 'node:fs/promises';
import test from 'ava';
import { withSession } from '../../../lib/engine/session.js';
import { createHost } from '../../../lib/index.js';
import { scratchFolder } from '../../support/scratch.js';

const onHost = (options, work) => withSession(options, ({ host }) => work(host));
const modeOf = async (path) => (await stat(path)).mode & 0o777;

test('a file gets its mode, and only its own folder gets the folder mode', async (t) => {
  const root = await scratchFolder(t);
  await onHost({ root }, (host) =>
    host.ensureFile({ path: '/a/b/key', content: 'k', mode: 0o600, directoryMode: 0o700 }),
  );
  t.deepEqual(
    await Promise.all(['a', 'a/b', 'a/b/key'].map((path) => modeOf(`${root}/${path}`))),
    [0o755, 0o700, 0o600],
  );
  t.deepEqual(await readdir(`${root}/a/b`), ['key']);
});

test('a stricter mode is kept, and a looser one is tightened', async (t) => {
  const root = await scratchFolder(t);
  await writeFile(`${root}/f`, 'same', { mode: 0o600 });
  t.false(await onHost({ root }, (host) => host.ensureFile({ path: '/f', content: 'same', mode: 0o644 })));
  await chmod(`${root}/f`, 0o666);
  t.true(await onHost({ root }, (host) => host.ensureFile({ path: '/f', content: 'same', mode: 0o600 })));
  t.is(await modeOf(`${root}/f`), 0o600);
});

test('the create policy keeps a file, and does not make the content', async (t) => {
  const root = await scratchFolder(t);
  await writeFile(`${root}/key`, 'old');
  await onHost({ root }, (host) =>
    host.ensureFile({ path: '/key', mode: 0o600, policy: 'create', content: () => t.fail() }),
  );
  t.is(await readFile(`${root}/key`, 'utf8'), 'old');
});

test("a write goes through a link, and clears a killed run's draft", async (t) => {
  const root = await scratchFolder(t);
  await writeFile(`${root}/real`, 'old');
  await writeFile(`${root}/.real.tkadm-new`, 'half');
  await symlink('real', `${root}/link`);
  await onHost({ root }, (host) => host.ensureFile({ path: '/link', content: 'new', mode: 0o644 }));
  t.is(await readFile(`${root}/real`, 'utf8'), 'new');
  t.true((await lstat(`${root}/link`)).isSymbolicLink());
  t.deepEqual(await readdir(root), ['link', 'real']);
});

test('a root cannot be climbed out of, and refuses services, programs and sockets', async (t) => {
  const top = await scratchFolder(t);
  await mkdir(`${top}/root`);
  await onHost({ root: `${top}/root` }, async (host) => {
    await host.ensureFile({ path: '../../escaped', content: '', mode: 0o600 });
    const refused = { code: 'refused-under-root' };
    await t.throwsAsync(host.services.status('no-such-service'), refused);
    await t.throwsAsync(host.perform({ command: 'true' }), refused);
    await t.throwsAsync(host.connect({ path: `${top}/no.sock` }), refused);
  });
  t.deepEqual([await readdir(top), await readdir(`${top}/root`)], [['root'], ['escaped']]);
});

test('an unreadable file is an error, never absent', async (t) => {
  const denied = Object.assign(new Error("EACCES: permission denied, open '/k'"), { code: 'EACCES' });
  const host = createHost({ ...createHost(), readFile: () => Promise.reject(denied) });
  await t.throwsAsync(
    onHost({ host }, (port) => port.readText('/k')),
    { code: 'unreadable-file', message: 'Cannot read /k: permission denied' },
  );
});

test('a dry run sees its own removals and moves', async (t) => {
  const root = await scratchFolder(t);
  await mkdir(`${root}/d`);
  await Promise.all(['a', 'b'].map((name) => writeFile(`${root}/d/${name}`, name)));
  await onHost({ root, dryRun: true }, async (host) => {
    await host.remove('/d/a');
    await host.move({ from: '/d', to: '/e' });
    t.deepEqual([await host.list('/d'), await host.list('/e'), await host.readText('/e/b')], [undefined, ['b'], 'b']);
  });
  t.deepEqual(await readdir(`${root}/d`), ['a', 'b']);
});

test('a file without end is refused, with the limit', async (t) => {
  await t.throwsAsync(
    onHost({}, (host) => host.readText('/dev/zero')),
    { code: 'unreadable-file', message: /limit of 64 MiB/ },
  );
});

test('a pipe is neither read nor replaced, by any write or through a link', async (t) => {
  const root = await scratchFolder(t);
  execFileSync('mkfifo', [`${root}/pipe`]);
  await symlink('pipe', `${root}/link`);
  const refusal = { code: 'unwritable-file', message: /not a regular file/ };
  for (const path of ['/pipe', '/link']) {
    for (const dryRun of [false, true]) {
      const file = { path, mode: 0o600, content: () => t.fail() };
      await t.throwsAsync(
        onHost({ root, dryRun }, (host) => host.writeStream(file)),
        refusal,
      );
      await t.throwsAsync(
        onHost({ root, dryRun }, (host) => host.ensureFile(file)),
        refusal,
      );
    }
    await t.throwsAsync(createHost().writeFile(root + path, Buffer.from('x'), 0o600), { message: refusal.message });
  }
  t.true((await stat(`${root}/pipe`)).isFIFO());
});
