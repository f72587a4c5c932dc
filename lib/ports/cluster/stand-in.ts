// Deleting the binding kubeadm:cluster-admins is how a leaked admin.conf is revoked. On a control plane, whoever may read
// the CA's key goes on without it.

import { X509Certificate } from 'node:crypto';
import type { Clock } from '../../base/time/clock.js';
import { ADMIN_GROUP, RUN_IDENTITY } from '../../model/catalogs/certificates.js';
import { hostPathOfFlag } from '../../model/components/pods.js';
import { DEFAULT_CERTIFICATES_DIR } from '../../model/config/cluster-defaults.js';
import { kubeconfigPath } from '../../model/paths.js';
import { issueCertificate } from '../../model/pki/issue.js';
import { encodeKey, generateKey } from '../../model/pki/keys.js';
import { chainOf } from '../../model/pki/verify.js';
import { readManifest } from '../files/manifests.js';
import { readAuthority } from '../files/pki.js';
import type { HostPort } from '../host/port.js';
import type { TlsSettings } from '../net/dial.js';
import { credentialsOf, loadKubeConfig } from './credentials.js';

/** Longer than any one run. The key never leaves memory. */
const LIFETIME = 86_400_000;

export type ClientPair = Pick<TlsSettings, 'cert' | 'key'>;

/** Credentials in place of an admin.conf that was refused. Nothing for any other user, or for another cluster's. */
export async function standInFor(host: HostPort, clock: Clock, refused: ClientPair): Promise<ClientPair | undefined> {
  const certificate = refused.cert ? new X509Certificate(refused.cert) : undefined;
  if (!certificate?.subject.split('\n').includes(`O=${ADMIN_GROUP}`)) return undefined;
  const api = await readManifest(host, 'kube-apiserver');
  const ca = (api && hostPathOfFlag(api, 'client-ca-file')) ?? `${DEFAULT_CERTIFICATES_DIR}/ca.crt`;
  const authority = await readAuthority(host, ca.replace(/\.crt$/, ''));
  if (!authority || !chainOf([certificate], authority.bundle)) return undefined;
  if (!authority.signer) {
    const { tls } = await credentialsOf(await loadKubeConfig(kubeconfigPath('super-admin'), host), undefined);
    return { cert: tls?.cert, key: tls?.key };
  }
  const key = await generateKey('ECDSA-P256');
  const issued = issueCertificate(RUN_IDENTITY, authority.signer, { key, now: clock.now(), lifetime: LIFETIME });
  return { cert: issued.toString(), key: encodeKey(key) };
}
