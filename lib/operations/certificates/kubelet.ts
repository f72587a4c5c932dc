import { parseDuration } from '../../base/time/duration.js';
import { CLUSTER_CA } from '../../model/catalogs/certificates.js';
import { amended, presenting, type StoredKubeconfig, trusting } from '../../model/kubeconfig/client.js';
import { kubeconfigPath } from '../../model/paths.js';
import { type Bundle, notAmong } from '../../model/pki/bundle.js';
import { reissueCertificate } from '../../model/pki/issue.js';
import { encodeKey } from '../../model/pki/keys.js';
import { chainOf, expiryOf } from '../../model/pki/verify.js';
import { kubeletCertificate, rotatedCertificatePath } from '../../node/kubelet/certificate.js';
import { readStored, trustedBy, writeKubeconfig } from '../../ports/files/kubeconfigs.js';
import { existingAuthority, type NodeContext } from './node.js';
import { keyLike } from './renewable.js';

/**
 * A kubelet renews its own certificate, but needs one that the API server accepts to ask with. This replaces one that
 * has expired or is from another CA, and has kubelet.conf trust all of `ca.crt`. It returns whether anything changed.
 */
export async function renewUnfitKubelet(context: NodeContext): Promise<boolean> {
  const { config, host, clock, report } = context;
  // It has no key to sign with, and may have no certificate yet.
  if (config.node.role === 'etcd') return false;
  const [stored, certificate] = [await readStored(host, kubeconfigPath('kubelet')), await kubeletCertificate(host)];
  if (!stored || !certificate) return false;
  const { signer, bundle } = await existingAuthority(context, CLUSTER_CA);
  const trust = await widenedTrust(context, stored, bundle);
  const cluster = trust && trusting(trust);
  if (cluster) await writeKubeconfig(host, stored.path, amended(stored, { cluster }));

  const hasExpired = expiryOf(certificate) <= clock.now();
  if (!signer && hasExpired) {
    report.warn("The kubelet's certificate has expired, and its CA is external", {
      hint: `Have the CA sign a new one for ${stored.path}.`,
    });
  }
  if (!signer || (!hasExpired && chainOf([certificate], bundle))) return cluster !== undefined;

  const key = await keyLike(certificate, context);
  const lifetime = parseDuration(config.cluster.certificateValidityPeriod);
  const renewed = reissueCertificate(certificate, signer, { key, now: clock.now(), lifetime });
  const { 'client-certificate': path, 'client-key': keyPath } = stored.entry.user;
  if (path && path === keyPath) {
    await host.ensureFile({ path, content: renewed.toString() + encodeKey(key), mode: 0o600, secret: true });
    return true;
  }
  // The kubelet would prefer the one that it keeps for itself.
  if (!hasExpired) await host.remove(rotatedCertificatePath(config));
  const user = { ...presenting(key, renewed), 'client-certificate': undefined, 'client-key': undefined };
  await writeKubeconfig(host, stored.path, amended(stored, { cluster, user }));
  return true;
}

/** The bundle and what the kubeconfig trusts besides, if it lacks any. One that refers to a file follows that by itself. */
async function widenedTrust(
  { host }: NodeContext,
  stored: StoredKubeconfig,
  bundle: Bundle,
): Promise<Bundle | undefined> {
  const trusted = stored.entry.cluster['certificate-authority-data'] ? await trustedBy(stored, host) : undefined;
  if (!trusted || notAmong(bundle, trusted).length === 0) return undefined;
  return [...bundle, ...notAmong(trusted, bundle)];
}
