import { mkdir, readFile, stat, writeFile } from 'node:fs/promises';
import test from 'ava';
import { parseYaml } from '../../../lib/base/yaml/parse.js';
import { run } from '../../../lib/index.js';
import { COMPONENTS } from '../../../lib/model/components/catalog.js';
import { etcdComponent } from '../../../lib/model/components/etcd.js';
import { requiredImages } from '../../../lib/model/components/images.js';
import { argValue } from '../../../lib/model/config/derived.js';
import { resolveInit } from '../../../lib/model/documents/resolve.js';
import { controlPlane, etcd } from '../../../phases/index.js';
import { SELF_CONTAINED, scratchFolder } from '../../support/scratch.js';
import { HOST } from '../config/support.js';

const PLAIN = { caFolders: [], proxyVariables: [], hasExternalCa: false };
const configOf = (cluster = {}, init = {}) =>
  resolveInit({ cluster, init }, { ...HOST, kubernetesVersion: 'v1.34.3' }).config;

const controlPlaneComponents = (config, surroundings) =>
  COMPONENTS.filter(({ name }) => name !== 'etcd').map(({ describe }) => describe(config, surroundings));

test('a mirror holds CoreDNS at its top, and what is turned off needs no image', (t) => {
  const cluster = {
    imageRepository: 'm.test',
    proxy: { disabled: true },
    etcd: { external: { endpoints: ['https://e:1'] } },
  };
  t.deepEqual(requiredImages(configOf(cluster).cluster).slice(3), ['m.test/coredns:v1.12.1', 'm.test/pause:3.10.1']);
});

test("a repeated flag keeps the user's order", (t) => {
  const extraArgs = ['https://z', 'https://a'].map((value) => ({ name: 'service-account-issuer', value }));
  const [{ args }] = controlPlaneComponents(configOf({ apiServer: { extraArgs } }), PLAIN);
  t.deepEqual(
    args.filter(({ name }) => name === 'service-account-issuer'),
    extraArgs,
  );
});

test('health endpoints follow the address and port that a component really listens on', (t) => {
  const extraArgs = [
    { name: 'bind-address', value: '::' },
    { name: 'secure-port', value: '1234' },
  ];
  const config = configOf({ scheduler: { extraArgs } }, { localAPIEndpoint: { advertiseAddress: 'fd00::1' } });
  t.deepEqual(
    [etcdComponent(config), ...controlPlaneComponents(config, PLAIN)].map(({ health }) => health?.url),
    [
      'http://[::1]:2381/health',
      'https://[fd00::1]:6443/readyz',
      'https://127.0.0.1:10257/healthz',
      'https://[::1]:1234/livez',
    ],
  );
});

test('an etcd member that joins names the others', (t) => {
  const { args } = etcdComponent(configOf(), [
    { name: 'a', peerUrl: 'https://a:2380' },
    { name: 'cp1', peerUrl: 'https://b:2380' },
  ]);
  t.is(argValue(args, 'initial-cluster'), 'a=https://a:2380,cp1=https://b:2380');
  t.is(argValue(args, 'initial-cluster-state'), 'existing');
});

test('the flex-volume folder is mounted up to 1.35', (t) => {
  const mountsIt = (kubernetesVersion) =>
    controlPlaneComponents(configOf({ kubernetesVersion }), PLAIN)[1].mounts.some(
      ({ name }) => name === 'flexvolume-dir',
    );
  t.deepEqual(['v1.35.0', 'v1.36.0'].map(mountsIt), [true, false]);
});

test('with a CA that has no key, the controller manager signs nothing', async (t) => {
  const root = await scratchFolder(t);
  await mkdir(`${root}/etc/kubernetes/pki`, { recursive: true });
  await writeFile(`${root}/etc/kubernetes/pki/ca.crt`, '');
  await run([controlPlane], { root, config: SELF_CONTAINED });
  t.regex(
    await readFile(`${root}/etc/kubernetes/manifests/kube-controller-manager.yaml`, 'utf8'),
    /signing-key-file=$/m,
  );
});

test('a manifest is rewritten only if its meaning differs', async (t) => {
  const root = await scratchFolder(t);
  const path = `${root}/etc/kubernetes/manifests/etcd.yaml`;
  const changes = async () => (await run([etcd], { root, config: SELF_CONTAINED })).changes.length;
  t.is(await changes(), 2);
  t.is((await stat(`${root}/var/lib/etcd`)).mode & 0o777, 0o700);
  const original = await readFile(path, 'utf8');
  await writeFile(path, `# mine\n${JSON.stringify(parseYaml(original, path))}`);
  t.is(await changes(), 0);
  for (const other of [original.replace('10000', '1'), '{ broken', '']) {
    await writeFile(path, other);
    t.is(await changes(), 1);
    t.is(await readFile(path, 'utf8'), original);
  }
});

test("external etcd's folder is mounted although another's name begins its own", (t) => {
  const external = {
    endpoints: ['https://e:1'],
    caFile: '/srv/etcd-ca/a',
    certFile: '/srv/etcd/b',
    keyFile: '/srv/etcd/c',
  };
  const [{ mounts }] = controlPlaneComponents(configOf({ etcd: { external } }), PLAIN);
  t.deepEqual(
    mounts.filter(({ name }) => name.startsWith('etcd')).map(({ hostPath }) => hostPath),
    ['/srv/etcd', '/srv/etcd-ca'],
  );
});
