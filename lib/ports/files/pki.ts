// Certificates and keys as files. A `base` is a pair's path without `.crt` or `.key`.

import type { KeyObject, X509Certificate } from 'node:crypto';
import { posix } from 'node:path';
import { TkadmError } from '../../base/errors/error.js';
import { baseOf, CROSS_SIGNED } from '../../model/catalogs/certificates.js';
import { type Bundle, certificateFor, encodeBundle, parseBundle } from '../../model/pki/bundle.js';
import type { Signer } from '../../model/pki/issue.js';
import type { KeySource } from '../../model/pki/key-source.js';
import { encodeKey, parseKey } from '../../model/pki/keys.js';
import { isSignedBy } from '../../model/pki/verify.js';
import type { FileReader, Files } from '../host/files.js';

/** A CA as a node holds it. */
export interface Authority {
  /** Of its certificate file. */
  readonly path: string;
  readonly bundle: Bundle;
  /** Absent for an external CA, whose key is kept elsewhere. */
  readonly signer?: Signer;
}

export async function readBundle(files: FileReader, base: string): Promise<Bundle | undefined> {
  const pem = await files.readText(`${base}.crt`);
  return pem === undefined ? undefined : parseBundle(pem, `${base}.crt`);
}

export async function readKey(files: FileReader, base: string): Promise<KeyObject | undefined> {
  const pem = await files.readText(`${base}.key`);
  return pem === undefined ? undefined : parseKey(pem, `${base}.key`);
}

/** Nothing if it has no certificate. Of a bundle, the certificate that belongs to the key signs. */
export async function readAuthority(files: FileReader, base: string): Promise<Authority | undefined> {
  const path = `${base}.crt`;
  const bundle = await readBundle(files, base);
  if (!bundle) return undefined;
  const key = await readKey(files, base);
  const certificate = key ? certificateFor(bundle, key) : bundle[0];
  if (!certificate)
    throw mismatchedKey(base, 'Put the matching pair in place, from a backup or another control plane.');
  if (!certificate.ca) {
    throw new TkadmError({
      code: 'invalid-certificate',
      message: `${path} is not the certificate of a CA`,
      hint: 'Put one in its place that has the basic constraint CA:TRUE and may sign certificates.',
    });
  }
  return { path, bundle, signer: key && { certificate, key } };
}

/** Whether there is a certificate without its key. Neither is read. */
export async function isExternal(files: FileReader, base: string): Promise<boolean> {
  return (await files.stat(`${base}.crt`)) !== undefined && !(await files.stat(`${base}.key`));
}

/** The key that is there, or else a new one, which is on disk by the time anything is signed for it. */
export async function ensureKey(files: Files, base: string, keys: Pick<KeySource, 'take'>): Promise<KeyObject> {
  const existing = await readKey(files, base);
  if (existing) return existing;
  const key = await keys.take();
  await files.ensureFile({ path: `${base}.key`, content: encodeKey(key), mode: 0o600, policy: 'create', secret: true });
  return key;
}

export async function writeCertificate(files: Files, base: string, certificate: X509Certificate): Promise<void> {
  const content = encodeBundle([certificate, ...(await chainFor(files, base, certificate))]);
  // No secret, but a diff of it would tell a reader nothing.
  await files.ensureFile({ path: `${base}.crt`, content, mode: 0o644, secret: true });
}

/** Pods that started before a rotation of the CA accept the API server only with this behind its certificate. */
async function chainFor(files: FileReader, base: string, leaf: X509Certificate): Promise<readonly X509Certificate[]> {
  if (posix.basename(base) !== 'apiserver') return [];
  const chain = await readBundle(files, baseOf(CROSS_SIGNED, { certificatesDir: posix.dirname(base) }));
  return chain && isSignedBy(leaf, chain[0]) ? chain : [];
}

export function mismatchedKey(base: string, hint: string): TkadmError {
  return new TkadmError({ code: 'mismatched-key', message: `${base}.key is not the key of ${base}.crt`, hint });
}
