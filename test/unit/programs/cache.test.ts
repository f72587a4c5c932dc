import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmod, mkdir, readdir, readFile, utimes } from 'node:fs/promises';
import { createServer } from 'node:http';
import { type AddressInfo, connect } from 'node:net';
import { basename, dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { ExecutionContext } from 'ava';
import { createHost, type Host, type TkadmError } from 'tkadm';
import { cachedPrograms } from '../../../lib/operations/programs/cache.js';
import { parseWantedVersion } from '../../../lib/operations/programs/wanted.js';
import { eventually, programTest } from '../../hosts/index.js';
import { architecture } from '../../hosts/support.js';
import { linuxRelease, macReleases, type Published, serveReleases } from '../../support/releases.js';
import { scratchFolder } from '../../support/scratch.js';

const PROGRAMS = {
  etcd: 'the etcd',
  'kube-apiserver': 'the API server'.repeat(50_000),
  'kube-scheduler': 'the scheduler',
};
const API_SERVER = `dl.k8s.io/release/v1.34.3/bin/linux/${architecture()}/kube-apiserver`;

/** This machine, saying other things of itself. It connects to loopback only. */
function hostWith(facts: object, overrides: Partial<Host> = {}): Host {
  const local = createHost();
  return createHost({
    ...local,
    facts: async () => ({ ...(await local.facts()), env: {}, ...facts }),
    connect: async (address, signal) => {
      if ('host' in address && address.host === '127.0.0.1') return local.connect(address, signal);
      throw new Error('not on loopback');
    },
    ...overrides,
  });
}
const mac = () => hostWith({ platform: 'darwin' }, { lock: async () => async () => {} });

async function setUp(t: ExecutionContext, published?: Published) {
  const files = published ?? (await linuxRelease('1.34.3', PROGRAMS));
  const [cacheDirectory, server] = [await scratchFolder(t), await serveReleases(t, files)];
  const get = (version: string, options: object = {}) =>
    cachedPrograms({
      version: parseWantedVersion(version),
      programs: ['kube-apiserver', 'etcd'],
      host: hostWith({}),
      mirror: server.mirror,
      cacheDirectory,
      ...options,
    });
  const stored = async () =>
    (await readdir(cacheDirectory, { recursive: true, withFileTypes: true }))
      .filter((entry) => entry.isFile() || entry.name.startsWith('.'))
      .map(({ name }) => name)
      .sort();
  return { ...server, files, cacheDirectory, get, stored };
}

programTest('a version is downloaded once, however it is spelled, and later only what is missing', async (t) => {
  const { get, requests, stored } = await setUp(t);
  const folder = await get('1.34');
  t.is(basename(folder), 'v1.34.3');
  t.is(await readFile(join(folder, 'etcd'), 'utf8'), PROGRAMS.etcd);
  t.deepEqual(await stored(), ['etcd', 'kube-apiserver']);
  requests.length = 0;
  for (const version of ['1.34.3', 'v1.34.3', '1.34', 'v1.34.x']) t.is(await get(version), folder);
  t.deepEqual(requests, []);

  await chmod(join(folder, 'kube-apiserver'), 0o644);
  await get('1.34.3', { programs: Object.keys(PROGRAMS) });
  t.deepEqual(requests.map((path) => basename(path)).sort(), [
    'kube-apiserver',
    'kube-apiserver.sha256',
    'kube-scheduler',
    'kube-scheduler.sha256',
  ]);
});

programTest('a minor version is the newest of its releases in the cache', async (t) => {
  const { get, files } = await setUp(t);
  for (const version of ['1.34.10', '1.34.9', '1.34.11-rc.0']) {
    Object.assign(files, await linuxRelease(version, PROGRAMS));
    await get(version);
  }
  t.is(basename(await get('1.34')), 'v1.34.10');
});

programTest('a program or an archive with a wrong checksum is not installed', async (t) => {
  const { get, files, stored } = await setUp(t);
  const good = { ...files };
  Object.assign(files, { [API_SERVER]: 'damaged', 'assets/etcd': 'damaged' });
  const error = await t.throwsAsync<TkadmError>(get('1.34.3'), { code: 'wrong-checksum' });
  t.regex(`${error.hint}`, /mirror/);
  t.deepEqual(await stored(), []);
  Object.assign(files, good);
  await get('1.34.3');
  t.deepEqual(await stored(), ['etcd', 'kube-apiserver']);
});

programTest("a version that was never released, and a portal's page in place of a file, are named", async (t) => {
  const { get, files } = await setUp(t);
  const error = await t.throwsAsync<TkadmError>(get('1.34.99'), { code: 'download-refused', message: /v1.34.99.*404/ });
  t.regex(`${error.hint}`, /`version`/);
  files['dl.k8s.io/release/stable-1.34.txt'] = '<html>Log in</html>';
  await t.throwsAsync(get('1.34'), { code: 'download-refused', message: /does not name a release of v1.34/ });
  await t.throwsAsync(get('1.34', { mirror: '/srv/mirror' }), { code: 'invalid-usage' });
});

programTest('of several downloads at once, one takes the network', async (t) => {
  const { get, requests } = await setUp(t);
  await Promise.all([get('1.34'), get('1.34'), get('1.34')]);
  t.is(requests.filter((path) => path === API_SERVER).length, 1);
});

programTest('a process that is killed halfway leaves no part of a file, and does not hold up the next', async (t) => {
  const { get, files, stored, mirror, cacheDirectory } = await setUp(t);
  files[API_SERVER] = (response) => response.write(PROGRAMS['kube-apiserver'].slice(0, 1000));
  const script = `import { startControlPlane } from '${pathToFileURL('dist/phases/index.js')}';
    await startControlPlane({ version: '1.34.3', controllers: false, download: ${JSON.stringify({ mirror, cacheDirectory })} });`;
  const child = spawn(process.execPath, ['--input-type=module', '-e', script], { env: { PATH: process.env.PATH } });
  t.teardown(() => void child.kill('SIGKILL'));
  await eventually(async () => (await stored()).some((name) => name.includes('kube-apiserver')), { interval: 20 });
  child.kill('SIGKILL');
  await eventually(async () => (await stored()).every((name) => name === 'etcd'), { interval: 50, timeout: 15_000 });
  files[API_SERVER] = PROGRAMS['kube-apiserver'];
  t.is(await readFile(join(await get('1.34.3'), 'kube-apiserver'), 'utf8'), PROGRAMS['kube-apiserver']);
});

programTest("a download clears the drafts that a power cut left, but not another download's", async (t) => {
  const { get, stored } = await setUp(t);
  const shelf = dirname(await get('1.34.3', { programs: ['etcd'] }));
  for (const name of ['.download-old', '.download-new']) await mkdir(join(shelf, name));
  await utimes(join(shelf, '.download-old'), 0, 0);
  await get('1.34.3');
  t.deepEqual(await stored(), ['.download-new', 'etcd', 'kube-apiserver']);
});

programTest('the variables choose the proxy, the mirror and the cache', async (t) => {
  const { get, port, cacheDirectory } = await setUp(t);
  const tunnels = new Set<string | undefined>();
  const proxy = createServer().on('connect', ({ url }, socket) => {
    tunnels.add(url);
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    const upstream = connect(port, '127.0.0.1').on('error', () => {});
    socket
      .on('error', () => {})
      .pipe(upstream)
      .pipe(socket);
  });
  await once(proxy.listen(0, '127.0.0.1').unref(), 'listening');
  const env = {
    HTTP_PROXY: `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`,
    TKADM_MIRROR: 'http://mirror.invalid/',
    XDG_CACHE_HOME: cacheDirectory,
  };
  const folder = await get('1.34', { host: hostWith({ env }), mirror: undefined, cacheDirectory: undefined });
  t.is(folder, join(cacheDirectory, `tkadm/programs-1/linux-${architecture()}/v1.34.3`));
  t.deepEqual([...tunnels], ['mirror.invalid:80']);
});

programTest("macOS gets envtest's build, also when several download it at once without a lock", async (t) => {
  const { get, stored } = await setUp(t, await macReleases(['1.34.0', '1.34.1', '1.35.0-alpha.3'], PROGRAMS));
  const folders = await Promise.all([1, 2, 3].map(() => get('1.34', { host: mac() })));
  t.deepEqual(
    folders.map((folder) => basename(folder)),
    Array(3).fill('v1.34.1'),
  );
  t.is(await readFile(`${folders[0]}/kube-apiserver`, 'utf8'), PROGRAMS['kube-apiserver']);
  t.deepEqual(await stored(), ['etcd', 'kube-apiserver']);
});

programTest('macOS is told which programs and releases are not built for it', async (t) => {
  const { get, requests } = await setUp(t, await macReleases(['1.34.0', '1.34.1'], PROGRAMS));
  const refusal = (version: string, programs: string[]) =>
    t.throwsAsync<TkadmError>(get(version, { host: mac(), programs }), { code: 'unsupported-platform' });
  t.regex(`${(await refusal('1.34', Object.keys(PROGRAMS))).hint}`, /controllers: false/);
  t.deepEqual(requests, []);
  t.regex(`${(await refusal('1.34.3', ['etcd'])).hint}`, /v1.34.0, v1.34.1/);
});
