import { createHash, randomBytes } from 'node:crypto';
import { readFile, writeFile } from 'node:fs/promises';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { gunzipSync, gzipSync } from 'node:zlib';
import test, { type ExecutionContext } from 'ava';
import tar, { type Header } from 'tar-stream';
import { withSession } from '../../../lib/engine/session.js';
import { createKey, decrypt, encrypt, HEADER_LENGTH } from '../../../lib/operations/archive/cipher.js';
import { openArchive } from '../../../lib/operations/archive/open.js';
import { unpackEntries } from '../../../lib/operations/archive/tar.js';
import { type ArchiveContents, writeArchive } from '../../../lib/operations/archive/write.js';
import { verifyBackup } from '../../../phases/index.js';
import { scratchFolder } from '../../support/scratch.js';
import { FORMAT_1, PASSPHRASE } from './support.js';

const pinned = await withSession({}, async ({ host }) => {
  const archive = await openArchive(host, { file: FORMAT_1, passphrase: PASSPHRASE });
  return { archive, snapshot: await buffer(archive.snapshot(host)) };
});

function plain(changes: Partial<ArchiveContents> = {}) {
  const { createdAt, cluster, node, etcd, files } = pinned.archive;
  return buffer(
    writeArchive({ createdAt, cluster, node, etcd, files, snapshot: Readable.from([pinned.snapshot]), ...changes }),
  );
}

type Entry = Partial<Header> & { name: string; content: Buffer };

async function repacked(edit: (entries: Entry[]) => Entry[]) {
  const entries: Entry[] = [];
  for await (const { name, content } of unpackEntries(Readable.from([await plain()])))
    entries.push({ name, content: await buffer(content) });
  const archive = tar.pack();
  for (const { content, ...header } of edit(entries)) archive.entry(header, content);
  archive.finalize();
  return gzipSync(await buffer(archive as AsyncIterable<Uint8Array>));
}

async function verify(t: ExecutionContext, bytes: Uint8Array, passphrase?: string) {
  const file = `${await scratchFolder(t)}/archive`;
  await writeFile(file, bytes);
  return verifyBackup({ file, passphrase });
}

const flipped = (bytes: Buffer, at: number) => Buffer.from(bytes).fill(bytes.readUInt8(at) ^ 1, at, at + 1);

test('an archive of format 1 still opens', async (t) => {
  const summary = await verifyBackup({ file: FORMAT_1, passphrase: PASSPHRASE });
  t.like(summary, { isEncrypted: true, kubernetesVersion: 'v1.34.3', nodeName: 'cp1', advertiseAddress: '192.0.2.11' });
  const { snapshot } = pinned;
  t.true(snapshot.includes('kept'));
  t.deepEqual(createHash('sha256').update(snapshot.subarray(0, -32)).digest(), snapshot.subarray(-32));
});

test('an archive that is cut short or altered anywhere is refused', async (t) => {
  const whole = await plain();
  t.like(await verify(t, whole), { isEncrypted: false });
  // gzip's first ten bytes only describe the file.
  const places = [
    ...Array.from({ length: 40 }, (_, step) => 10 + Math.floor((step * (whole.length - 20)) / 40)),
    whole.length - 5,
    whole.length - 1,
  ];
  for (const at of places) {
    await t.throwsAsync(
      verify(t, whole.subarray(0, at)),
      { code: 'invalid-archive', message: /cut short/ },
      `cut at ${at}`,
    );
    const altered = flipped(whole, at);
    // A flipped bit may point a back-reference at equal bytes.
    if (!(await (async () => gunzipSync(altered))().catch(() => undefined)))
      await t.throwsAsync(verify(t, altered), { code: 'invalid-archive' }, `flipped at ${at}`);
  }
  await t.throwsAsync(verify(t, Buffer.alloc(0)), { message: /is empty/ });
  await t.throwsAsync(verify(t, pinned.snapshot), { message: /is not an archive from/ });
  await t.throwsAsync(verify(t, Buffer.concat([whole, whole])), { message: /goes on after/ });
});

