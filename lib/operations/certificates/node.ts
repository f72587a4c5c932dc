import { TkadmError } from '../../base/errors/error.js';
import type { PhaseContext } from '../../engine/phase.js';
import { type Context, contextFor, type Session, type SessionOptions } from '../../engine/session.js';
import { type AuthoritySpec, baseOf } from '../../model/catalogs/certificates.js';
import type { Config } from '../../model/config/config.js';
import { readNodeConfig } from '../../node/observe/given-config.js';
import { observeNode } from '../../node/observe/observe.js';
import { type Authority, readAuthority } from '../../ports/files/pki.js';

/** What the functions for a node's certificates take. */
export interface CertificateOptions extends SessionOptions {
  /** Without a ClusterConfiguration in it, the cluster's is used, or else the defaults. */
  readonly config?: Config;
  /** Where the kubeconfig files are. `/etc/kubernetes` by default. */
  readonly kubeconfigDirectory?: string;
}

export type NodeContext = Pick<PhaseContext, 'config' | 'options' | 'host' | 'report' | 'clock' | 'signal'>;

/** This node's config, with the ports to work on it. The API server may be down. */
export async function nodeContext(session: Session, { config: given }: CertificateOptions): Promise<Context> {
  return contextFor(session, await readNodeConfig({ ...session, given }, await observeNode(session.host)));
}

/** Reads a CA of a cluster that exists, and so must not be made anew. */
export async function existingAuthority({ config, host }: NodeContext, spec: AuthoritySpec): Promise<Authority> {
  const base = baseOf(spec, config.cluster);
  const authority = await readAuthority(host, base);
  if (authority) return authority;
  throw new TkadmError({
    code: 'missing-certificate',
    message: `${base}.crt, ${spec.purpose}, does not exist`,
    hint: 'Run this on a control plane, or say where the certificates are with `certificatesDir`.',
  });
}
