// The parts that certificates and signing requests are made of.

import { createPublicKey, type KeyObject, sign } from 'node:crypto';
import { parseIp } from '../../base/addresses/address.js';
import { TkadmError } from '../../base/errors/error.js';
import * as der from './der.js';
import type { Identity } from './identity.js';

export const EXTENSIONS = {
  subjectKeyId: '2.5.29.14',
  keyUsage: '2.5.29.15',
  alternativeNames: '2.5.29.17',
  basicConstraints: '2.5.29.19',
  authorityKeyId: '2.5.29.35',
  extendedKeyUsage: '2.5.29.37',
} as const;

const COMMON_NAME = '2.5.4.3';
const ORGANIZATION = '2.5.4.10';
const SHA256_WITH_RSA = '1.2.840.113549.1.1.11';
const ECDSA_WITH = { sha256: '1.2.840.10045.4.3.2', sha384: '1.2.840.10045.4.3.3', sha512: '1.2.840.10045.4.3.4' };
const CURVE_HASHES: Readonly<Record<string, keyof typeof ECDSA_WITH>> = { secp384r1: 'sha384', secp521r1: 'sha512' };
export const DNS_NAME_TAG = 2;
export const ADDRESS_TAG = 7;

export function subjectField({ commonName, organizations = [] }: Omit<Identity, 'usages'>): der.Node {
  const attribute = (type: string, value: string): der.Node => der.sequence(der.oid(type), der.text(value));
  const groups = [...new Set(organizations)].map((name) => attribute(ORGANIZATION, name));
  return der.sequence(groups.length > 0 ? der.set(...groups) : undefined, der.set(attribute(COMMON_NAME, commonName)));
}

/** The public half of a private key. */
export function publicKeyField(key: KeyObject): der.Node {
  return der.decode(createPublicKey(key).export({ type: 'spki', format: 'der' }));
}

export function extension(name: keyof typeof EXTENSIONS, value: der.Node): der.Node {
  const isCritical = name === 'keyUsage' || name === 'basicConstraints';
  return der.sequence(der.oid(EXTENSIONS[name]), isCritical ? der.truth() : undefined, der.octets(der.encode(value)));
}

/** Names sorted, then addresses in their order, each once. Nothing if there are neither. */
export function alternativeNames({ dnsNames = [], addresses = [] }: Omit<Identity, 'usages'>): der.Node | undefined {
  const names = [
    ...[...new Set(dnsNames)].sort().map((name) => der.tagged(DNS_NAME_TAG, dnsNameBytes(name))),
    ...[...new Set(addresses.map(addressHex))].map((hex) => der.tagged(ADDRESS_TAG, Buffer.from(hex, 'hex'))),
  ];
  return names.length > 0 ? extension('alternativeNames', der.sequence(...names)) : undefined;
}

function dnsNameBytes(name: string): Buffer {
  if (!/^[!-~]+$/.test(name)) throw unfitName(name);
  return Buffer.from(name);
}

function addressHex(address: string): string {
  const ip = parseIp(address);
  if (!ip) throw unfitName(address);
  return ip.value.toString(16).padStart(ip.family === 4 ? 8 : 32, '0');
}

function unfitName(name: string): TkadmError {
  return new TkadmError({
    code: 'invalid-config',
    message: `A certificate cannot be made out to ${JSON.stringify(name)}`,
    hint: 'Give an IP address or a DNS name in ASCII. An international name goes in its xn-- form.',
  });
}

/** Signs what `body` builds, which a certificate does with the name of the signature's algorithm in it. */
export function signed(key: KeyObject, body: (algorithm: der.Node) => der.Node): Buffer {
  const hash = CURVE_HASHES[key.asymmetricKeyDetails?.namedCurve ?? ''] ?? 'sha256';
  const algorithm =
    key.asymmetricKeyType === 'rsa'
      ? der.sequence(der.oid(SHA256_WITH_RSA), der.nothing())
      : der.sequence(der.oid(ECDSA_WITH[hash]));
  const content = body(algorithm);
  return der.encode(der.sequence(content, algorithm, der.bits(sign(hash, der.encode(content), key))));
}
