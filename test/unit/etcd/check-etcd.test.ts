import { readFile, rm } from 'node:fs/promises';
import { type Config, resolveConfig, run, type TkadmEvent, type Workflow } from '../../../lib/index.js';
import { checkEtcd } from '../../../phases/join/check-etcd.js';
import { programTest } from '../../hosts/index.js';
import { SELF_CONTAINED } from '../../support/scratch.js';
import { amended, freeUrl, intercept, type LoopbackEtcd, loopbackEtcd, refusing } from './support.js';

const PKI = '/etc/kubernetes/pki';
const FILES = {
  caFile: `${PKI}/etcd/ca.crt`,
  certFile: `${PKI}/apiserver-etcd-client.crt`,
  keyFile: `${PKI}/apiserver-etcd-client.key`,
};

/** Runs the phase as a joining control plane with this external etcd would, and returns its warnings. */
async function check(
  { root, host }: LoopbackEtcd,
  urls: { endpoints: string[]; httpEndpoints?: string[] },
  given: Config = {},
  etcdAPICall = 2_000,
): Promise<string[]> {
  const { cluster, node } = resolveConfig({ config: SELF_CONTAINED, hostname: 'cp2' });
  const ca = await readFile(`${root}${PKI}/ca.crt`, 'base64');
  const discovered = {
    clusterName: 'c',
    cluster: { server: await freeUrl(), 'certificate-authority-data': ca },
    userName: 'u',
    user: {},
  };
  const config = {
    cluster: { ...cluster, etcd: { external: { ...FILES, ...urls } } },
    node: {
      ...node,
      timeouts: { ...node.timeouts, etcdAPICall },
      join: { caCertPath: `${PKI}/ca.crt`, discovery: {}, discovered },
    },
    given,
  };
  const workflow: Workflow = {
    name: 'join',
    phases: [checkEtcd],
    prepare: async () => ({ config }),
    result: () => ({}),
  };
  const warnings: string[] = [];
  const onEvent = (event: TkadmEvent) => event.kind === 'warning' && warnings.push(event.message);
  await run(workflow, { root, host, onEvent });
  return warnings;
}

programTest('an external etcd stops a join with an alarm, without quorum or out of reach', async (t) => {
  const etcd = await loopbackEtcd(t);
  const { first, routes, voter, raise } = etcd;
  const endpoints = [first.clientUrl];
  const [b, c] = [await voter('b'), await voter('c')];
  await c.kill();
  t.deepEqual(await check(etcd, { endpoints }), []);
  const closed = [await freeUrl()];
  t.deepEqual(await check(etcd, { endpoints, httpEndpoints: closed }), []);
  await t.throwsAsync(check(etcd, { endpoints: closed }), { code: 'etcd-unreachable' });

  const reasonFor = async (urls: string[]) =>
    JSON.stringify(await t.throwsAsync(check(etcd, { endpoints: urls }), { code: 'etcd-unhealthy' }));
  await raise('NOSPACE', 'a');
  t.regex(await reasonFor(endpoints), /NOSPACE/);
  // Behind a load balancer, with no member's own address in reach.
  routes.clear();
  routes.set(Number(new URL(closed[0] ?? '').port), first.port);
  t.regex(await reasonFor(closed), /NOSPACE/);
  await b.kill();
  t.regex(await reasonFor(closed), /no quorum/);
});

programTest(
  "a plan's etcd nodes are checked without a client certificate, and a refusal to tell is only a warning",
  async (t) => {
    const etcd = await loopbackEtcd(t);
    const endpoints = [etcd.first.clientUrl];
    const plan = { formatVersion: 1, nodes: [{ name: 'e1', address: '192.0.2.31', role: 'etcd' as const }] };
    await rm(etcd.root + FILES.certFile);
    t.deepEqual(await check(etcd, { endpoints }, { plan }), []);
    await intercept(t, etcd, etcd.first, () => refusing('etcdserver: permission denied'));
    t.regex((await check(etcd, { endpoints }, { plan })).join(), /was not checked/);
  },
);

programTest('a join waits for an etcd that has lost its quorum for a while', async (t) => {
  const etcd = await loopbackEtcd(t);
  const recovery = Date.now() + 5_000;
  let lists = 0;
  await intercept(t, etcd, etcd.first, async (method, passOn) => {
    if (Date.now() > recovery) return passOn();
    if (method === 'Status') return amended(await passOn(), { leader: 0n });
    // Each second list is the one that a quorum must confirm.
    return ++lists % 2 === 0 ? refusing('etcdserver: no leader') : passOn();
  });
  await t.notThrowsAsync(check(etcd, { endpoints: [etcd.first.clientUrl] }, {}, 60_000));
  t.true(Date.now() > recovery);
});
