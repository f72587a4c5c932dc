import type { PhaseContext } from '../../engine/phase.js';
import { CLUSTER_CA } from '../../model/catalogs/certificates.js';
import type { KubeconfigSpec } from '../../model/catalogs/kubeconfigs.js';
import type { ResolvedConfig } from '../../model/config/resolved.js';
import {
  amended,
  embeddedCertificate,
  embeddedKey,
  presenting,
  type StoredKubeconfig,
  trusting,
} from '../../model/kubeconfig/client.js';
import {
  documentOf,
  invalidKubeconfig,
  type KubeconfigDocument,
  type KubeconfigEntry,
} from '../../model/kubeconfig/document.js';
import { kubeconfigPath } from '../../model/paths.js';
import { hasSubject } from '../../model/pki/verify.js';
import { readStored, trustedBy, writeKubeconfig } from '../../ports/files/kubeconfigs.js';
import type { Authority } from '../../ports/files/pki.js';
import { requireAuthority } from './authority.js';
import { checkChain, correctingSigner, foreignFile, renewalHint } from './existing.js';
import { objectToMissing } from './external.js';
import { issueNow } from './leaf.js';

/** One of the catalog, or that of a caller's own component. */
type AnySpec = Omit<KubeconfigSpec, 'name'> & { readonly name: string };

/** The kubeconfig of a spec, with this user. Without a CA, whoever signs the user's certificate fills that in. */
export function documentFor(
  spec: Pick<KubeconfigSpec, 'identity' | 'server'>,
  config: ResolvedConfig,
  user: KubeconfigEntry['user'],
  authority?: Pick<Authority, 'bundle'>,
): KubeconfigDocument {
  return documentOf({
    clusterName: config.cluster.clusterName,
    cluster: { server: spec.server(config), ...(authority && trusting(authority.bundle)) },
    userName: spec.identity(config).commonName,
    user,
  });
}

/** Makes a kubeconfig, or checks the one that is there. */
export async function ensureKubeconfig(context: PhaseContext, spec: AnySpec): Promise<void> {
  const { config, host, keys, options } = context;
  const path = kubeconfigPath(spec.name, options.kubeconfigDirectory);
  const authority = await requireAuthority(context, CLUSTER_CA);
  const stored = await readStored(host, path);
  if (stored) return checkKubeconfig(context, spec, stored, authority);
  if (!authority.signer) return objectToMissing(context, CLUSTER_CA);
  const key = await keys.take();
  const user = presenting(key, issueNow(context, spec.identity(config), authority.signer, key));
  await writeKubeconfig(host, path, documentFor(spec, config, user, authority));
}

async function checkKubeconfig(
  context: PhaseContext,
  spec: AnySpec,
  stored: StoredKubeconfig,
  authority: Authority,
): Promise<void> {
  const { config, host, clock, report } = context;
  const { path, entry } = stored;
  const trusted = await trustedBy(stored, host);
  if (!trusted) throw invalidKubeconfig(path, `names no CA, where it needs ${authority.path}`);
  if (!trusted.some(({ publicKey }) => authority.bundle.some((ours) => ours.publicKey.equals(publicKey))))
    throw foreignFile(`${path} trusts another CA than ${authority.path}`);

  // Credentials in other files, such as the kubelet's rotated certificate, are their owner's to look after.
  const bundle = embeddedCertificate(stored);
  const key = embeddedKey(stored);
  if (key && !bundle && !entry.user['client-certificate'])
    throw invalidKubeconfig(path, 'has a key, but no certificate yet');
  if (key && bundle && !bundle[0].checkPrivateKey(key))
    throw invalidKubeconfig(path, 'has a certificate for another key');
  const outdated = bundle && checkChain(path, bundle, authority, clock.now());

  const identity = spec.identity(config);
  const server = spec.server(config);
  const signer = correctingSigner(context, authority);
  if (signer && key && bundle && (outdated || (spec.subjectVaries && !hasSubject(bundle[0], identity)))) {
    const user = presenting(key, issueNow(context, identity, signer, key));
    return writeKubeconfig(host, path, documentFor(spec, config, user, authority));
  }
  if (outdated) {
    const hint =
      spec.name === 'kubelet'
        ? "Check this host's clock, or move the file away."
        : renewalHint(`${spec.name}.conf`, authority);
    report.warn(outdated, { hint });
  }
  if (entry.cluster.server === server) return;
  if (signer) return writeKubeconfig(host, path, amended(stored, { cluster: { server } }));
  report.warn(`${path} points at ${entry.cluster.server}, where this config gives ${server}`, {
    hint: 'It was left alone. If that is not meant, correct its `server`.',
  });
}
