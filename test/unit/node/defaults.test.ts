import test, { type ExecutionContext } from 'ava';
import { type Config, definePhase, run } from '../../../lib/index.js';
import { imaginaryNode, type NodeDescription } from '../../support/imaginary-node.js';

const LO = ['127.0.0.1/8', '::1/128'];
const ANY = '0'.repeat(32);
const route4 = (name: string, metric = 0) => `${name}\t00000000\t010200C0\t0003\t0\t0\t${metric}\t00000000\t0\t0\t0\n`;
const route6 = (name: string, flags: string) =>
  `${ANY} 00 ${ANY} 00 ${ANY} 00000400 00000001 00000000 ${flags} ${name}\n`;

/** What a run settles on, on a host with no network. */
async function settled(t: ExecutionContext, description: NodeDescription, config: Config = {}) {
  const dialled: unknown[] = [];
  const warnings: string[] = [];
  const connect = async (address: object) => {
    if ('port' in address) dialled.push(address);
    throw Object.assign(new Error('network is unreachable'), { code: 'port' in address ? 'ENETUNREACH' : 'ENOENT' });
  };
  const { host } = await imaginaryNode(t, { ...description, overrides: { connect, ...description.overrides } });
  let address = '';
  const look = definePhase({
    name: 'look',
    summary: 'Note the address',
    async run(context) {
      address = context.config.node.localAPIEndpoint.advertiseAddress;
    },
  });
  const { kubernetesVersion } = await run([look], {
    host,
    config,
    onEvent: (event) => event.kind === 'warning' && warnings.push(event.message),
  });
  return { address, kubernetesVersion, dialled, warnings };
}

const ADDRESSES = [
  ["kube-vip's /32 is passed over", { eth0: ['192.0.2.100/32', '192.0.2.11/24'] }, route4('eth0'), '', '192.0.2.11'],
  ['a /32 alone is the address', { eth0: ['192.0.2.11/32'] }, route4('eth0'), '', '192.0.2.11'],
  [
    'the best default route decides',
    { docker0: ['172.17.0.1/16'], eth0: ['192.0.2.11/24'], eth1: ['198.51.100.7/24'] },
    route4('eth0', 600) + route4('eth1', 100),
    '',
    '198.51.100.7',
  ],
  [
    'with only an IPv6 route, a bridge and a link-local address are passed over',
    { docker0: ['172.17.0.1/16'], eth0: ['fe80::1/64', '2001:db8::100/128', '2001:DB8:0::11/64'] },
    '',
    route6('lo', '00200200') + route6('eth0', '00000003'),
    '2001:db8::11',
  ],
  ['with no route, any address will do', { eth0: ['192.0.2.11/24'] }, '', route6('lo', '00200200'), '192.0.2.11'],
] as const;

for (const [title, interfaces, routes4, routes6, address] of ADDRESSES) {
  test(title, async (t) => {
    const files = { '/proc/net/route': `Iface\tDestination\n${routes4}`, '/proc/net/ipv6_route': routes6 };
    t.like(await settled(t, { files, facts: { interfaces: { lo: LO, ...interfaces } } }), { address });
  });
}

test('a loopback address stands for the routed one on lo, and is refused without one', async (t) => {
  const on = (lo: string[], advertiseAddress: string) =>
    settled(
      t,
      { facts: { interfaces: { lo, eth0: ['192.0.2.11/24'] } } },
      { init: { localAPIEndpoint: { advertiseAddress } } },
    );
  t.like(await on([...LO, '198.51.100.7/32'], '127.0.0.1'), { address: '198.51.100.7' });
  for (const address of ['127.0.0.1', '127.1.2.3', '0:0:0:0:0:0:0:1']) {
    const error = await t.throwsAsync(on(LO, address), { code: 'invalid-config', message: /advertiseAddress/ });
    t.regex(JSON.stringify(error), /is a loopback address/);
  }
});

test("with no version, the kubelet's or the newest verified is taken, and nothing is dialled", async (t) => {
  const pick = async (description: NodeDescription) => {
    const { kubernetesVersion, dialled } = await settled(t, description);
    return [kubernetesVersion, ...dialled];
  };
  t.deepEqual(await pick({ kubelet: 'v1.33.4-eks-99d6cc0' }), ['v1.33.4']);
  t.deepEqual(await pick({ overrides: { exec: async () => ({ code: 127, stdout: '', stderr: '' }) } }), ['v1.34.3']);
});

test('with no network, a label falls back to a kubelet that matches it, or fails naming the field', async (t) => {
  const labelled = (kubernetesVersion: string) =>
    settled(t, { kubelet: 'v1.34.1' }, { cluster: { kubernetesVersion } });
  for (const label of ['stable', 'stable-1', 'stable-1.34']) {
    const { kubernetesVersion, warnings } = await labelled(label);
    t.is(kubernetesVersion, 'v1.34.1');
    t.regex(warnings.join(), /Cannot look up stable.*unreachable/);
  }
  for (const label of ['stable-1.33', 'stable-1.3'])
    await t.throwsAsync(labelled(label), { code: 'invalid-config', message: /kubernetesVersion/ });
});

test('a network that swallows packets costs a label only seconds', async (t) => {
  t.timeout(30_000);
  const connect = (address: object, signal?: AbortSignal) =>
    new Promise<never>((_, reject) => {
      if ('path' in address) reject(Object.assign(new Error('no such socket'), { code: 'ENOENT' }));
      signal?.addEventListener('abort', () => reject(signal.reason));
    });
  const { warnings } = await settled(t, { overrides: { connect } }, { cluster: { kubernetesVersion: 'stable-1.34' } });
  t.regex(warnings.join(), /no answer within 10s/);
});
