import { once } from 'node:events';
import { createSecureServer } from 'node:http2';
import { type AddressInfo, connect } from 'node:net';
import test, { type ExecutionContext } from 'ava';
import { systemClock } from '../../../lib/base/time/clock.js';
import { type Config, createHost, mergeConfig, parseConfig, type RunOptions, run } from '../../../lib/index.js';
import { parseBundle } from '../../../lib/model/pki/bundle.js';
import { issueCertificate } from '../../../lib/model/pki/issue.js';
import { encodeKey, parseKey } from '../../../lib/model/pki/keys.js';
import { createPlanSecrets, init, join, type Plan, type PlanSecrets } from '../../../phases/index.js';
import { imaginaryNode } from '../../support/imaginary-node.js';
import { BASE, configOf, ETCD_NODES, planWith, secrets } from './support.js';

const stacked = planWith();
const withEtcdNodes = planWith({ etcdNodes: ETCD_NODES });
const otherSecrets = await createPlanSecrets({ config: BASE });

/** By `address:port`: a server with a certificate of one of these secrets' CAs, or a host that cannot be reached. */
type Network = Record<string, Server | 'unreachable'>;
type Server = { status?: number; ca?: string; of?: PlanSecrets; delay?: number; body?: object };

async function serve(
  t: ExecutionContext,
  address: string,
  { status = 200, ca = 'ca', of = secrets, delay = 0, body = {} },
) {
  const key = parseKey(of.files[`${ca}.key`] ?? '', ca);
  const signer = { key, certificate: parseBundle(of.files[`${ca}.crt`] ?? '', ca)[0] };
  const identity = { commonName: 'peer', addresses: [address], usages: ['server' as const] };
  const cert = issueCertificate(identity, signer, { key, now: new Date(), lifetime: 3_600_000 }).toString();
  const server = createSecureServer({ cert, key: encodeKey(key), allowHTTP1: true }, (request, response) => {
    // In gRPC, this is an etcd that holds nothing.
    if (request.httpVersionMajor === 2) response.writeHead(200, { 'grpc-status': '0' }).end();
    else setTimeout(() => response.writeHead(status).end(JSON.stringify(body)), delay);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => void server.close());
  return (server.address() as AddressInfo).port;
}

interface Scene extends RunOptions {
  plan?: Plan;
  network?: Network;
  address?: string;
  env?: Record<string, string>;
}

/** Runs a node's file on an imaginary host with its address, until the workflow is chosen or to the end of a dry run. */
async function runFile(t: ExecutionContext, name: string, scene: Scene = {}) {
  const { plan = stacked, network = {}, address = plan.nodes.find((node) => node.name === name)?.address } = scene;
  const facts = { interfaces: { eth0: [`${address}/24`] }, env: { PATH: '/bin', ...scene.env } };
  const { host: base } = await imaginaryNode(t, { facts });
  const asked = new Set<string>();
  const host = createHost({
    ...base,
    async connect(target, signal) {
      if ('path' in target) return base.connect(target, signal);
      asked.add(`${target.host}:${target.port}`);
      const peer = network[`${target.host}:${target.port}`] ?? network[target.host];
      if (peer === 'unreachable') throw Object.assign(new Error('no route'), { code: 'EHOSTUNREACH' });
      return peer ? connect(await serve(t, target.host, peer), '127.0.0.1') : base.connect(target, signal);
    },
  });
  const own: Config = { init: { certificateKey: plan.certificateKey, timeouts: { discovery: '50ms' } } };
  const config = mergeConfig(configOf(plan, name), scene.config ?? (name === 'w1' ? {} : own));
  const stop = new AbortController();
  let phases: readonly string[] = [];
  const outcome = await run(init, {
    ...scene,
    host,
    config,
    signal: stop.signal,
    onEvent(event) {
      if (event.kind !== 'workflow-start') return;
      phases = event.phases;
      if (!scene.dryRun && !scene.only) stop.abort();
    },
  }).catch((error) => error);
  if (!scene.dryRun) t.is(await host.stat('/etc/kubernetes'), undefined);
  const chosen = phases.includes('check-etcd')
    ? 'joins'
    : phases.includes('defer-registration')
      ? 'runs etcd'
      : 'sets up';
  return {
    verdict: outcome.code === 'cancelled' || !outcome.code ? chosen : outcome.code,
    outcome,
    asked,
    host,
    phases,
  };
}

const tomorrow = { ...systemClock, now: () => new Date(Date.now() + 25 * 3_600_000) };
const UNHURRIED = { config: { init: { certificateKey: stacked.certificateKey } } };
const ETCD = { ca: 'etcd-ca' };
const onEtcdNodes = (network: Network = {}) => ({ plan: withEtcdNodes, network });
const kubeletWith = (x509: object) => ({
  network: { '192.0.2.21:10250': { body: { kubeletconfig: { authentication: { x509 } } } } },
});

const CASES: [string, string, Scene, string][] = [
  ['finds nothing', 'cp1', {}, 'sets up'],
  ['cannot reach a peer', 'cp1', { network: { '192.0.2.12': 'unreachable' } }, 'sets up'],
  ['finds nothing', 'cp2', { dryRun: true }, 'cluster-not-found'],
  ['finds nothing, too late', 'cp1', { clock: tomorrow }, 'founding-expired'],
  ['finds the endpoint', 'cp1', { network: { '192.0.2.10:6443': {} } }, 'joins'],
  ['finds only the last peer, too late', 'cp1', { clock: tomorrow, network: { '192.0.2.13:6443': {} } }, 'joins'],
  ['finds a failing API server', 'cp1', { network: { '192.0.2.12:6443': { status: 500 } } }, 'cluster-not-joinable'],
  ['finds a slow API server', 'cp1', { ...UNHURRIED, network: { '192.0.2.12:6443': { delay: 3_200 } } }, 'joins'],
  ['finds only etcd', 'cp1', { network: { '192.0.2.13:2379': ETCD } }, 'cluster-not-joinable'],
  [
    "finds only a worker's kubelet",
    'cp1',
    { network: { '192.0.2.21:10250': { status: 401 } } },
    'cluster-not-joinable',
  ],
  [
    "finds a worker's kubelet that is open to anyone",
    'cp1',
    kubeletWith({ clientCAFile: '/ca.crt' }),
    'cluster-not-joinable',
  ],
  [
    'finds a kubelet that is too slow to say what it is',
    'cp1',
    {
      config: { init: { certificateKey: stacked.certificateKey, timeouts: { discovery: '5s' } } },
      network: { '192.0.2.21:10250': { delay: 3_200 } },
    },
    'cluster-not-joinable',
  ],
  ['finds only a standalone kubelet', 'cp1', kubeletWith({}), 'sets up'],
  ["finds another plan's cluster", 'cp1', { network: { '192.0.2.12:6443': { of: otherSecrets } } }, 'other-cluster'],
  ['finds nothing', 'e1', onEtcdNodes(), 'runs etcd'],
  ['finds nothing', 'e2', onEtcdNodes(), 'cluster-not-found'],
  ['finds a member', 'e2', onEtcdNodes({ '192.0.2.33:2379': ETCD }), 'runs etcd'],
  ['finds nothing, too late', 'e1', { ...onEtcdNodes(), clock: tomorrow }, 'founding-expired'],
  ['finds only an API server', 'e1', onEtcdNodes({ '192.0.2.11:6443': { status: 500 } }), 'cluster-not-joinable'],
  ['finds no etcd node', 'cp1', onEtcdNodes(), 'etcd-unreachable'],
  ['finds empty etcd nodes', 'cp1', onEtcdNodes({ '192.0.2.32:2379': ETCD }), 'sets up'],
  ['is on the wrong host', 'cp1', { address: '192.0.2.12' }, 'wrong-host'],
  ['is given another name', 'cp1', { config: { init: { nodeRegistration: { name: 'cp9' } } } }, 'invalid-plan'],
  ['has no key', 'cp1', { config: {} }, 'missing-certificate-key'],
  ['has a wrong key', 'cp1', { config: { init: { certificateKey: 'ab'.repeat(32) } } }, 'wrong-certificate-key'],
  [
    'has its key in a variable',
    'cp1',
    { config: {}, env: { TKADM_CERTIFICATE_KEY: stacked.certificateKey } },
    'sets up',
  ],
  ['has a file of a later format', 'cp1', { config: { plan: { formatVersion: 2 } } }, 'newer-format'],
  ['runs init', 'w1', {}, 'invalid-usage'],
  ['runs one phase, which would make a CA', 'cp2', { only: 'certs' }, 'missing-certificate'],
];
for (const [situation, name, scene, expected] of CASES) {
  test.serial(`${name} ${situation}: ${expected}, with nothing written until then`, async (t) => {
    const { verdict, outcome } = await runFile(t, name, scene);
    t.is(verdict, expected, outcome.message);
  });
}

test.serial('the first node asks the endpoint and every planned peer before it founds', async (t) => {
  const ports = (last: number, ...numbers: number[]) => numbers.map((port) => `192.0.2.${last}:${port}`);
  const expected = [ports(10, 6443), ports(12, 6443, 2379, 10250), ports(13, 6443, 2379, 10250), ports(21, 10250)];
  t.deepEqual([...(await runFile(t, 'cp1')).asked].sort(), expected.flat().sort());
});

test.serial('one damaged key is named, and is not taken for a wrong certificate key', async (t) => {
  const config = { init: { certificateKey: stacked.certificateKey }, plan: { sealed: { 'sa.key': 'AAAA' } } };
  t.like((await runFile(t, 'cp1', { config })).outcome, { problems: [{ subject: 'sealed.sa.key' }] });
});

test.serial("join refuses a control plane's file, and a worker's on the wrong host", async (t) => {
  const { host } = await imaginaryNode(t);
  await t.throwsAsync(run(join, { host, config: configOf(stacked, 'cp1') }), { code: 'invalid-usage' });
  await t.throwsAsync(run(join, { host, config: configOf(stacked, 'w1') }), { code: 'wrong-host' });
  const anywhere = mergeConfig(parseConfig(stacked.anyWorker), { join: { timeouts: { discovery: '1ms' } } });
  await t.throwsAsync(run(join, { host, config: anywhere }), { code: 'api-not-up' });
});

test.serial('skipped phases carry over to a node that joins, where it has them', async (t) => {
  const scene = { network: { '192.0.2.10:6443': {} }, skip: ['preflight', 'addon/kube-proxy'] };
  const { phases } = await runFile(t, 'cp1', scene);
  t.deepEqual([phases.includes('preflight'), phases.includes('check-etcd')], [false, true]);
});

test.serial('a dry run shows the files of each role', async (t) => {
  const written = async (name: string, scene: Scene) => {
    const { outcome, host } = await runFile(t, name, { ...scene, dryRun: true });
    t.is(await host.stat('/etc/kubernetes'), undefined);
    t.truthy(outcome.changes, outcome.stack);
    t.notRegex(JSON.stringify(outcome.changes), new RegExp(`${secrets.etcdToken}|PRIVATE KEY|sealed`));
    const paths: string[] = outcome.changes.map(({ target }: { target: string }) => target);
    return paths.filter((path) => /manifests|\.key$/.test(path)).map((path) => path.replace('/etc/kubernetes/', ''));
  };
  t.deepEqual(await written('e1', onEtcdNodes()), [
    ...['ca', 'server', 'peer', 'healthcheck-client'].map((name) => `pki/etcd/${name}.key`),
    'manifests/etcd.yaml',
  ]);
  const onControlPlane = await written('cp1', onEtcdNodes({ '192.0.2.32:2379': ETCD }));
  t.true(onControlPlane.includes('pki/apiserver-etcd-client.key') && !onControlPlane.includes('manifests/etcd.yaml'));
});
