import type { Phase } from '../../lib/engine/phase.js';
import { type Addon, COREDNS, findAddon, followConfig, KUBE_PROXY } from './running.js';

export { coreDnsObjects } from './coredns.js';
export { kubeProxyObjects } from './kube-proxy.js';

function installing(addon: Addon): Phase {
  const { name, title, field } = addon;
  return {
    name,
    summary: `Install ${title}`,
    rerun: 'skip',
    needs: 'config',
    when: ({ config }) => !config.cluster[field].disabled || `${field}.disabled is set`,
    usesCluster: ({ config }) => !config.cluster[field].disabled,
    // The cluster remembers it, so that upgrades do not bring the addon in.
    whenOmitted: (config) => ({
      ...config,
      cluster: { ...config.cluster, [field]: { ...config.cluster?.[field], disabled: true } },
    }),
    async run(context): Promise<void> {
      await addon.install(context);
      if (!context.stored) return;
      const found = await findAddon(context, addon);
      if (typeof found !== 'string') await followConfig(context, addon, context.stored.cluster, found);
    },
  };
}

/** Installs CoreDNS. An existing Corefile, number of replicas and Service address are kept. */
export const coreDns: Phase = installing(COREDNS);

/** Installs kube-proxy. Skipping, removing or replacing this phase sets `proxy.disabled`. */
export const kubeProxy: Phase = installing(KUBE_PROXY);

/** Installs CoreDNS and kube-proxy. */
export const addon: Phase = {
  name: 'addon',
  summary: 'Install the addons',
  children: [coreDns, kubeProxy],
};
