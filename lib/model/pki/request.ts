import type { KeyObject } from 'node:crypto';
import * as der from './der.js';
import { alternativeNames, publicKeyField, signed, subjectField } from './fields.js';
import type { Identity } from './identity.js';
import { encodePem } from './pem.js';

export const EXTENSION_REQUEST = '1.2.840.113549.1.9.14';

/** A PKCS#10 signing request in PEM form. It asks for a subject and names, and leaves usages to the signer. */
export function createSigningRequest(identity: Identity, key: KeyObject): string {
  const names = alternativeNames(identity);
  const attributes = names ? [der.sequence(der.oid(EXTENSION_REQUEST), der.set(der.sequence(names)))] : [];
  const body = der.sequence(
    der.integer(Buffer.of(0)),
    subjectField(identity),
    publicKeyField(key),
    der.tagged(0, attributes),
  );
  return encodePem(
    'CERTIFICATE REQUEST',
    signed(key, () => body),
  );
}
