import { readdir, readFile, rm, stat, writeFile } from 'node:fs/promises';
import test from 'ava';
import { loadConfig, parseConfig, type TkadmError, validateConfig } from '../../../lib/index.js';
import { caPins } from '../../../lib/model/pki/pins.js';
import { unsealAll } from '../../../lib/model/plan/sealing.js';
import { createPlanSecrets, type PlanOptions } from '../../../phases/index.js';
import { programTest, runCommand } from '../../hosts/index.js';
import { scratchFolder } from '../../support/scratch.js';
import { kubeadm, tkadm } from '../cli/support.js';
import { BASE, configOf, ETCD_NODES, planWith, secrets } from './support.js';

const NODES = ['--control-plane-endpoint=lb.example', '--control-plane=cp1=192.0.2.11,cp2=192.0.2.12'];
const withCluster = (fields: object) => ({ config: { cluster: { ...BASE.cluster, ...fields } } });
const worker = (name: string, address: string) => ({ workers: [{ name, address }] });

test('the same inputs give the same files, also after the secrets were stored as JSON', async (t) => {
  const first = planWith({ etcdNodes: ETCD_NODES });
  const reordered = { ...secrets, files: Object.fromEntries(Object.entries(secrets.files).reverse()) };
  t.deepEqual(planWith({ etcdNodes: ETCD_NODES, secrets: JSON.parse(JSON.stringify(reordered)) }), first);
  const other = planWith({ etcdNodes: ETCD_NODES, secrets: await createPlanSecrets({ config: BASE }) });
  t.true(other.nodes.every(({ file }, index) => file !== first.nodes[index]?.file));
});

test('each file carries only the keys of its role, and none in the clear', (t) => {
  const plan = planWith({ etcdNodes: ETCD_NODES });
  const sealedIn = (name: string) => [...unsealAll(configOf(plan, name), plan.certificateKey).keys()].sort();
  t.deepEqual(sealedIn('e2'), ['ca.crt', 'etcd-ca.crt', 'etcd-ca.key', 'etcd-token']);
  const pairs = ['ca', 'etcd-ca', 'front-proxy-ca'].flatMap((name) => [`${name}.crt`, `${name}.key`]);
  t.deepEqual(sealedIn('cp2'), [...pairs, 'sa.key']);
  t.deepEqual(sealedIn('cp1'), [...pairs, 'sa.key', 'token', 'etcd-token'].sort());
  for (const { role, file } of plan.nodes) {
    t.notRegex(file, new RegExp(`PRIVATE KEY|${secrets.certificateKey}|${secrets.etcdToken}`));
    t.is(file.includes(secrets.token), role === 'worker');
    t.is(file.includes('sealed'), role !== 'worker');
    t.deepEqual(validateConfig(parseConfig(file, { strict: true })), []);
  }
  const pins = caPins(secrets.files['ca.crt'] ?? '');
  t.deepEqual(configOf(plan, 'w1').join?.discovery?.bootstrapToken?.caCertHashes, pins);
  t.is(parseConfig(plan.anyWorker).join?.nodeRegistration?.name, undefined);
  const nonces = Object.values(configOf(plan, 'cp1').plan?.sealed ?? {}).map((value) => value.slice(0, 16));
  t.is(new Set(nonces).size, nonces.length);
});

test('only the first etcd node, or else the first control plane, has the permission to found', (t) => {
  const permitted = (options: Partial<PlanOptions>) => {
    const plan = planWith(options);
    return plan.nodes.flatMap(({ name }) => {
      const { foundBefore } = configOf(plan, name).plan ?? {};
      return foundBefore ? [[name, (Date.parse(foundBefore) - Date.parse(secrets.createdAt)) / 3_600_000]] : [];
    });
  };
  t.deepEqual(permitted({}), [['cp1', 24]]);
  t.deepEqual(permitted({ etcdNodes: ETCD_NODES, foundWithin: '2h' }), [['e1', 2]]);
});

