import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdtemp, readdir, readFile, rm } from 'node:fs/promises';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import test from 'ava';
import { runCommand } from '../../hosts/command.js';
import { cached } from '../../hosts/install/cache.js';
import { corednsRelease, etcdRelease, kubernetesRelease } from '../../hosts/install/sources.js';
import { architecture } from '../../hosts/support.js';
import { writeTree } from '../../hosts/tree.js';

const PROGRAM = '#!/bin/sh\necho works\n';
const KUBEADM = `/release/v1.34.3/bin/linux/${architecture()}/kubeadm`;

const sha256 = (content) => createHash('sha256').update(content).digest('hex');

async function folder(t) {
  const path = await mkdtemp(join(tmpdir(), 'tkadm-releases-'));
  t.teardown(() => rm(path, { recursive: true }));
  return path;
}

async function serve(t, files) {
  const server = createServer(({ url }, response) => response.writeHead(url in files ? 200 : 404).end(files[url]));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

async function archiveOf(t, path) {
  const cwd = await folder(t);
  await writeTree(join(cwd, 'contents'), { [path]: PROGRAM });
  await runCommand(['tar', '-C', 'contents', '-czf', 'archive', '.'], { cwd });
  return readFile(join(cwd, 'archive'));
}

async function fetchAndRun(cache, source, program) {
  const directory = await cached(join(cache, 'programs'), (target, scratch) =>
    source.fetch([program], target, scratch),
  );
  return runCommand([join(directory, program)]);
}

test('a Kubernetes program is downloaded with its checksum', async (t) => {
  const site = await serve(t, { [KUBEADM]: PROGRAM, [`${KUBEADM}.sha256`]: sha256(PROGRAM) });
  t.is(await fetchAndRun(await folder(t), kubernetesRelease('1.34.3', site), 'kubeadm'), 'works\n');
});

test('etcd is checked against its own line of the checksum list, and unpacked', async (t) => {
  const name = `etcd-v3.5.21-linux-${architecture()}`;
  const release = '/etcd-io/etcd/releases/download/v3.5.21';
  const archive = await archiveOf(t, `${name}/etcd`);
  const site = await serve(t, {
    [`${release}/${name}.tar.gz`]: archive,
    [`${release}/SHA256SUMS`]: `${sha256('other')}  other.zip\n${sha256(archive)}  ${name}.tar.gz\n`,
  });
  t.is(await fetchAndRun(await folder(t), etcdRelease(site), 'etcd'), 'works\n');
});

test('CoreDNS is checked and unpacked', async (t) => {
  const name = `coredns_1.12.1_linux_${architecture()}.tgz`;
  const path = `/coredns/coredns/releases/download/v1.12.1/${name}`;
  const archive = await archiveOf(t, 'coredns');
  const site = await serve(t, { [path]: archive, [`${path}.sha256`]: `${sha256(archive)}  ${name}\n` });
  t.is(await fetchAndRun(await folder(t), corednsRelease(site), 'coredns'), 'works\n');
});

for (const [fault, files, message] of [
  ['a wrong checksum', { [KUBEADM]: PROGRAM, [`${KUBEADM}.sha256`]: sha256('other') }, /is published/],
  ['a page in place of the checksum', { [KUBEADM]: PROGRAM, [`${KUBEADM}.sha256`]: '<html>' }, /no SHA-256 checksum/],
  ['a missing program', { [`${KUBEADM}.sha256`]: sha256(PROGRAM) }, /answered 404/],
]) {
  test(`${fault} leaves nothing in the cache`, async (t) => {
    const cache = await folder(t);
    await t.throwsAsync(fetchAndRun(cache, kubernetesRelease('1.34.3', await serve(t, files)), 'kubeadm'), { message });
    t.deepEqual(await readdir(cache), []);
  });
}
