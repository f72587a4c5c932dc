import type { KubernetesObject, V1DaemonSet } from '@kubernetes/client-node';
import { kubeProxyConfig } from '../../componentconfigs/kube-proxy.js';
import { together } from '../../lib/base/effects/together.js';
import type { PhaseContext } from '../../lib/engine/phase.js';
import { kubeProxyDaemonSet, kubeProxyRbac } from '../../lib/model/addons/kube-proxy.js';
import { refOf } from '../../lib/model/objects/refs.js';
import { applyPatches } from '../../lib/model/patches/apply.js';
import { readPatches } from '../../lib/ports/files/patches.js';
import { ensureConfigMap, ensureObjects } from '../in-use.js';

/** What the phase gives a new cluster: the DaemonSet, then what it needs. It asks no cluster. */
export async function kubeProxyObjects({
  config,
  host,
  report,
}: Pick<PhaseContext, 'config' | 'host' | 'report'>): Promise<[V1DaemonSet, ...KubernetesObject[]]> {
  const daemonSet = kubeProxyDaemonSet(config.cluster, config.node.proxyVariables ?? []);
  const patches = await readPatches(host, config, report);
  return [
    applyPatches('kubeproxydaemonset', daemonSet, patches),
    kubeProxyConfig.configMap(config),
    ...kubeProxyRbac(),
  ];
}

/** Makes kube-proxy's objects. */
export async function installKubeProxy(context: PhaseContext): Promise<void> {
  const [daemonSet] = await kubeProxyObjects(context);
  const [changed] = await together([
    ensureConfigMap(context, kubeProxyConfig.configMap),
    ensureObjects(context, kubeProxyRbac()),
  ]);
  await ensureObjects(context, [daemonSet]);
  if (changed.length > 0) await restartKubeProxy(context);
}

/** Left alone, every kube-proxy would notice a new config within a minute and exit. This way they go one at a time. */
export async function restartKubeProxy({ config, cluster, clock }: PhaseContext): Promise<void> {
  const annotations = { 'kubectl.kubernetes.io/restartedAt': clock.now().toISOString() };
  await cluster.update(refOf(kubeProxyDaemonSet(config.cluster, [])), () => ({
    spec: { template: { metadata: { annotations } } },
  }));
}
