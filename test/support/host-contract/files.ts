import { createHash, randomFillSync } from 'node:crypto';
import { text } from 'node:stream/consumers';
import { bytes, inFolder, type MachineRules, namesIn, pieces, type Rules, textOf } from './subject.js';

const PRIVATE = { mode: 0o600 };

export const FILE_RULES: Rules = {
  async 'a file keeps its bytes, its name and its mode'(t, { host, folder }) {
    const path = `${folder}/it's é $x\n😀`;
    const content = Uint8Array.of(0, 255, 10, 13);
    await host.writeFile(path, content, 0o666);
    content.fill(1);
    (await host.readFile(path)).fill(2);
    t.deepEqual([...(await host.readFile(path))], [0, 255, 10, 13]);
    t.like(await host.stat(path), { type: 'file', mode: 0o666, size: 4 });
    t.deepEqual(await host.list(folder), [path.slice(folder.length + 1)]);
    await host.writeFile(path, bytes(''), 0o400);
    t.like(await host.stat(path), { mode: 0o400, size: 0 });
    t.deepEqual([await textOf(host, path), await text(host.readStream(path))], ['', '']);
    t.deepEqual([await host.realPath(path), await host.readLink(path)], [path, undefined]);
  },

  async 'what is not there is undefined, and needs no removing'(t, { host, folder }) {
    await host.writeFile(`${folder}/file`, bytes('x'), 0o600);
    for (const path of [`${folder}/none`, `${folder}/none/below`, `${folder}/file/below`]) {
      for (const read of ['readFile', 'stat', 'list', 'realPath', 'readLink']) t.is(await host[read](path), undefined);
      await host.remove(path);
    }
    t.is(await host.list(`${folder}/file`), undefined);
    await t.throwsAsync(text(host.readStream(`${folder}/none`)), { code: 'ENOENT' });
    await t.throwsAsync(host.rename(`${folder}/none`, `${folder}/other`), { code: 'ENOENT' });
  },

  async 'a folder is not a file, and a file is not a folder'(t, { host, folder }) {
    await host.makeDirectory(`${folder}/folder`, 0o700);
    await host.writeFile(`${folder}/file`, bytes('x'), 0o600);
    await t.throwsAsync(host.readFile(`${folder}/folder`), { code: 'EISDIR' });
    await t.throwsAsync(text(host.readStream(`${folder}/folder`)), { code: 'EISDIR' });
    for (const [name, code] of Object.entries({ folder: 'EISDIR', 'none/below': 'ENOENT', 'file/below': 'ENOTDIR' })) {
      await t.throwsAsync(host.writeFile(`${folder}/${name}`, bytes('x'), 0o600), { code });
      await t.throwsAsync(host.writeStream(`${folder}/${name}`, pieces(), PRIVATE), { code });
      await t.throwsAsync(host.rename(`${folder}/file`, `${folder}/${name}`), { code });
    }
    await t.throwsAsync(host.makeDirectory(`${folder}/file`, 0o700), { code: 'EEXIST' });
    await t.throwsAsync(host.makeDirectory(`${folder}/file/a/b`, 0o700), { code: 'EEXIST' });
    await t.throwsAsync(host.rename(`${folder}/folder`, `${folder}/file`), { code: 'ENOTDIR' });
    t.deepEqual(await namesIn(host, folder), ['file', 'folder']);
  },

  async 'folders are made with their parents, and move and go with all they hold'(t, { host, folder }) {
    await Promise.all([host.makeDirectory(`${folder}/a/b/`, 0o700), host.makeDirectory(`${folder}/a/c`, 0o700)]);
    await host.makeDirectory(`${folder}/a/b`, 0o755);
    t.like(await host.stat(`${folder}/a`), { type: 'directory', mode: 0o755 });
    t.like(await host.stat(`${folder}/a/b`), { type: 'directory', mode: 0o700 });
    await host.writeFile(`${folder}/a/b/file`, bytes('kept'), 0o600);
    await t.throwsAsync(host.rename(`${folder}/a/c`, `${folder}/a/b`), { code: 'ENOTEMPTY' });
    await t.throwsAsync(host.rename(`${folder}/a`, `${folder}/a/c/d`), { code: 'EINVAL' });
    await host.rename(`${folder}/a/b`, `${folder}/a/b`);
    await host.rename(`${folder}/a`, `${folder}/moved`);
    t.deepEqual([await host.list(folder), await textOf(host, `${folder}/moved/b/file`)], [['moved'], 'kept']);
    await host.remove(`${folder}/moved`);
    t.deepEqual(await host.list(folder), []);
  },

  async 'a large stream arrives whole, though its source reuses one buffer'(t, { host, folder }) {
    const [sent, received] = [createHash('sha256'), createHash('sha256')];
    async function* content() {
      const shared = Buffer.alloc(3_000_001);
      for (const size of [1, 0, 70_000, shared.length, 5, shared.length]) {
        sent.update(randomFillSync(shared).subarray(0, size));
        yield shared.subarray(0, size);
      }
    }
    await host.writeStream(`${folder}/large`, content(), PRIVATE);
    for await (const chunk of host.readStream(`${folder}/large`)) received.update(chunk);
    const digest = sent.digest('hex');
    t.is(received.digest('hex'), digest);
    await host.writeFile(`${folder}/copy`, await host.readFile(`${folder}/large`), 0o600);
    t.is(
      createHash('sha256')
        .update(await host.readFile(`${folder}/copy`))
        .digest('hex'),
      digest,
    );
    for await (const _ of host.readStream(`${folder}/large`)) break;
    t.like(await host.stat(`${folder}/large`), { size: 6_070_008, mode: 0o600 });
  },

  async 'a stream shows only when whole, and one that fails leaves what was there'(t, { host, folder }) {
    const path = `${folder}/file`;
    await host.writeFile(path, bytes('old'), 0o600);
    const cutOff = new Error('cut off');
    await t.throwsAsync(
      host.writeStream(
        path,
        pieces(() => Promise.reject(cutOff)),
        PRIVATE,
      ),
      { is: cutOff },
    );
    t.deepEqual(await host.list(folder), ['file']);
    await host.writeStream(
      path,
      pieces(async () => t.is(await textOf(host, path), 'old')),
      PRIVATE,
    );
    t.is(await textOf(host, path), 'one two');
  },

  async 'an exclusive stream replaces nothing, even what came meanwhile'(t, { host, folder }) {
    const exclusive = { ...PRIVATE, exclusive: true };
    await host.writeStream(`${folder}/first`, pieces(), exclusive);
    await t.throwsAsync(host.writeStream(`${folder}/first`, pieces(), exclusive), { code: 'EEXIST' });
    await host.writeFile(`${folder}/rival`, bytes('rival'), 0o600);
    const overtaken = pieces(() => host.rename(`${folder}/rival`, `${folder}/second`));
    await t.throwsAsync(host.writeStream(`${folder}/second`, overtaken, exclusive), { code: 'EEXIST' });
    t.deepEqual([await namesIn(host, folder), await textOf(host, `${folder}/second`)], [['first', 'second'], 'rival']);
  },

  async 'a lock has one holder, and releasing it twice frees no other'(t, { host, folder }) {
    const release = await host.lock(folder);
    t.is(await host.lock(folder), undefined);
    await release();
    const second = await host.lock(folder);
    await release();
    t.is(await host.lock(folder), undefined);
    await second();
  },
};

