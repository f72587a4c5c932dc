import { TkadmError } from '../../base/errors/error.js';
import { parseDuration } from '../../base/time/duration.js';
import { dumpYaml } from '../../base/yaml/dump.js';
import { withSession } from '../../engine/session.js';
import { CLUSTER_CA, clientIdentity } from '../../model/catalogs/certificates.js';
import { controlPlaneUrl, keyAlgorithm } from '../../model/config/derived.js';
import { presenting } from '../../model/kubeconfig/client.js';
import type { KubeconfigUser } from '../../model/kubeconfig/document.js';
import type { Identity } from '../../model/pki/identity.js';
import { issueCertificate } from '../../model/pki/issue.js';
import { generateKey } from '../../model/pki/keys.js';
import { expiryOf, formatTime } from '../../model/pki/verify.js';
import { documentFor } from '../../node/credentials/kubeconfig.js';
import type { Authority } from '../../ports/files/pki.js';
import { type CertificateOptions, existingAuthority, type NodeContext, nodeContext } from './node.js';

/** What {@link createUserKubeconfig} takes. */
export interface UserKubeconfigOptions extends Omit<CertificateOptions, 'kubeconfigDirectory'> {
  /** The user's name. */
  readonly clientName: string;
  /** The user's groups. */
  readonly organizations?: readonly string[];
  /** A bearer token to use in place of a client certificate. */
  readonly token?: string;
  /** A Go duration. The config's `certificateValidityPeriod` by default. */
  readonly validityPeriod?: string;
}

/** Returns the text of a kubeconfig for one more user, with a new client certificate or the given token. It writes nothing. */
export function createUserKubeconfig(options: UserKubeconfigOptions): Promise<string> {
  return withSession(options, async (session) => {
    const { clientName, organizations, token, validityPeriod } = options;
    if (!clientName) throw invalidUser('A kubeconfig needs the name of its user', 'Give a client name.');
    if (validityPeriod !== undefined && parseDuration(validityPeriod) <= 0)
      throw invalidUser(`A certificate cannot be valid for ${validityPeriod}`, 'Give a positive period, such as 24h.');

    const context = await nodeContext(session, options);
    const authority = await existingAuthority(context, CLUSTER_CA);
    const identity = clientIdentity(clientName, organizations);
    const user = token ? { token } : await certifiedUser(context, authority, identity, validityPeriod);
    return dumpYaml(
      documentFor({ identity: () => identity, server: controlPlaneUrl }, context.config, user, authority),
    );
  });
}

function invalidUser(message: string, hint: string): TkadmError {
  return new TkadmError({ code: 'invalid-config', message, hint });
}

async function certifiedUser(
  { config, clock, report }: NodeContext,
  { signer, path }: Authority,
  identity: Identity,
  period = config.cluster.certificateValidityPeriod,
): Promise<KubeconfigUser> {
  if (!signer) {
    throw new TkadmError({
      code: 'external-ca',
      message: `${path} has no key beside it, so no client certificate can be signed here`,
      hint: 'Get the certificate from that CA, or use a token.',
    });
  }
  const key = await generateKey(keyAlgorithm(config.cluster));
  const certificate = issueCertificate(identity, signer, { key, now: clock.now(), lifetime: parseDuration(period) });
  const end = expiryOf(signer.certificate);
  if (expiryOf(certificate) > end)
    report.warn(`The certificate works only until its CA expires, at ${formatTime(end)}`);
  return presenting(key, certificate);
}
