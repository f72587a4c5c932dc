import { createPrivateKey, createPublicKey, type KeyObject, X509Certificate } from 'node:crypto';
import forge from 'node-forge';

/** Subject and authority key identifiers, and alternative names, which are compared as a set. */
const OPAQUE_EXTENSIONS = ['2.5.29.14', '2.5.29.35', '2.5.29.17'];
const EXTENSIONS_TAG = 3;

function children(node: forge.asn1.Asn1 | undefined): forge.asn1.Asn1[] {
  return Array.isArray(node?.value) ? node.value : [];
}

function hex(node: forge.asn1.Asn1 | undefined): string | undefined {
  return node && forge.asn1.toDer(node).toHex();
}

function kindOfKey({ asymmetricKeyType, asymmetricKeyDetails }: KeyObject): string {
  return `${asymmetricKeyType} ${asymmetricKeyDetails?.namedCurve ?? asymmetricKeyDetails?.modulusLength}`;
}

/** A key file without its random numbers. */
export function keyMeaning(pem: string): object {
  return { label: pem.split('\n')[0], kind: kindOfKey(createPublicKey(pem)) };
}

export interface CertificateContext {
  readonly key: string | undefined;
  /** PEM by path. */
  readonly authorities: ReadonlyMap<string, string>;
  /** About when it was issued. */
  readonly now: number;
}

/** A certificate without its serial number and key, and with its dates in minutes from now. */
export function certificateMeaning(pem: string, { key, authorities, now }: CertificateContext): object {
  const certificate = new X509Certificate(pem);
  const der = forge.asn1.fromDer(certificate.raw.toString('binary'));
  const [body, algorithm] = children(der);
  const [extensions] = children(children(body).find((node) => node.tagClass !== 0 && node.type === EXTENSIONS_TAG));
  const minutesTo = (date: string): number => Math.floor((Date.parse(date) - now + 30_000) / 60_000);
  return {
    subject: certificate.subject,
    issuer: certificate.issuer,
    names: certificate.subjectAltName?.split(', ').sort(),
    validMinutes: [minutesTo(certificate.validFrom), minutesTo(certificate.validTo)],
    key: kindOfKey(certificate.publicKey),
    matchesKey: key !== undefined && certificate.checkPrivateKey(createPrivateKey(key)),
    signature: hex(algorithm),
    signedBy: [...authorities].filter(([, ca]) => certificate.verify(createPublicKey(ca))).map(([path]) => path),
    extensions: Object.fromEntries(
      children(extensions).map((extension) => {
        const [id, ...rest] = children(extension);
        const oid = forge.asn1.derToOid(forge.util.createBuffer(String(id?.value)));
        return [oid, (OPAQUE_EXTENSIONS.includes(oid) ? rest.slice(0, -1) : rest).map(hex)];
      }),
    ),
  };
}