export const DISK_RULES: MachineRules = {
  async 'a write goes through a link, and removing a link leaves its target'(t, { host, folder, machine }) {
    await inFolder(machine, 'mkdir real; echo old >real/file; ln -s real/file link; ln -s real alias');
    await host.writeFile(`${folder}/link`, bytes('new'), 0o600);
    t.deepEqual(
      [await host.readLink(`${folder}/link`), await textOf(host, `${folder}/real/file`)],
      ['real/file', 'new'],
    );
    t.is(await host.realPath(`${folder}/alias/file`), `${folder}/real/file`);
    await host.remove(`${folder}/alias`);
    await host.rename(`${folder}/link`, `${folder}/moved`);
    t.deepEqual(await namesIn(host, folder), ['moved', 'real']);
    t.is(await textOf(host, `${folder}/moved`), 'new');
  },

  async 'a link to nothing is replaced by a write, and a circle of links is an error'(t, { host, folder, machine }) {
    await inFolder(machine, 'ln -s none dangling; ln -s circle circle');
    const path = `${folder}/dangling`;
    t.deepEqual([await host.stat(path), await host.realPath(path)], [undefined, undefined]);
    await t.throwsAsync(host.writeStream(path, pieces(), { ...PRIVATE, exclusive: true }), { code: 'EEXIST' });
    await t.throwsAsync(host.makeDirectory(path, 0o700), { code: 'EEXIST' });
    await host.writeFile(path, bytes('new'), 0o600);
    t.deepEqual(await namesIn(host, folder), ['circle', 'dangling']);
    await t.throwsAsync(host.readFile(`${folder}/circle`), { code: 'ELOOP' });
  },

  async 'a draft is private from its first byte, and replaces one that a kill left'(t, { host, folder, machine }) {
    await inFolder(machine, 'echo left >.file.tkadm-new');
    const look = async () => t.is(await inFolder(machine, 'stat -c %a .file.tkadm-new'), '600\n');
    await host.writeStream(`${folder}/file`, pieces(look), PRIVATE);
    t.deepEqual(await host.list(folder), ['file']);
  },

  async 'a replaced file keeps its owner and gets its whole mode'(t, { host, folder, machine }) {
    const { isRoot } = await host.facts();
    const owner = await inFolder(machine, `touch file; ${isRoot ? 'chown 123:456 file;' : ''} stat -c %u:%g file`);
    await host.writeFile(`${folder}/file`, bytes('new'), 0o2755);
    t.is(await inFolder(machine, 'stat -c %u:%g file'), owner);
    t.like(await host.stat(`${folder}/file`), { mode: 0o2755 });
    await inFolder(machine, 'touch -d @1700000000.5 file');
    t.like(await host.stat(`${folder}/file`), { modifiedAt: 1_700_000_000_500 });
  },

  async 'a pipe is never replaced, and a huge file is not read whole'(t, { host, folder, machine }) {
    await inFolder(machine, 'mkfifo pipe; truncate -s 65M huge');
    t.like(await host.stat(`${folder}/pipe`), { type: 'other' });
    await t.throwsAsync(host.writeFile(`${folder}/pipe`, bytes('x'), 0o600), { message: /is not a regular file/ });
    await t.throwsAsync(host.readFile(`${folder}/huge`), { message: /larger than the limit of 64 MiB/ });
    t.regex(await text(host.readStream('/proc/version')), /^Linux/);
    t.is(`${Buffer.from(await host.readFile('/proc/sys/kernel/ostype'))}`, 'Linux\n');
  },
};
