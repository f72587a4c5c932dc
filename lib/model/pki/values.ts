// Certificates as PEM texts, for callers that keep them somewhere other than a node's disk.

import { ipFamily } from '../../base/addresses/address.js';
import { TkadmError } from '../../base/errors/error.js';
import { type Clock, systemClock } from '../../base/time/clock.js';
import { parseDuration } from '../../base/time/duration.js';
import { certificateFor, parseBundle } from './bundle.js';
import type { Identity } from './identity.js';
import { createAuthority, issueCertificate, type Terms } from './issue.js';
import type { KeyAlgorithm } from './keys.js';
import { encodeKey, generateKey, isKeyAlgorithm, parseKey } from './keys.js';

/** A certificate and its private key, in PEM. */
export interface CertificatePair {
  readonly certificate: string;
  readonly key: string;
}

/** What every new certificate takes. */
export interface CertificateTerms {
  readonly commonName: string;
  /** `RSA-2048` by default. */
  readonly algorithm?: KeyAlgorithm;
  /** A Go duration. By default ten years for a CA, and one for any other certificate. */
  readonly validityPeriod?: string;
  readonly clock?: Pick<Clock, 'now'>;
}

/** What {@link createCertificate} takes. */
export interface CreateCertificateOptions extends CertificateTerms, Identity {
  readonly authority: CertificatePair;
}

/** A new self-signed CA with a new key. */
export async function createCertificateAuthority(options: CertificateTerms): Promise<CertificatePair> {
  const terms = await termsOf(options, '87600h');
  return { certificate: createAuthority(options.commonName, terms).toString(), key: encodeKey(terms.key) };
}

/** A new certificate for a server or a client, with a new key. */
export async function createCertificate(options: CreateCertificateOptions): Promise<CertificatePair> {
  const bundle = parseBundle(options.authority.certificate, "the authority's certificate");
  const key = parseKey(options.authority.key, "the authority's key");
  const certificate = certificateFor(bundle, key);
  if (!certificate?.ca) refuse('The authority is not a CA with its own key');
  const stray = options.addresses?.find((address) => !ipFamily(address));
  if (stray !== undefined) refuse(`${JSON.stringify(stray)} is not an IP address`);
  if (!options.usages?.length) refuse('A certificate needs its `usages`');
  const terms = await termsOf(options, '8760h');
  return { certificate: issueCertificate(options, { certificate, key }, terms).toString(), key: encodeKey(terms.key) };
}

async function termsOf(given: CertificateTerms, usualPeriod: string): Promise<Terms> {
  const { commonName, algorithm = 'RSA-2048', validityPeriod = usualPeriod, clock = systemClock } = given;
  const lifetime = parseDuration(validityPeriod);
  if (!commonName) refuse('A certificate needs a `commonName`');
  if (!isKeyAlgorithm(algorithm)) refuse(`There is no key algorithm ${JSON.stringify(algorithm)}`);
  if (lifetime <= 0) refuse(`The \`validityPeriod\` ${validityPeriod} is not positive`);
  return { key: await generateKey(algorithm), now: clock.now(), lifetime };
}

function refuse(message: string): never {
  throw new TkadmError({ code: 'invalid-usage', message, hint: 'Correct that option.' });
}
