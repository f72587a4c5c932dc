import { randomBytes } from 'node:crypto';

/** A new key for encrypting the certificates that control planes share: 32 random bytes in hex. */
export function generateCertificateKey(): string {
  return randomBytes(32).toString('hex');
}
