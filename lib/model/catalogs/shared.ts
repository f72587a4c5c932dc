// The files that all control planes have in common, and the Secret that carries them to a new one.

import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import type { ResolvedCluster } from '../config/resolved.js';
import { ENCRYPTION_FLAG, ownFile } from '../hardening/flags.js';
import { type ObjectRef, secretRef } from '../objects/refs.js';
import { AUTHORITIES, baseOf, CROSS_SIGNED, isInUse, SERVICE_ACCOUNT } from './certificates.js';

export const SHARED_SECRET: ObjectRef = secretRef('kubeadm-certs');
export const SHARED_ENCRYPTION_KEY = 'tkadm-encryption.yaml';
export const SHARED_CROSS_SIGNED = 'tkadm-ca-cross.crt';

export interface SharedFile {
  /** Its key in the Secret. */
  readonly name: string;
  /** Empty for a file that the config does without. */
  readonly path: string;
  /** A cluster may lack it, as it does an external CA's key. */
  readonly isOptional?: boolean;
  /** A node may have one of its own in its place. */
  readonly mayDiffer?: boolean;
}

/** The cluster's CA comes last, and each key before its certificate: so half a copy never passes for a whole one. */
export function sharedFiles(cluster: Pick<ResolvedCluster, 'certificatesDir' | 'etcd' | 'apiServer'>): SharedFile[] {
  const { external } = cluster.etcd;
  const etcdFiles = external && {
    'external-etcd.key': external.keyFile,
    'external-etcd.crt': external.certFile,
    'external-etcd-ca.crt': external.caFile,
  };
  const account = baseOf(SERVICE_ACCOUNT, cluster);
  const encryption = ownFile(cluster, ENCRYPTION_FLAG);
  return [
    ...(encryption ? [{ name: SHARED_ENCRYPTION_KEY, path: encryption }] : []),
    ...Object.entries(etcdFiles ?? {}).map(([name, path = '']) => ({ name, path, isOptional: !path, mayDiffer: true })),
    { name: SHARED_CROSS_SIGNED, path: `${baseOf(CROSS_SIGNED, cluster)}.crt`, isOptional: true, mayDiffer: true },
    { name: 'sa.key', path: `${account}.key` },
    { name: 'sa.pub', path: `${account}.pub`, isOptional: true, mayDiffer: true },
    ...AUTHORITIES.filter((spec) => isInUse(spec, cluster))
      .reverse()
      .flatMap((spec) => [
        { name: `${spec.name}.key`, path: `${baseOf(spec, cluster)}.key`, isOptional: true },
        { name: `${spec.name}.crt`, path: `${baseOf(spec, cluster)}.crt` },
      ]),
  ];
}

/** Only certificates and public keys are for all to read. */
export function modeOfShared(content: string): number {
  return content.includes('PRIVATE KEY') || content.includes('EncryptionConfiguration') ? 0o600 : 0o644;
}

const CIPHER = 'aes-256-gcm';
const NONCE_LENGTH = 12;
const TAG_LENGTH = 16;

/** The nonce, the ciphertext and the tag. */
export function seal(content: Buffer, certificateKey: string, unique: Buffer = randomBytes(NONCE_LENGTH)): Buffer {
  const nonce = unique.subarray(0, NONCE_LENGTH);
  const cipher = createCipheriv(CIPHER, Buffer.from(certificateKey, 'hex'), nonce);
  return Buffer.concat([nonce, cipher.update(content), cipher.final(), cipher.getAuthTag()]);
}

/** Nothing, if the key is another or the content was altered. */
export function unseal(sealed: Buffer, certificateKey: string): Buffer | undefined {
  try {
    const key = Buffer.from(certificateKey, 'hex');
    const decipher = createDecipheriv(CIPHER, key, sealed.subarray(0, NONCE_LENGTH), { authTagLength: TAG_LENGTH });
    decipher.setAuthTag(sealed.subarray(-TAG_LENGTH));
    return Buffer.concat([decipher.update(sealed.subarray(NONCE_LENGTH, -TAG_LENGTH)), decipher.final()]);
  } catch {
    return undefined;
  }
}