test('a base config reaches every file, without its tokens and its key', async (t) => {
  const config = {
    cluster: { ...BASE.cluster, etcd: { local: { dataDir: '/data/etcd' } } },
    init: {
      certificateKey: 'ab'.repeat(32),
      bootstrapTokens: [{ token: 'abcdef.0123456789abcdef', ttl: '1h' }, { token: 'second.0123456789abcdef' }],
    },
    join: { nodeRegistration: { criSocket: 'unix:///run/crio/crio.sock' } },
    kubelet: { maxPods: 50 },
    tkadm: { nodePasswords: true, hardening: { encryptSecrets: true } },
  };
  const plan = planWith({ config, secrets: await createPlanSecrets({ config }), etcdNodes: ETCD_NODES });
  t.is(plan.certificateKey, config.init.certificateKey);
  for (const { name } of plan.nodes) t.true(configOf(plan, name).tkadm?.nodePasswords);
  const withKey = plan.nodes.filter(({ file }) => file.includes('tkadm-encryption.yaml')).map(({ name }) => name);
  t.deepEqual(withKey, ['cp1', 'cp2', 'cp3']);
  t.notRegex(plan.nodes.find(({ name }) => name === 'cp1')?.file ?? '', /abababab|0123456789abcdef/);
  t.like(configOf(plan, 'cp1'), { kubelet: { maxPods: 50 }, init: { bootstrapTokens: [{ ttl: '1h' }] } });
  t.like(configOf(plan, 'w1').join, {
    ...config.join,
    discovery: { bootstrapToken: { token: 'abcdef.0123456789abcdef' } },
  });
  t.is(configOf(plan, 'e3').cluster?.etcd?.local?.dataDir, '/data/etcd');
  t.is(configOf(plan, 'cp2').cluster?.etcd?.external?.endpoints?.[2], 'https://192.0.2.33:2379');
});

test('IPv6 addresses give IPv6 defaults', (t) => {
  const plan = planWith({
    ...withCluster({ controlPlaneEndpoint: 'fd00::10' }),
    controlPlanes: [{ name: 'CP1', address: 'FD00:0::11' }],
    etcdNodes: [{ name: 'e1', address: 'fd00::31' }],
    workers: [],
  });
  const { cluster, init } = configOf(plan, 'cp1');
  t.is(cluster?.networking?.serviceSubnet, 'fd00:10:96::/112');
  t.deepEqual(cluster?.etcd?.external?.endpoints, ['https://[fd00::31]:2379']);
  t.deepEqual(init?.nodeRegistration?.kubeletExtraArgs, [{ name: 'node-ip', value: 'fd00::11' }]);
  t.like(parseConfig(plan.anyWorker).join, {
    discovery: { bootstrapToken: { apiServerEndpoint: '[fd00::10]:6443' } },
    nodeRegistration: { kubeletExtraArgs: [{ name: 'node-ip', value: '::' }] },
  });
});

