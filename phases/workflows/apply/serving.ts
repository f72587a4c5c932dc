// What `kubeletServingCertificates` changes in the config of a running cluster.

import { isDeepStrictEqual } from 'node:util';
import { kubeletConfig } from '../../../componentconfigs/kubelet.js';
import type { PhaseContext } from '../../../lib/engine/phase.js';
import type { Protections } from '../../../lib/model/config/config.js';
import type { ResolvedCluster, ResolvedConfig } from '../../../lib/model/config/resolved.js';
import { verifiesKubelets, verifyingKubelets } from '../../../lib/model/hardening/kubelet-ca.js';
import { storedKubeletConfig } from '../../../lib/node/changes/kubelet.js';
import { withoutDefaults } from '../../../lib/node/desired/chosen.js';
import { unverifiedKubelet } from '../../../lib/node/serving/verify.js';

/** @param before what the cluster has stored until now */
export async function withServingCertificates(
  context: Pick<PhaseContext, 'host' | 'cluster' | 'report' | 'signal'>,
  config: ResolvedConfig,
  before: { readonly cluster: ResolvedCluster; readonly protections: Protections },
): Promise<ResolvedConfig> {
  const { given } = config;
  const isOn = given.tkadm?.kubeletServingCertificates;
  // Where it was never on, the kubelets' setting and the flag are the user's own.
  if (isOn === undefined || (!isOn && !before.protections.kubeletServingCertificates)) return config;
  const stored = await storedKubeletConfig(context);
  const isStored = Boolean(stored.serverTLSBootstrap) === isOn;
  const chosen = given.kubelet ?? (isStored ? undefined : withoutDefaults(stored, kubeletConfig.resolve(config)));
  const kubelet = chosen && { ...chosen, serverTLSBootstrap: isOn || undefined };
  const mayVerify = isOn && (verifiesKubelets(before.cluster) || (await haveAllCertificates(context, config)));
  const cluster = isOn && !mayVerify ? config.cluster : verifyingKubelets(config.cluster, isOn);
  return { ...config, cluster: inStoredOrder(cluster, before.cluster), given: { ...given, kubelet } };
}

/** The flag is added last, which must not pass for a change where it was stored earlier in the list. */
function inStoredOrder(cluster: ResolvedCluster, stored: ResolvedCluster): ResolvedCluster {
  const [wanted, present] = [cluster, stored].map((one) => verifyingKubelets(one, false).apiServer);
  const isSame = verifiesKubelets(cluster) === verifiesKubelets(stored) && isDeepStrictEqual(wanted, present);
  return isSame ? { ...cluster, apiServer: stored.apiServer } : cluster;
}

async function haveAllCertificates(
  context: Pick<PhaseContext, 'host' | 'cluster' | 'report' | 'signal'>,
  config: ResolvedConfig,
): Promise<boolean> {
  const obstacle = await unverifiedKubelet({ ...context, config });
  if (obstacle)
    context.report.info(
      `The API server does not verify kubelets yet, since ${obstacle}. Once every node has followed, run \`tkadm apply\` again on each control plane.`,
    );
  return obstacle === undefined;
}
