import { canonicalIp, type IpFamily, ipFamily } from '../../base/addresses/address.js';
import { subnetContains } from '../../base/addresses/subnet.js';
import type { HostPort } from '../../ports/host/port.js';

const NOT_GLOBAL = ['127.0.0.0/8', '169.254.0.0/16', '::1/128', 'fe80::/10'];
const ROUTE_REJECTS = 0x200;

/** The address that other nodes most likely reach this host at: the first on the default route's interface. */
export async function defaultAddress(host: HostPort, preferred: IpFamily = 4): Promise<string | undefined> {
  const { interfaces } = await host.facts();
  const families: readonly IpFamily[] = preferred === 4 ? [4, 6] : [6, 4];
  const routed = await Promise.all(families.map((family) => defaultInterfaces(host, family)));
  // Where routes have no address of their own, as with unnumbered BGP, the host's address is on its loopback.
  const candidates = families.flatMap((family, index) =>
    (routed[index]?.length ? [...routed[index], 'lo'] : []).map((name) => ({ family, name })),
  );
  const anywhere = families.flatMap((family) => Object.keys(interfaces).map((name) => ({ family, name })));
  const hasRoute = routed.some((names) => names.length > 0);
  return (hasRoute ? candidates : anywhere).flatMap(({ family, name }) =>
    ownAddresses(interfaces[name] ?? [], family),
  )[0];
}

/** An address on the loopback interface that other nodes can reach, as with unnumbered BGP. */
export async function routedLoopbackAddress(host: HostPort, preferred: IpFamily): Promise<string | undefined> {
  const { lo = [] } = (await host.facts()).interfaces;
  return ownAddresses(lo, preferred)[0] ?? ownAddresses(lo, preferred === 4 ? 6 : 4)[0];
}

/** A lone /32 or /128 comes last: beside a real address it is a floating one, such as kube-vip's. */
function ownAddresses(cidrs: readonly string[], family: IpFamily): string[] {
  const isFloating = (cidr: string): number => Number(cidr.endsWith(family === 4 ? '/32' : '/128'));
  return cidrs
    .toSorted((a, b) => isFloating(a) - isFloating(b))
    .flatMap((cidr) => canonicalIp(cidr.replace(/\/.*/, '')) ?? [])
    .filter((address) => ipFamily(address) === family && !NOT_GLOBAL.some((range) => subnetContains(range, address)));
}

/** The interfaces of the default routes, best metric first. */
async function defaultInterfaces(host: HostPort, family: IpFamily): Promise<string[]> {
  const table = (await host.readText(family === 4 ? '/proc/net/route' : '/proc/net/ipv6_route')) ?? '';
  return table
    .split('\n')
    .map((line) => line.trim().split(/\s+/))
    .map((field) =>
      family === 4
        ? { name: field[0], mask: field[7], flags: field[3], metric: Number(field[6]) }
        : { name: field[9], mask: field[1], flags: field[8], metric: Number.parseInt(field[5] ?? '', 16) },
    )
    .filter(({ mask = '', flags = '' }) => /^0+$/.test(mask) && !(Number.parseInt(flags, 16) & ROUTE_REJECTS))
    .sort((a, b) => a.metric - b.metric)
    .flatMap(({ name }) => name ?? []);
}

/** Whether the host has this address now. */
export async function hasAddress(host: HostPort, address: string): Promise<boolean> {
  const cidrs = Object.values((await host.facts()).interfaces).flat();
  return cidrs.some((cidr) => canonicalIp(cidr.replace(/\/.*/, '')) === address);
}
