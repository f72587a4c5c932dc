// The files of a control plane that backup and restore know by name.

import { TkadmError } from '../../base/errors/error.js';
import {
  AUTHORITIES,
  baseOf,
  CLUSTER_CA,
  CROSS_SIGNED,
  LEAVES,
  SERVICE_ACCOUNT,
} from '../../model/catalogs/certificates.js';
import { COMPONENT_NAMES } from '../../model/components/catalog.js';
import { signerPath } from '../../model/components/signer.js';
import type { ResolvedCluster } from '../../model/config/resolved.js';
import { ENCRYPTION_FLAG, ownFile } from '../../model/hardening/flags.js';
import { KUBELET_CONFIG, KUBELET_FLAGS, manifestPath } from '../../model/paths.js';

/** Restore makes these anew, from the config and from what they were. */
export function remadeFiles(): string[] {
  return [...COMPONENT_NAMES.map(manifestPath), KUBELET_CONFIG, KUBELET_FLAGS];
}

export function pkiFiles(cluster: ResolvedCluster): string[] {
  const pairs = [...AUTHORITIES, ...LEAVES].map((pair) => baseOf(pair, cluster));
  const serviceAccount = baseOf(SERVICE_ACCOUNT, cluster);
  return [
    signerPath(CLUSTER_CA, cluster),
    `${baseOf(CROSS_SIGNED, cluster)}.crt`,
    ...pairs.flatMap((base) => [`${base}.crt`, `${base}.key`]),
    `${serviceAccount}.key`,
    `${serviceAccount}.pub`,
  ];
}

/** Which of the files are lacking that make it the same cluster, and that restore must therefore never make up. */
export function missingEssentials(cluster: ResolvedCluster, files: readonly { readonly path: string }[]): string[] {
  return [
    ...AUTHORITIES.map((authority) => `${baseOf(authority, cluster)}.crt`),
    `${baseOf(SERVICE_ACCOUNT, cluster)}.key`,
    ...[ownFile(cluster, ENCRYPTION_FLAG) ?? []].flat(),
    manifestPath('etcd'),
    manifestPath('kube-apiserver'),
    KUBELET_CONFIG,
  ].filter((essential) => !files.some(({ path }) => path === essential));
}

export function refuseExternalEtcd({ etcd }: ResolvedCluster): void {
  if (!etcd.external) return;
  throw new TkadmError({
    code: 'external-etcd',
    message: 'This cluster uses external etcd, which tkadm neither backs up nor restores',
    hint: "Use `etcdctl snapshot save` on etcd's own hosts, and keep a copy of /etc/kubernetes and the config file.",
  });
}
