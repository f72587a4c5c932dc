import type { PhaseContext } from '../../engine/phase.js';
import { KUBELET_CLIENT_BINDING } from '../../model/bootstrap/rights.js';
import { readBundle } from '../../ports/files/pki.js';

/**
 * Lets this node's API server into the kubelets. A certificate without a group has its rights from a binding, which a
 * cluster of any version lacks if an older kubeadm made it.
 */
export async function ensureKubeletClientRights({ config, host, cluster }: PhaseContext): Promise<void> {
  const [certificate] = (await readBundle(host, `${config.cluster.certificatesDir}/apiserver-kubelet-client`)) ?? [];
  if (certificate && !/^O=/m.test(certificate.subject))
    await cluster.ensure(KUBELET_CLIENT_BINDING, { policy: 'create' });
}
