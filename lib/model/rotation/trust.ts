// What a list of trusted CAs becomes during a rotation.

import { X509Certificate } from 'node:crypto';
import { AUTHORITIES, type AuthoritySpec } from '../catalogs/certificates.js';
import { certificateBlocks, encodeBundle, parseBundle } from '../pki/bundle.js';
import { hasReached, type Rotation, sidesOf } from './rotation.js';

/** One CA, and the one that it replaces. */
export interface Succession {
  readonly spec: AuthoritySpec;
  readonly wanted: X509Certificate;
  readonly retired: X509Certificate;
}

export function successionsOf(rotation: Rotation): Succession[] {
  const sides = sidesOf(rotation);
  return AUTHORITIES.flatMap((spec) => {
    const [wanted, retired] = [sides.wanted[`${spec.file}.crt`], sides.retired[`${spec.file}.crt`]];
    return wanted && retired
      ? [{ spec, wanted: new X509Certificate(wanted), retired: new X509Certificate(retired) }]
      : [];
  });
}

/** The list with each wanted CA beside its retired one, and at the last stage without that. A list that is right keeps its text. */
export function amendTrust(pem: string, rotation: Rotation, source: string): string {
  if (certificateBlocks(pem).length === 0) return pem;
  const before: readonly X509Certificate[] = parseBundle(pem, source);
  const has = ({ publicKey }: X509Certificate): boolean => before.some((one) => one.publicKey.equals(publicKey));
  const concerned = successionsOf(rotation).filter(({ wanted, retired }) => has(wanted) || has(retired));
  const added = concerned.map(({ wanted }) => wanted).filter((wanted) => !has(wanted));
  const dropped = hasReached(rotation, 'drop') ? concerned.flatMap(({ retired }) => relativesOf(retired, before)) : [];
  if (added.length + dropped.length === 0) return pem;
  return encodeBundle([...before.filter((one) => !dropped.includes(one)), ...added]);
}

/** Whoever has a CA's key passes as long as that CA is trusted, or one above it. What it has signed may be theirs too. */
function relativesOf(authority: X509Certificate, bundle: readonly X509Certificate[]): X509Certificate[] {
  const line = new Set([authority]);
  for (const lower of line) for (const one of bundle) if (lower.verify(one.publicKey)) line.add(one);
  return bundle.filter(
    (one) => line.has(one) || one.publicKey.equals(authority.publicKey) || one.verify(authority.publicKey),
  );
}
