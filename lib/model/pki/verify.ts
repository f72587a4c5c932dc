import type { X509Certificate } from 'node:crypto';
import { canonicalName } from '../../base/addresses/address.js';
import type { Bundle } from './bundle.js';
import type { Identity } from './identity.js';

/**
 * The path from a bundle's first certificate, through the others, to one of `trusted`, which is left out.
 * Nothing if there is none. A trusted certificate may itself be an intermediate. Dates are not looked at.
 */
export function chainOf([leaf, ...intermediates]: Bundle, trusted: Bundle): X509Certificate[] | undefined {
  const untried = new Set(intermediates);
  function from(certificate: X509Certificate): X509Certificate[] | undefined {
    if (trusted.some((authority) => isSignedBy(certificate, authority))) return [certificate];
    for (const candidate of untried) {
      if (!isSignedBy(certificate, candidate)) continue;
      untried.delete(candidate);
      const rest = from(candidate);
      if (rest) return [certificate, ...rest];
    }
    return undefined;
  }
  return from(leaf);
}

export function isSignedBy(certificate: X509Certificate, issuer: X509Certificate): boolean {
  return issuer.ca && certificate.checkIssued(issuer) && certificate.verify(issuer.publicKey);
}

export function expiryOf(certificate: X509Certificate): Date {
  return new Date(certificate.validTo);
}

/** A certificate's time in RFC 3339. */
export function formatTime(date: Date): string {
  return date.toISOString().replace(/\.\d+/, '');
}

/** Why a certificate is not valid at that moment, to follow its name in a sentence. */
export function datingProblem(certificate: X509Certificate, now: Date): string | undefined {
  const [start, end] = [new Date(certificate.validFrom), expiryOf(certificate)];
  if (now > end) return `expired at ${formatTime(end)}`;
  return now < start ? `is not valid until ${formatTime(start)}, and it is now ${formatTime(now)}` : undefined;
}

/** The identity's names and addresses that a client would not accept the certificate for. */
export function missingNames(certificate: X509Certificate, { dnsNames = [], addresses = [] }: Identity): string[] {
  return [
    ...new Set([
      ...dnsNames.filter((name) => !certificate.checkHost(name, { subject: 'never', partialWildcards: false })),
      ...addresses.filter((address) => !certificate.checkIP(address)),
    ]),
  ];
}

/** The user and groups that Kubernetes sees in a certificate. */
export function subjectOf(certificate: X509Certificate): { commonName: string; organizations: string[] } {
  const { CN = [], O = [] } = certificate.toLegacyObject().subject ?? {};
  return { commonName: [CN].flat().at(-1) ?? '', organizations: [O].flat() };
}

/** Whether a certificate is made out to the identity's user, and at least its groups. */
export function hasSubject(certificate: X509Certificate, { commonName, organizations = [] }: Identity): boolean {
  const actual = subjectOf(certificate);
  return actual.commonName === commonName && organizations.every((name) => actual.organizations.includes(name));
}

/** An identity's DNS names and addresses, each in its canonical form. */
export function namesOf({ dnsNames = [], addresses = [] }: Identity): string[] {
  return [...dnsNames, ...addresses].map(canonicalName);
}

/** The names that a certificate has beyond those of an identity. */
export function surplusNames(certificate: X509Certificate, identity: Identity): string[] {
  return namesIn(certificate).filter((name) => !namesOf(identity).includes(name));
}

/** A certificate's DNS names and addresses, each in its canonical form. */
export function namesIn({ subjectAltName = '' }: X509Certificate): string[] {
  return [...subjectAltName.matchAll(/(?:DNS|IP Address):([^,]+)/g)].map(([, name = '']) => canonicalName(name));
}
