import { TkadmError } from '../errors/error.js';
import { formatIp, type IpFamily, parseIp } from './address.js';

/** A range of addresses. */
export interface Subnet {
  readonly family: IpFamily;
  readonly prefixLength: number;
  /** The network's own address, as a number. */
  readonly first: bigint;
  /** How many addresses it holds. */
  readonly size: bigint;
  /** Its canonical CIDR form, with the host bits cleared. */
  readonly cidr: string;
}

/** A range in CIDR form, or nothing when the text is not one. */
export function tryParseSubnet(text: string): Subnet | undefined {
  const [, address = '', length] = /^(.+)\/(\d{1,3})$/.exec(text.trim()) ?? [];
  const ip = parseIp(address);
  if (!ip) return undefined;
  const { family } = ip;
  const mappedBits = family === 4 && address.includes(':') ? 96 : 0;
  const prefixLength = Number(length) - mappedBits;
  const hostBits = (family === 4 ? 32 : 128) - prefixLength;
  if (prefixLength < 0 || hostBits < 0) return undefined;
  const size = 1n << BigInt(hostBits);
  const first = ip.value - (ip.value % size);
  return { family, prefixLength, first, size, cidr: `${formatIp({ family, value: first })}/${prefixLength}` };
}

/** A range in CIDR form. */
export function parseSubnet(text: string): Subnet {
  const subnet = tryParseSubnet(text);
  if (subnet) return subnet;
  throw new TkadmError({
    code: 'invalid-config',
    message: `${JSON.stringify(text)} is not a range of addresses`,
    hint: 'Write it in CIDR form, such as 10.96.0.0/12 or fd00:96::/112.',
  });
}

/** The ranges of a comma-separated list. An empty text has none. */
export function parseSubnets(text: string): Subnet[] {
  return text.trim() === '' ? [] : text.split(',').map(parseSubnet);
}

function asSubnet(subnet: Subnet | string): Subnet {
  return typeof subnet === 'string' ? parseSubnet(subnet) : subnet;
}

/** Whether an address is in a range. A text that is no address is in none. */
export function subnetContains(subnet: Subnet | string, address: string): boolean {
  const { family, first, size } = asSubnet(subnet);
  const ip = parseIp(address);
  return ip?.family === family && ip.value >= first && ip.value < first + size;
}

/** Whether two ranges share an address. */
export function subnetsOverlap(a: Subnet, b: Subnet): boolean {
  return a.family === b.family && a.first < b.first + b.size && b.first < a.first + a.size;
}

/** The address `index` places after the network's own. */
export function addressAt(subnet: Subnet | string, index: number | bigint): string {
  const { family, first, size, cidr } = asSubnet(subnet);
  if (index >= 0 && index < size) return formatIp({ family, value: first + BigInt(index) });
  throw new TkadmError({
    code: 'invalid-config',
    message: `${cidr} is too small to have an address number ${index}`,
    hint: 'Use a shorter prefix.',
  });
}
