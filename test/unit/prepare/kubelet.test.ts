import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import test, { type ExecutionContext } from 'ava';
import { createHost } from '../../../lib/index.js';
import { imaginarySystem } from './support.js';

const KUBELET = '/usr/bin/kubelet';
const PROGRAM = 'a kubelet';
const SUM = createHash('sha256').update(PROGRAM).digest('hex');
const NO_UNIT = { 'systemctl show': 'LoadState=not-found\n' };

async function servedBy(t: ExecutionContext, listener: RequestListener) {
  const server = createServer(listener).listen(0, '127.0.0.1');
  await once(server, 'listening');
  t.teardown(() => server.close());
  const { host, runPhase } = await imaginarySystem({ answers: NO_UNIT });
  const programs = `http://me:hunter2@127.0.0.1:${(server.address() as AddressInfo).port}/bin/`;
  return { host, install: () => runPhase('kubelet', { host: { ...host, connect: createHost().connect }, programs }) };
}

test('a kubelet comes from a folder, and gets a bare unit that is enabled but not started', async (t) => {
  const files = { '/media/kubelet': PROGRAM, '/media/kubelet.sha256': `${SUM.toUpperCase()}  kubelet\r\n` };
  const { host, runPhase } = await imaginarySystem({ files, answers: NO_UNIT });
  const unit = '/etc/systemd/system/kubelet.service';
  t.deepEqual((await runPhase('kubelet', { programs: '/media' })).changed, [KUBELET, unit, 'systemctl enable kubelet']);
  t.is(await host.readText(KUBELET), PROGRAM);
  t.regex((await host.readText(unit)) ?? '', /^ExecStart=\/usr\/bin\/kubelet$/m);
});

test('a download follows redirects, and is tried again when it is cut off', async (t) => {
  let requests = 0;
  const { host, install } = await servedBy(t, ({ url = '' }, response) => {
    if (url.startsWith('/bin/')) response.writeHead(302, { location: url.replace('bin', 'cdn') }).end();
    else if (url === '/cdn/kubelet.sha256') response.end(SUM);
    else if (++requests > 1) response.end(PROGRAM);
    else response.writeHead(200, { 'content-length': 99 }).write('a', () => response.destroy());
  });
  const { warnings } = await install();
  t.is(await host.readText(KUBELET), PROGRAM);
  t.regex(warnings.join(), /^Cannot download http:\/\/me:\(hidden\)@/);
});

test('a kubelet with a wrong checksum, or with none on a server, is not installed', async (t) => {
  const damaged = await servedBy(t, ({ url }, response) => response.end(url === '/bin/kubelet' ? 'another' : SUM));
  await t.throwsAsync(damaged.install(), { code: 'wrong-checksum' });
  t.is(await damaged.host.stat(KUBELET), undefined);
  const bare = await servedBy(t, ({ url }, response) => response.writeHead(url === '/bin/kubelet' ? 200 : 404).end());
  const error = await t.throwsAsync(bare.install(), { code: 'download-refused', message: /sha256: .* answered 404/ });
  t.false(JSON.stringify(error).includes('hunter2'));
});

test("the official release is asked for the config's version and the host's processor", async (t) => {
  // The host in memory refuses every connection.
  const { runPhase } = await imaginarySystem();
  const clock = { now: () => new Date(), monotonic: () => 0, sleep: async () => {} };
  await t.throwsAsync(runPhase('kubelet', { clock, config: { cluster: { kubernetesVersion: '1.33.4' } } }), {
    code: 'download-failed',
    message: /https:\/\/dl.k8s.io\/release\/v1.33.4\/bin\/linux\/arm64\/kubelet.sha256/,
  });
});

test('a fetched kubelet of another version is removed, and an installed one stays if it fits', async (t) => {
  const version = (kubernetesVersion: string) => ({ config: { cluster: { kubernetesVersion } }, programs: '/media' });
  const fresh = await imaginarySystem({ files: { '/media/kubelet': PROGRAM } });
  await t.throwsAsync(fresh.runPhase('kubelet', version('1.34.1')), { message: /is v1.34.3, not v1.34.1/ });
  t.is(await fresh.host.stat(KUBELET), undefined);

  const answers = { 'systemctl show': 'LoadState=loaded\nUnitFileState=enabled\n' };
  const { host, runPhase } = await imaginarySystem({ programs: ['kubelet'], answers });
  t.deepEqual((await runPhase('kubelet', version('1.34.1'))).changed, []);
  await t.throwsAsync(runPhase('kubelet', version('1.33.4')), { code: 'wrong-kubelet' });
  t.truthy(await host.stat(KUBELET));
});

test('a file: URL is a folder of the machine that runs the program, and its checksum counts', async (t) => {
  const folder = await mkdtemp(join(tmpdir(), 'my programs #'));
  t.teardown(() => rm(folder, { recursive: true }));
  const { host, runPhase } = await imaginarySystem({
    files: { [join(folder, 'kubelet')]: 'another' },
    answers: NO_UNIT,
  });
  const programs = pathToFileURL(folder).href;
  await t.throwsAsync(runPhase('kubelet', { programs, dryRun: true }), { message: /on the machine that runs tkadm/ });
  await t.throwsAsync(runPhase('kubelet', { programs: 'file://media/kubernetes' }), { code: 'invalid-usage' });
  await writeFile(join(folder, 'kubelet.sha256'), SUM);
  await writeFile(join(folder, 'kubelet'), 'damaged');
  await t.throwsAsync(runPhase('kubelet', { programs }), { code: 'wrong-checksum' });
  await writeFile(join(folder, 'kubelet'), PROGRAM);
  await runPhase('kubelet', { programs });
  t.is(await host.readText(KUBELET), PROGRAM);
});

test('a kubelet that its service starts from outside the PATH counts as installed', async (t) => {
  const files = {
    '/etc/systemd/system/kubelet.service': '[Service]\nExecStart=/opt/k8s/kubelet\n',
    '/opt/k8s/kubelet': '',
  };
  const answers = { 'systemctl show': 'LoadState=loaded\nUnitFileState=enabled\n' };
  const { host, runPhase } = await imaginarySystem({ files, answers });
  await host.writeFile('/opt/k8s/kubelet', new Uint8Array(), 0o755);
  t.deepEqual((await runPhase('kubelet', { programs: '/media' })).changed, []);
});
