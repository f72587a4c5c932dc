// How a joining control plane reaches etcd before it has written any file.

import type { X509Certificate } from 'node:crypto';
import { dumpYaml } from '../../base/yaml/dump.js';
import type { PhaseContext } from '../../engine/phase.js';
import {
  type AuthoritySpec,
  baseOf,
  CLUSTER_CA,
  clientIdentity,
  ETCD_CA,
  RUN_IDENTITY,
} from '../../model/catalogs/certificates.js';
import { presenting } from '../../model/kubeconfig/client.js';
import { documentOf } from '../../model/kubeconfig/document.js';
import { kubeconfigPath } from '../../model/paths.js';
import type { Identity } from '../../model/pki/identity.js';
import { issueCertificate } from '../../model/pki/issue.js';
import { encodeKey, generateKey } from '../../model/pki/keys.js';
import type { EtcdConnection } from '../../ports/etcd/client.js';
import { readAuthority } from '../../ports/files/pki.js';
import type { HostPort } from '../../ports/host/port.js';
import { joinSettings } from './settings.js';
import { gatherSharedFiles } from './shared-files.js';

const BORROWED_LIFETIME = 3_600_000;

/** The host as it will read once the shared files are written. */
export function withSharedFiles({ host }: PhaseContext, shared: ReadonlyMap<string, string>): HostPort {
  return { ...host, readText: async (path) => shared.get(path) };
}

/**
 * This node has no credentials yet, so it signs some that last an hour and are never written. With an external CA,
 * those on its disk serve.
 */
export async function borrowedAccess(context: PhaseContext): Promise<EtcdConnection> {
  const { config, cluster, clock } = context;
  const [shared, key] = await Promise.all([gatherSharedFiles(context), generateKey('ECDSA-P256')]);
  const files = withSharedFiles(context, shared);
  const sign = async (spec: AuthoritySpec, identity: Identity): Promise<X509Certificate | undefined> => {
    const signer = (await readAuthority(files, baseOf(spec, config.cluster)))?.signer;
    return signer && issueCertificate(identity, signer, { key, now: clock.now(), lifetime: BORROWED_LIFETIME });
  };
  const admin = await sign(CLUSTER_CA, RUN_IDENTITY);
  const client = await sign(ETCD_CA, clientIdentity('kube-etcd-healthcheck-client'));
  const kubeconfig = admin
    ? dumpYaml(documentOf({ ...joinSettings(context).discovered, user: presenting(key, admin) }))
    : kubeconfigPath('admin');
  const ca = shared.get(`${baseOf(ETCD_CA, config.cluster)}.crt`);
  return {
    cluster: cluster.using({ kubeconfig }),
    tls: client && { ca, cert: client.toString(), key: encodeKey(key) },
  };
}