const REFUSED: [string, Partial<PlanOptions>, RegExp][] = [
  ['a name in two roles', worker('CP2', '192.0.2.21'), /^cp2 is listed more than once$/],
  ['an address twice, however spelt', worker('w1', '::ffff:192.0.2.13'), /^w1 has the same address as cp3/],
  ['mixed families', worker('w1', 'fd00::21'), /^w1 has an IPv6 address, and cp1 an IPv4 one$/],
  ['an endpoint of the other family', withCluster({ controlPlaneEndpoint: '[fd00::1]:443' }), /Endpoint is IPv6/],
  ['Services of the other family', withCluster({ networking: { serviceSubnet: 'fd00::/112' } }), /Subnet is IPv6/],
  ['a name that is a path', worker('../w1', '192.0.2.21'), /cannot be a node's name/],
  ['an address with a port', worker('w1', '192.0.2.21:22'), /is not an IP address/],
  ['a loopback address', worker('w1', '127.0.0.1'), /no other node can reach it/],
  ['no endpoint', withCluster({ controlPlaneEndpoint: undefined }), /controlPlaneEndpoint is missing/],
  ['no control plane', { controlPlanes: [] }, /no control plane/],
  ['no time to found', { foundWithin: '0s' }, /foundWithin must be/],
  ['secrets with a short key', { secrets: { ...secrets, certificateKey: 'ab' } }, /certificateKey is damaged/],
  [
    'etcd nodes beside an external etcd',
    { ...withCluster({ etcd: { external: { endpoints: ['https://etcd:2379'] } } }), etcdNodes: ETCD_NODES },
    /etcd.external is set/,
  ],
];
for (const [title, options, expected] of REFUSED) {
  test(`a plan is refused for ${title}`, (t) => {
    const { problems } = t.throws(() => planWith(options), { code: 'invalid-plan' }) as TkadmError;
    t.regex(problems.map(({ subject, message }) => `${subject} ${message}`).join('\n'), expected);
  });
}

test('secrets of a later format, or whose keys are mixed up, are refused', (t) => {
  t.throws(() => planWith({ secrets: { ...secrets, formatVersion: 2 } }), { code: 'newer-format' });
  const files = { ...secrets.files, 'ca.key': secrets.files['sa.key'] ?? '' };
  t.throws(() => planWith({ secrets: { ...secrets, files } }), { code: 'mismatched-key' });
});

test('an even number of etcd members gets a warning', (t) => {
  const two = ETCD_NODES.slice(0, 2);
  const counts = [
    {},
    { controlPlanes: two },
    { etcdNodes: two },
    { etcdNodes: ETCD_NODES.slice(2), controlPlanes: two },
  ];
  t.deepEqual(
    counts.map((options) => planWith(options).warnings.map(({ message }) => message.slice(0, 24))),
    [[], ['etcd will have 2 members'], ['etcd will have 2 members'], []],
  );
});

test('config generate writes files for their owner alone, and never over an earlier plan', async (t) => {
  const folder = `${await scratchFolder(t)}/plan`;
  const generate = (...flags: string[]) => tkadm('config', 'generate', ...NODES, `--out-dir=${folder}`, ...flags);
  t.regex((await generate('--worker=w1=192.0.2.12')).stderr, /same address as cp2/);
  await t.throwsAsync(stat(folder), { code: 'ENOENT' });

  const { code, stderr } = await generate('--worker=w1=192.0.2.21', '--pod-network-cidr=10.244.0.0/16');
  t.is(code, 0, stderr);
  t.regex(stderr, /etcd will have 2 members/);
  const names = await readdir(folder);
  t.deepEqual(names, ['certificate-key', 'cp1.yaml', 'cp2.yaml', 'w1.yaml']);
  for (const name of names) t.is((await stat(`${folder}/${name}`)).mode & 0o777, 0o600);
  const config = await loadConfig(`${folder}/cp2.yaml`);
  t.is(config.cluster?.networking?.podSubnet, '10.244.0.0/16');
  t.true(unsealAll(config, (await readFile(`${folder}/certificate-key`, 'utf8')).trim()).has('ca.key'));

  await rm(`${folder}/certificate-key`);
  const before = await readFile(`${folder}/cp1.yaml`, 'utf8');
  t.regex((await generate()).stderr, /already has cp1.yaml, cp2.yaml/);
  t.deepEqual([await readdir(folder), await readFile(`${folder}/cp1.yaml`, 'utf8')], [names.slice(1), before]);
});

programTest("kubeadm accepts its own documents in a plan's files", async (t) => {
  const path = `${await scratchFolder(t)}/node.yaml`;
  const { nodes } = planWith({ etcdNodes: ETCD_NODES });
  for (const { file } of nodes.filter(({ name }) => name.endsWith('1'))) {
    await writeFile(path, file.slice(0, file.lastIndexOf('---\n')));
    const { code, stderr } = await kubeadm('config', 'validate', `--config=${path}`);
    t.is(code, 0, stderr);
  }
});

test('the cloud-init example writes the same user data twice, with one file for all workers', async (t) => {
  const folder = await scratchFolder(t);
  const userData = async () => {
    await runCommand([process.execPath, 'dist/examples/cloud-init.js', folder]);
    return Promise.all(['cp2', 'workers'].map((name) => readFile(`${folder}/${name}.yaml`, 'utf8')));
  };
  const first = await userData();
  t.deepEqual(await userData(), first);
  const [[file, key], [forWorkers]] = first.map((text) => JSON.parse(text.replace('#cloud-config', '')).write_files);
  t.true(unsealAll(parseConfig(file.content), key.content).has('ca.key'));
  t.deepEqual(validateConfig(parseConfig(forWorkers.content)), []);
});