test('a repacked archive is refused, and says what is wrong with it', async (t) => {
  const changing = (end: string, change: Partial<Entry>) => (entries: Entry[]) =>
    entries.map((entry) => (entry.name.endsWith(end) ? { ...entry, ...change } : entry));
  const empty = Buffer.alloc(0);
  const cases: [RegExp, (entries: Entry[]) => Entry[]][] = [
    [/sa\.key does not match its checksum/, changing('sa.key', { content: Buffer.from('other') })],
    [/000000 does not match its checksum/, changing('000000', { content: Buffer.from('other') })],
    [/leaves its folder/, changing('sa.key', { name: 'files/../../outside' })],
    [/leaves its folder/, changing('sa.key', { name: '/outside' })],
    [/the symlink/, changing('sa.key', { type: 'symlink', linkname: '../../outside', content: empty })],
    [/the link/, changing('sa.key', { type: 'link', linkname: '/outside', content: empty })],
    [/is not JSON/, changing('backup.json', { content: Buffer.from('{') })],
    [/too large/, changing('sa.key', { content: Buffer.alloc(33 * 2 ** 20) })],
    [/in place of backup\.json/, (entries) => entries.slice(1)],
    [/in place of etcd/, (entries) => entries.filter(({ name }) => !name.startsWith('etcd/'))],
    [/ends before SHA256SUMS/, (entries) => entries.slice(0, -1)],
  ];
  await t.notThrowsAsync(verify(t, await repacked((entries) => entries)));
  for (const [message, edit] of cases)
    await t.throwsAsync(verify(t, await repacked(edit)), { code: 'invalid-archive', message });
  const newer = changing('backup.json', { content: Buffer.from('{"formatVersion": 2}') });
  await t.throwsAsync(verify(t, await repacked(newer)), { code: 'newer-format' });
});

test('good checksums do not excuse a stray path or a missing key', async (t) => {
  const { files } = pinned.archive;
  const adding = (path: string) =>
    plain({ files: [...files, { path, mode: 0o600, use: 'replace', content: Buffer.from('x') }] });
  await t.throwsAsync(verify(t, await adding('/srv/api-other/file')), {
    message: /outside the control plane's folders/,
  });
  await t.throwsAsync(verify(t, await adding('/etc/kubernetes/../outside')), { message: /wrong files\.\d+\.path/ });
  const without = await plain({ files: files.filter(({ path }) => !path.endsWith('/sa.key')) });
  await t.throwsAsync(verify(t, without), { message: /lacks .*sa\.key/ });
});

test('a passphrase must be the right one, and means that the archive is encrypted', async (t) => {
  const sealed = await readFile(FORMAT_1);
  await t.throwsAsync(verify(t, sealed, 'another'), { code: 'wrong-passphrase' });
  await t.throwsAsync(verify(t, sealed), { code: 'passphrase-needed' });
  await t.throwsAsync(verify(t, await plain(), PASSPHRASE), { code: 'not-encrypted' });
  await t.throwsAsync(verify(t, Buffer.from(sealed).fill(2, 16, 17)), { code: 'newer-format' });
  await t.throwsAsync(verify(t, sealed.subarray(0, 30)), { message: /cut short/ });
  await t.throwsAsync(verify(t, sealed.subarray(0, -1), PASSPHRASE), { code: 'invalid-archive' });
});

test('sealed pieces cannot be altered, swapped, repeated, dropped or added to', async (t) => {
  const key = await createKey(PASSPHRASE);
  const seal = async (content: Buffer) =>
    (await buffer(encrypt(Readable.from([content]), key))).subarray(HEADER_LENGTH);
  const open = (...pieces: Buffer[]) => buffer(decrypt('file', Readable.from(pieces), key));
  for (const length of [0, 1, 65_535, 65_536, 65_537]) {
    const content = randomBytes(length);
    t.deepEqual(await open(await seal(content)), content);
  }
  const sealed = await seal(randomBytes(2 * 65_536));
  const [a, b, end] = [sealed.subarray(0, 65_552), sealed.subarray(65_552, -16), sealed.subarray(-16)];
  for (const pieces of [[flipped(a, 9), b, end], [b, a, end], [a, a, end], [a, end], [a, b], [a, b, end, end], []])
    await t.throwsAsync(open(...pieces), { code: 'invalid-archive' });
});

test('a snapshot that breaks off fails the archive, and one that is swapped after the check is noticed', async (t) => {
  async function* broken() {
    yield randomBytes(3 * 2 ** 20);
    throw new Error('etcd went away');
  }
  await t.throwsAsync(plain({ snapshot: broken() }), { message: 'etcd went away' });
  const file = `${await scratchFolder(t)}/archive`;
  await writeFile(file, await plain());
  await withSession({}, async ({ host }) => {
    const archive = await openArchive(host, { file });
    await writeFile(file, await plain({ snapshot: Readable.from([Buffer.from('other')]) }));
    await t.throwsAsync(buffer(archive.snapshot(host)), { message: /replaced after it was checked/ });
  });
});
