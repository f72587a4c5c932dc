import { isIPv6 } from 'node:net';
import { TkadmError } from '../errors/error.js';

export type IpFamily = 4 | 6;

/** An IP address as a number. */
export interface Ip {
  readonly family: IpFamily;
  readonly value: bigint;
}

/** The URL parser writes IPv6 in the short form of RFC 5952, with no dotted part. */
function shortenIpv6(text: string): string {
  return new URL(`http://[${text}]`).hostname.slice(1, -1);
}

function parseIpv4(text: string): Ip | undefined {
  if (!/^\d+(\.\d+){3}$/.test(text)) return undefined;
  // Kubernetes reads a leading zero as decimal.
  const octets = text.split('.').map(Number);
  if (octets.some((octet) => octet > 255)) return undefined;
  return { family: 4, value: octets.reduce((sum, octet) => (sum << 8n) | BigInt(octet), 0n) };
}

/** An address as a number, or nothing when the text is not one. As in Go, `::ffff:1.2.3.4` is IPv4. */
export function parseIp(text: string): Ip | undefined {
  if (!isIPv6(text) || text.includes('%')) return parseIpv4(text);
  const [head = [], tail = []] = shortenIpv6(text)
    .split('::')
    .map((half) => half.split(':').filter(Boolean));
  const groups = [...head, ...Array<string>(8 - head.length - tail.length).fill('0'), ...tail];
  const value = BigInt(`0x${groups.map((group) => group.padStart(4, '0')).join('')}`);
  return value >> 32n === 0xffffn ? { family: 4, value: value & 0xffffffffn } : { family: 6, value };
}

/** An address in its canonical form. */
export function formatIp({ family, value }: Ip): string {
  if (family === 4) return [24n, 16n, 8n, 0n].map((shift) => (value >> shift) & 0xffn).join('.');
  const digits = value.toString(16).padStart(32, '0');
  return shortenIpv6(digits.replace(/.{4}(?!$)/g, '$&:'));
}

/** An address as Go prints it, IPv6 short and in lower case, or nothing when the text is not one. */
export function canonicalIp(text: string): string | undefined {
  const ip = parseIp(text);
  return ip && formatIp(ip);
}

/** The family of an address, or nothing when the text is not one. */
export function ipFamily(text: string): IpFamily | undefined {
  return parseIp(text)?.family;
}

/** Whether a text is an address in 127.0.0.0/8, or `::1`. */
export function isLoopback(text: string): boolean {
  return /^(127\.|::1$)/.test(canonicalIp(text) ?? '');
}

/** `host:port`, with brackets around an IPv6 address. */
export function joinHostPort(host: string, port: number | string): string {
  return host.includes(':') ? `[${host}]:${port}` : `${host}:${port}`;
}

/** A host and perhaps a port. */
export interface HostAndPort {
  readonly host: string;
  readonly port?: number;
}

/** The parts of `host`, `host:port`, `[ipv6]:port` or a bare IPv6 address, or nothing when it is none of them. */
export function trySplitHostPort(text: string): HostAndPort | undefined {
  if (isIPv6(text)) return { host: text };
  const [, bracketed, plain, digits] = /^(?:\[([^[\]]+)\]|([^:[\]/\s]+))(?::(\d*))?$/.exec(text) ?? [];
  const host = bracketed ?? plain;
  if (host === undefined) return undefined;
  // As in Go, `host:` has no port. A script's empty variable leaves it so.
  if (!digits) return { host };
  const port = Number(digits);
  return port >= 1 && port <= 65535 ? { host, port } : undefined;
}

/** The parts of `host`, `host:port`, `[ipv6]:port` or a bare IPv6 address. The host has no brackets. */
export function splitHostPort(text: string): HostAndPort {
  const parts = trySplitHostPort(text);
  if (parts) return parts;
  throw new TkadmError({
    code: 'invalid-config',
    message: `${JSON.stringify(text)} is not a host with an optional port`,
    hint: 'Write host, host:port or [ipv6]:port, with no scheme and a port from 1 to 65535.',
  });
}

/** An IP address or a DNS name in the one spelling by which two are compared. */
export function canonicalName(name: string): string {
  return canonicalIp(name) ?? name.toLowerCase();
}
