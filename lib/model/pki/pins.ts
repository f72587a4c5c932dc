import { createHash } from 'node:crypto';
import { parseBundle } from './bundle.js';

/** The pin of each certificate in a bundle: `sha256:` and the hex digest of its public key. */
export function caPins(pem: string, source = "the cluster's CA"): string[] {
  return parseBundle(pem, source).map(({ publicKey }) => {
    const digest = createHash('sha256').update(publicKey.export({ type: 'spki', format: 'der' }));
    return `sha256:${digest.digest('hex')}`;
  });
}

/** Whether any certificate of a bundle has any of the pins, in any letter case. */
export function matchesPins(pem: string, pins: readonly string[], source?: string): boolean {
  const actual = caPins(pem, source);
  return pins.some((pin) => actual.includes(pin.toLowerCase()));
}
