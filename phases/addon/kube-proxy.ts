import type { KubernetesObject, V1DaemonSet } from '@kubernetes/client-node';
import { kubeProxyConfig } from '../../componentconfigs/kube-proxy.js';
import { together } from '../../lib/base/effects/together.js';
import type { Phase, PhaseContext } from '../../lib/engine/phase.js';
import { kubeProxyDaemonSet, kubeProxyRbac } from '../../lib/model/addons/kube-proxy.js';
import { applyPatches } from '../../lib/model/patches/apply.js';
import { readPatches } from '../../lib/ports/files/patches.js';
import { withAddonDisabled } from './disable.js';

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

/** Installs kube-proxy. Skipping, removing or replacing this phase sets `proxy.disabled`. */
export const kubeProxy: Phase = {
  name: 'kube-proxy',
  summary: 'Install kube-proxy',
  rerun: 'skip',
  when: ({ config }) => !config.cluster.proxy.disabled || 'proxy.disabled is set',
  usesCluster: ({ config }) => !config.cluster.proxy.disabled,
  whenOmitted: (config) => withAddonDisabled(config, 'proxy'),
  run: installKubeProxy,
};

/** Makes kube-proxy's objects. */
export async function installKubeProxy(context: PhaseContext): Promise<void> {
  const [daemonSet, ...needs] = await kubeProxyObjects(context);
  await together(needs.map((object) => context.cluster.ensure(object)));
  await context.cluster.ensure(daemonSet);
}
