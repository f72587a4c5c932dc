// A CA's file may be a bundle, all of which is trusted. A program that signs takes exactly one certificate.

import type { V1Pod } from '@kubernetes/client-node';
import { type AuthoritySpec, baseOf, CLUSTER_CA } from '../catalogs/certificates.js';
import type { ResolvedCluster } from '../config/resolved.js';
import { podFlag } from './pods.js';
import type { Surroundings } from './surroundings.js';

type Folder = Pick<ResolvedCluster, 'certificatesDir'>;

export const SIGNING_CERTIFICATE_FLAG = 'cluster-signing-cert-file';
export const SIGNING_KEY_FLAG = 'cluster-signing-key-file';

/** The file beside a bundle that has only the certificate of the CA's key. */
export function signerPath(authority: AuthoritySpec, cluster: Folder): string {
  return `${baseOf(authority, cluster)}-signer.crt`;
}

/** The controller manager's flags for signing. Empty values turn its signer off. */
export function signingFlags(cluster: Folder, { hasExternalCa, hasCaBundle }: Surroundings): Record<string, string> {
  const base = baseOf(CLUSTER_CA, cluster);
  const certificate = hasCaBundle ? signerPath(CLUSTER_CA, cluster) : `${base}.crt`;
  return {
    [SIGNING_CERTIFICATE_FLAG]: hasExternalCa ? '' : certificate,
    [SIGNING_KEY_FLAG]: hasExternalCa ? '' : `${base}.key`,
  };
}

/**
 * The surroundings in which a controller manager's manifest was written, as far as its flags tell. The CA may have
 * become a bundle since, or stopped being one, and the flag that is then out of date must not pass for an edit.
 */
export function surroundingsBehind(pod: V1Pod | undefined, cluster: Folder, now: Surroundings): Surroundings {
  const named = podFlag(pod, SIGNING_CERTIFICATE_FLAG);
  const hasCaBundle = named === signerPath(CLUSTER_CA, cluster);
  const isOurs = hasCaBundle || named === `${baseOf(CLUSTER_CA, cluster)}.crt`;
  return isOurs ? { ...now, hasCaBundle, hasExternalCa: false } : now;
}
