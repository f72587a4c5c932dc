import type { X509Certificate } from 'node:crypto';
import { withSession } from '../../engine/session.js';
import { AUTHORITIES, type AuthoritySpec, baseOf } from '../../model/catalogs/certificates.js';
import { type Bundle, longestLived } from '../../model/pki/bundle.js';
import { expiryOf, formatTime, isSignedBy } from '../../model/pki/verify.js';
import { isExternal, readBundle } from '../../ports/files/pki.js';
import { renewablesInUse } from './in-use.js';
import { type CertificateOptions, type NodeContext, nodeContext } from './node.js';
import { byName } from './renewable.js';

/** When one certificate expires, with the field names of kubeadm's output. */
export interface CertificateExpiration {
  readonly name: string;
  /** RFC 3339. Null when it is missing. */
  readonly expirationDate: string | null;
  /** In seconds, and negative once it has expired. */
  readonly residualTime: number;
  /** Its CA's key is not on this node. */
  readonly externallyManaged: boolean;
  /** Absent for a CA. */
  readonly caName?: string;
  readonly missing: boolean;
}

/** What {@link checkExpiration} returns. Both lists are in the order of their names. */
export interface ExpirationReport {
  readonly certificates: readonly CertificateExpiration[];
  readonly certificateAuthorities: readonly CertificateExpiration[];
}

/** Says when this control plane's certificates and CAs expire. It reads no CA's key, and needs no API server. */
export function checkExpiration(options: CertificateOptions = {}): Promise<ExpirationReport> {
  return withSession(options, async (session) => expirationOf(await nodeContext(session, options)));
}

export async function expirationOf(context: NodeContext): Promise<ExpirationReport> {
  const { config, host, clock } = context;
  const now = clock.now().getTime();

  async function row(
    names: Pick<CertificateExpiration, 'name' | 'caName'>,
    authority: AuthoritySpec,
    certificate: X509Certificate | undefined,
  ): Promise<CertificateExpiration> {
    const { name, caName } = names;
    if (!certificate) return { name, expirationDate: null, residualTime: 0, externallyManaged: false, missing: true };
    const expiry = expiryOf(certificate);
    return {
      name,
      expirationDate: formatTime(expiry),
      residualTime: Math.trunc((expiry.getTime() - now) / 1000),
      externallyManaged: await isExternal(host, baseOf(authority, config.cluster)),
      ...(caName && { caName }),
      missing: false,
    };
  }

  const inUse = await renewablesInUse(context);
  const authorities = AUTHORITIES.filter((spec) => inUse.some(({ authority }) => authority === spec)).sort(byName);
  const held = await Promise.all(inUse.map(async ({ read }) => (await read(context))?.certificate));
  const leaves = held.flatMap((certificate) => certificate ?? []);
  return {
    certificates: await Promise.all(
      inUse.map(({ name, authority }, index) => row({ name, caName: authority.name }, authority, held[index])),
    ),
    certificateAuthorities: await Promise.all(
      authorities.map(async (spec) => {
        const bundle = await readBundle(host, baseOf(spec, config.cluster));
        return row({ name: spec.name }, spec, bundle && reliedOn(bundle, leaves));
      }),
    ),
  };
}

/** Of a bundle, the first to expire of those that these certificates need. An old CA that signed none of them is no worry. */
function reliedOn(bundle: Bundle, leaves: readonly X509Certificate[]): X509Certificate {
  const issuers = leaves.flatMap((leaf) => longestLived(bundle.filter((ca) => isSignedBy(leaf, ca))) ?? []);
  return issuers.toSorted((a, b) => expiryOf(a).getTime() - expiryOf(b).getTime())[0] ?? bundle[0];
}
