// What the public cluster-info tells a node that joins.

import type { V1ConfigMap } from '@kubernetes/client-node';
import type { PhaseContext } from '../../engine/phase.js';
import { CLUSTER_INFO } from '../../model/bootstrap/cluster-info.js';
import { currentEntry, type KubeconfigCluster, parseKubeconfig } from '../../model/kubeconfig/document.js';
import { certificateBlocks, parseBundle } from '../../model/pki/bundle.js';
import { chainOf } from '../../model/pki/verify.js';
import { readBundle } from '../../ports/files/pki.js';

/** Its address and CA. Nothing in a cluster that does without it. */
export async function publishedEntry({
  cluster,
}: Pick<PhaseContext, 'cluster'>): Promise<KubeconfigCluster | undefined> {
  const text = (await cluster.get<V1ConfigMap>(CLUSTER_INFO))?.data?.kubeconfig;
  return text ? currentEntry(parseKubeconfig(text, 'cluster-info'), 'cluster-info').cluster : undefined;
}

/** Whether this control plane's certificate comes from its `ca.crt`, but from no CA that is published. */
export async function publishesOtherCa(
  { config, host }: Pick<PhaseContext, 'config' | 'host'>,
  published: KubeconfigCluster,
): Promise<boolean> {
  const [serving, own] = await Promise.all(
    ['apiserver', 'ca'].map((name) => readBundle(host, `${config.cluster.certificatesDir}/${name}`)),
  );
  if (!serving || !own || !chainOf(serving, own)) return false;
  const pem = Buffer.from(published['certificate-authority-data'] ?? '', 'base64').toString();
  return certificateBlocks(pem).length === 0 || !chainOf(serving, parseBundle(pem, 'cluster-info'));
}
