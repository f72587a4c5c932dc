// Kubeconfigs whose user is a client certificate.

import type { KeyObject, X509Certificate } from 'node:crypto';
import { type Bundle, encodeBundle, parseBundle } from '../pki/bundle.js';
import { encodeKey, parseKey } from '../pki/keys.js';
import type { KubeconfigCluster, KubeconfigDocument, KubeconfigEntry, KubeconfigUser } from './document.js';

/** A kubeconfig file, and its current entry. */
export interface StoredKubeconfig {
  readonly path: string;
  readonly document: KubeconfigDocument;
  readonly entry: KubeconfigEntry;
}

const toBase64 = (text: string): string => Buffer.from(text).toString('base64');
export const fromBase64 = (data: string): string => Buffer.from(String(data), 'base64').toString();

/** The fields of a cluster that trusts these CAs. */
export function trusting(authorities: Bundle): Partial<KubeconfigCluster> {
  return { 'certificate-authority-data': toBase64(encodeBundle(authorities)) };
}

/** The fields of a user with this key and, once it is signed, its certificate. */
export function presenting(key: KeyObject, certificate?: X509Certificate): KubeconfigUser {
  return {
    'client-certificate-data': certificate && toBase64(certificate.toString()),
    'client-key-data': toBase64(encodeKey(key)),
  };
}

/** The client certificate that is in the file itself. */
export function embeddedCertificate({ path, entry }: StoredKubeconfig): Bundle | undefined {
  const data = entry.user['client-certificate-data'];
  return data ? parseBundle(fromBase64(data), `the client certificate in ${path}`) : undefined;
}

/** The client key that is in the file itself. */
export function embeddedKey({ path, entry }: StoredKubeconfig): KeyObject | undefined {
  const data = entry.user['client-key-data'];
  return data ? parseKey(fromBase64(data), `the client key in ${path}`) : undefined;
}

/** The document with these fields set in its current cluster and user, and all else as it was. */
export function amended(
  { document, entry }: StoredKubeconfig,
  fields: { readonly cluster?: Partial<KubeconfigCluster>; readonly user?: KubeconfigUser },
): KubeconfigDocument {
  return {
    ...document,
    clusters: document.clusters?.map((item) =>
      item.cluster === entry.cluster ? { ...item, cluster: { ...item.cluster, ...fields.cluster } } : item,
    ),
    users: document.users?.map((item) =>
      item.user === entry.user ? { ...item, user: { ...item.user, ...fields.user } } : item,
    ),
  };
}
