import { type KeyObject, X509Certificate } from 'node:crypto';
import { TkadmError } from '../../base/errors/error.js';
import { type PemBlock, pemBlocks } from './pem.js';

/** The certificates of one file. The first is the one that the file is about. */
export type Bundle = readonly [X509Certificate, ...X509Certificate[]];

/** Reads every certificate in a PEM text. `source` names it in errors. */
export function parseBundle(pem: string, source: string): Bundle {
  const invalid = (problem: string, cause?: unknown): TkadmError =>
    new TkadmError({
      code: 'invalid-certificate',
      message: `Cannot use ${source}: ${problem}`,
      hint: 'Put a good copy in its place, in PEM form.',
      cause,
    });
  const [first, ...rest] = certificateBlocks(pem).map(({ text }, index) => {
    try {
      return new X509Certificate(text);
    } catch (cause) {
      throw invalid(`certificate ${index + 1} in it is damaged`, cause);
    }
  });
  if (!first) throw invalid('it holds no certificate');
  return [first, ...rest];
}

export function certificateBlocks(pem: string): PemBlock[] {
  return pemBlocks(pem).filter(({ label }) => label === 'CERTIFICATE');
}

/** The certificate that belongs to a key. A CA that was renewed has several, and the one that lasts longest counts. */
export function certificateFor(bundle: Bundle, key: KeyObject): X509Certificate | undefined {
  return longestLived(bundle.filter((certificate) => certificate.checkPrivateKey(key)));
}

export function longestLived(certificates: readonly X509Certificate[]): X509Certificate | undefined {
  return certificates.toSorted((a, b) => Date.parse(b.validTo) - Date.parse(a.validTo))[0];
}

export function notAmong(certificates: readonly X509Certificate[], others: Bundle): X509Certificate[] {
  return certificates.filter(({ raw }) => !others.some((other) => other.raw.equals(raw)));
}

export function encodeBundle(certificates: readonly X509Certificate[]): string {
  return certificates.map((certificate) => certificate.toString()).join('');
}
