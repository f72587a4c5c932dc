import { BlockList, SocketAddress } from 'node:net';
import test from 'ava';
import fc from 'fast-check';
import {
  canonicalIp,
  formatIp,
  joinHostPort,
  splitHostPort,
  trySplitHostPort,
} from '../../../lib/base/addresses/address.js';
import { addressAt, parseSubnet, subnetContains, tryParseSubnet } from '../../../lib/base/addresses/subnet.js';

const RUNS = { seed: 1, numRuns: 1000 };
const group = fc.oneof(fc.constant(0), fc.nat(0xffff));
const longIpv6 = fc
  .array(group, { minLength: 7, maxLength: 7 })
  .map((groups) => [0xfd00, ...groups].map((each) => each.toString(16).toUpperCase().padStart(4, '0')).join(':'));

test('addresses are canonical as in Kubernetes', (t) => {
  t.deepEqual(['::FFFF:1.2.3.4', '010.0.0.1', '0:0::0'].map(canonicalIp), ['1.2.3.4', '10.0.0.1', '::']);
  for (const text of ['', '1.2.3', '1.2.3.256', 'fe80::1%eth0', '[::1]', '1::2::3']) t.is(canonicalIp(text), undefined);
  for (const text of ['a:0', 'a:65536', 'https://a', '[::1', ':1']) t.is(trySplitHostPort(text), undefined, text);
  for (const text of ['10.0.0.0', '10.0.0.0/33', '::/129', 'a/8']) t.is(tryParseSubnet(text), undefined, text);
  t.is(addressAt('fd00:96::5/108', 10), 'fd00:96::a');
  t.throws(() => addressAt('10.0.0.0/29', 10), { message: /too small/ });
});

test("IPv6 is shortened as the system's own library does", (t) => {
  const property = fc.property(longIpv6, (address) => {
    t.is(canonicalIp(address), new SocketAddress({ address, family: 'ipv6' }).address);
  });
  fc.assert(property, RUNS);
});

test('a host and a port come apart as they were joined', (t) => {
  const hosts = fc.oneof(fc.ipV4(), longIpv6, fc.domain());
  const property = fc.property(hosts, fc.integer({ min: 1, max: 65535 }), (host, port) => {
    t.deepEqual(splitHostPort(joinHostPort(host, port)), { host, port });
  });
  fc.assert(property, RUNS);
});

test("a range ends where Node's BlockList says", (t) => {
  const property = fc.property(longIpv6, fc.integer({ min: 9, max: 128 }), (address, length) => {
    const subnet = parseSubnet(`${address}/${length}`);
    const reference = new BlockList();
    reference.addSubnet(address, length, 'ipv6');
    for (const offset of [-1n, 0n, subnet.size - 1n, subnet.size]) {
      const edge = formatIp({ family: 6, value: subnet.first + offset });
      t.is(subnetContains(subnet, edge), reference.check(edge, 'ipv6'));
    }
  });
  fc.assert(property, RUNS);
});
