// The certificates that can be renewed, whether in a file of their own or inside a kubeconfig.

import type { X509Certificate } from 'node:crypto';
import { type AuthoritySpec, baseOf, CLUSTER_CA, LEAVES, type LeafSpec } from '../../model/catalogs/certificates.js';
import { KUBECONFIGS, type KubeconfigSpec } from '../../model/catalogs/kubeconfigs.js';
import { keyAlgorithm } from '../../model/config/derived.js';
import { amended, embeddedCertificate, presenting, trusting } from '../../model/kubeconfig/client.js';
import { invalidKubeconfig } from '../../model/kubeconfig/document.js';
import { kubeconfigPath } from '../../model/paths.js';
import type { Bundle } from '../../model/pki/bundle.js';
import { reissueCertificate, type Signer, type Terms } from '../../model/pki/issue.js';
import { algorithmOf, generateKey } from '../../model/pki/keys.js';
import { readStored, writeKubeconfig } from '../../ports/files/kubeconfigs.js';
import { ensureKey, readBundle, writeCertificate } from '../../ports/files/pki.js';
import type { NodeContext } from './node.js';

/** A certificate that is on this node. */
export interface Held {
  readonly certificate: X509Certificate;
  /** Replaces it in one step, so that a kill never leaves it with the wrong key. */
  renew(authority: { signer: Signer; bundle: Bundle }, terms: Omit<Terms, 'key'>): Promise<X509Certificate>;
}

export interface Renewable {
  /** As `kubeadm certs renew` names it. */
  readonly name: string;
  readonly purpose: string;
  readonly authority: AuthoritySpec;
  /** Nothing if its file is missing. */
  read(context: NodeContext): Promise<Held | undefined>;
}

/** A new key of the same algorithm as a certificate's. */
export function keyLike({ publicKey }: X509Certificate, { config }: NodeContext): Promise<Terms['key']> {
  return generateKey(algorithmOf(publicKey) ?? keyAlgorithm(config.cluster));
}

function inOwnFile(spec: LeafSpec): Renewable {
  return {
    ...spec,
    async read(context): Promise<Held | undefined> {
      const { config, host } = context;
      const base = baseOf(spec, config.cluster);
      const [certificate] = (await readBundle(host, base)) ?? [];
      if (!certificate) return undefined;
      return {
        certificate,
        async renew({ signer }, terms): Promise<X509Certificate> {
          // Two files cannot be replaced at once, so the key stays.
          const key = await ensureKey(host, base, { take: () => keyLike(certificate, context) });
          const renewed = reissueCertificate(certificate, signer, { ...terms, key });
          await writeCertificate(host, base, renewed);
          return renewed;
        },
      };
    },
  };
}

function inKubeconfig(spec: KubeconfigSpec): Renewable {
  return {
    name: `${spec.name}.conf`,
    purpose: `the certificate in ${spec.purpose}`,
    authority: CLUSTER_CA,
    async read(context): Promise<Held | undefined> {
      const { host, options } = context;
      const stored = await readStored(host, kubeconfigPath(spec.name, options.kubeconfigDirectory));
      if (!stored) return undefined;
      const [certificate] = embeddedCertificate(stored) ?? [];
      if (!certificate) throw invalidKubeconfig(stored.path, 'has no client certificate in it');
      return {
        certificate,
        async renew({ signer, bundle }, terms): Promise<X509Certificate> {
          const key = await keyLike(certificate, context);
          const renewed = reissueCertificate(certificate, signer, { ...terms, key });
          // A copy of the CA follows the one on disk, which is how a replaced CA reaches the kubeconfigs.
          const cluster = stored.entry.cluster['certificate-authority-data'] ? trusting(bundle) : {};
          const user = { ...presenting(key, renewed), 'client-key': undefined };
          await writeKubeconfig(host, stored.path, amended(stored, { cluster, user }));
          return renewed;
        },
      };
    },
  };
}

export function byName(a: { readonly name: string }, b: { readonly name: string }): number {
  return a.name < b.name ? -1 : 1;
}

/** In the order of their names. The kubelet renews its own. */
export function renewables(): Renewable[] {
  const kubeconfigs = KUBECONFIGS.filter(({ name }) => name !== 'kubelet');
  return [...LEAVES.map(inOwnFile), ...kubeconfigs.map(inKubeconfig)].sort(byName);
}

/** The names that `renewCertificates` takes, each with what that certificate is for. */
export function renewableCertificates(): { readonly name: string; readonly purpose: string }[] {
  return renewables().map(({ name, purpose }) => ({ name, purpose }));
}
