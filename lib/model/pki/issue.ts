import { createHash, type KeyObject, randomBytes, X509Certificate } from 'node:crypto';
import * as der from './der.js';
import { alternativeNames, EXTENSIONS, extension, publicKeyField, signed, subjectField } from './fields.js';
import type { Identity } from './identity.js';

/** A CA that can sign. */
export interface Signer {
  readonly certificate: X509Certificate;
  readonly key: KeyObject;
}

/** What every new certificate needs. */
export interface Terms {
  /** The private key that the certificate is for. */
  readonly key: KeyObject;
  readonly now: Date;
  /** In milliseconds from `now`. */
  readonly lifetime: number;
}

/** Certificates start this much early, in case a clock is behind or steps back. */
const BACKDATING = 5 * 60_000;
const USAGES = { server: '1.3.6.1.5.5.7.3.1', client: '1.3.6.1.5.5.7.3.2' } as const;
const SIGN_AND_ENCIPHER = 0b1010_0000;
const SIGN_CERTIFICATES = 0b0000_0100;

/** A self-signed CA. */
export function createAuthority(commonName: string, terms: Terms): X509Certificate {
  const subject = subjectField({ commonName });
  const extensions = authorityExtensions(commonName, terms.key);
  return assemble({ subject, issuer: subject, extensions, signingKey: terms.key }, terms);
}

/** The same CA, signed by another. A server that shows it is accepted by clients that know only that other one. */
export function crossSign(commonName: string, signer: Signer, terms: Terms): X509Certificate {
  const extensions = [...authorityExtensions(commonName, terms.key), authorityKeyId(signer)];
  const [subject, issuer] = [subjectField({ commonName }), partsOf(signer.certificate).subject];
  return assemble({ subject, issuer, extensions, signingKey: signer.key }, terms);
}

/** False for a CA whose path length of zero lets it sign no other CA. */
export function maySignAuthorities(certificate: X509Certificate): boolean {
  const field = der.childrenOf(partsOf(certificate).find('basicConstraints')).at(-1);
  const [, pathLength] = field ? der.childrenOf(der.decode(der.bytesOf(field))) : [];
  return !pathLength || der.bytesOf(pathLength).some(Boolean);
}

function authorityExtensions(commonName: string, key: KeyObject): (der.Node | undefined)[] {
  const keyBits = der.bytesOf(der.childrenOf(publicKeyField(key))[1]).subarray(1);
  return [
    extension('keyUsage', der.bits(Buffer.of(SIGN_AND_ENCIPHER | SIGN_CERTIFICATES), 2)),
    extension('basicConstraints', der.sequence(der.truth())),
    extension('subjectKeyId', der.octets(createHash('sha1').update(keyBits).digest())),
    alternativeNames({ commonName, dnsNames: [commonName] }),
  ];
}

function authorityKeyId({ certificate }: Signer): der.Node | undefined {
  const field = der.childrenOf(partsOf(certificate).find('subjectKeyId')).at(-1);
  return field && extension('authorityKeyId', der.sequence(der.tagged(0, der.bytesOf(der.decode(der.bytesOf(field))))));
}

/** A certificate for a server or a client. */
export function issueCertificate(identity: Identity, signer: Signer, terms: Terms): X509Certificate {
  const usages = extension('extendedKeyUsage', der.sequence(...identity.usages.map((usage) => der.oid(USAGES[usage]))));
  return issue({ subject: subjectField(identity), usages, names: alternativeNames(identity) }, signer, terms);
}

/** A successor with exactly the old certificate's subject, names and usages. */
export function reissueCertificate(old: X509Certificate, signer: Signer, terms: Terms): X509Certificate {
  const { subject, find } = partsOf(old);
  return issue({ subject, usages: find('extendedKeyUsage'), names: find('alternativeNames') }, signer, terms);
}

function issue(
  { subject, usages, names }: Record<'subject' | 'usages' | 'names', der.Node | undefined>,
  signer: Signer,
  terms: Terms,
): X509Certificate {
  // The CA's name is copied as it is encoded, since verifiers compare bytes.
  const { subject: issuer } = partsOf(signer.certificate);
  const extensions = [
    extension('keyUsage', der.bits(Buffer.of(SIGN_AND_ENCIPHER), 5)),
    usages,
    extension('basicConstraints', der.sequence()),
    authorityKeyId(signer),
    names,
  ];
  return assemble({ subject, issuer, extensions, signingKey: signer.key }, terms);
}

interface Parts {
  readonly subject: der.Node | undefined;
  find(name: keyof typeof EXTENSIONS): der.Node | undefined;
}

function partsOf(certificate: X509Certificate): Parts {
  const all = der.childrenOf(der.childrenOf(der.decode(certificate.raw))[0]);
  // Version 1 certificates have no version field.
  const [_serial, _algorithm, _issuer, _validity, subject, ...rest] = der.hasTag(all[0], 0) ? all.slice(1) : all;
  const extensions = der.childrenOf(der.childrenOf(rest.find((field) => der.hasTag(field, 3)))[0]);
  return {
    subject,
    find: (name) => extensions.find((entry) => der.childrenOf(entry)[0]?.value === der.oid(EXTENSIONS[name]).value),
  };
}

interface Content {
  readonly subject: der.Node | undefined;
  readonly issuer: der.Node | undefined;
  readonly extensions: readonly (der.Node | undefined)[];
  readonly signingKey: KeyObject;
}

function assemble(
  { subject, issuer, extensions, signingKey }: Content,
  { key, now, lifetime }: Terms,
): X509Certificate {
  const moment = (offset: number): der.Node => der.time(new Date(now.getTime() + offset));
  const body = (algorithm: der.Node): der.Node =>
    der.sequence(
      der.tagged(0, [der.integer(Buffer.of(2))]),
      der.integer(serialNumber()),
      algorithm,
      issuer,
      der.sequence(moment(-BACKDATING), moment(lifetime)),
      subject,
      publicKeyField(key),
      der.tagged(3, [der.sequence(...extensions)]),
    );
  return new X509Certificate(signed(signingKey, body));
}

/** The fixed first byte keeps it positive and in its shortest form. */
function serialNumber(): Buffer {
  return Buffer.concat([Buffer.of(1), randomBytes(15)]);
}
