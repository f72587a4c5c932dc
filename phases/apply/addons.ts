import type { V1ConfigMap } from '@kubernetes/client-node';
import { kubeProxyConfig } from '../../componentconfigs/kube-proxy.js';
import type { Phase, PhaseContext } from '../../lib/engine/phase.js';
import type { ResolvedCluster } from '../../lib/model/config/resolved.js';
import { refOf } from '../../lib/model/objects/refs.js';
import { differingKeys } from '../../lib/node/desired/meaning.js';
import { readClusterConfiguration } from '../../lib/node/stored/cluster-config.js';
import { restartKubeProxy } from '../addon/kube-proxy.js';
import { type Addon, findAddon, followConfig, forbidden } from '../addon/running.js';

/** Installs an addon that the config turns on, and gives one that is there what the config changes about it. */
export function addonChange(addon: Addon): Phase {
  return {
    name: addon.name,
    summary: `Bring ${addon.title} in line`,
    async run(context): Promise<void> {
      const { config, cluster, report } = context;
      const stored = await readClusterConfiguration(cluster);
      const [wasOn, isOn] = [stored, config.cluster].map((settings) => !settings[addon.field].disabled);
      if (wasOn && !isOn)
        report.warn(`${addon.title} is no longer looked after, but is not deleted`, {
          hint: 'Delete it with kubectl.',
        });
      const found = await findAddon(context, addon);
      if (isOn && !wasOn && found !== forbidden(addon)) {
        report.warn(`This installs ${addon.title}, which the cluster was without`, {
          hint: `To stay without, set ${addon.field}.disabled.`,
        });
        return addon.install(context);
      }
      if (typeof found === 'string')
        return report.info(`Leaving ${addon.title} alone: ${found}`, { topic: 'left-alone' });

      await followConfig(context, addon, stored, found);
      if (addon.name === 'kube-proxy') await reconfigureProxy(context, stored);
    },
  };
}

async function reconfigureProxy(context: PhaseContext, stored: ResolvedCluster): Promise<void> {
  const { config, cluster } = context;
  const present = await kubeProxyConfig.read(context);
  if (present.status !== 'found') return;
  const gainsRange = stored.networking.podSubnet !== config.cluster.networking.podSubnet;
  const wanted = { ...config, given: { kubeProxy: config.given.kubeProxy ?? present.config } };
  const isDecided = config.given.kubeProxy !== undefined || gainsRange;
  const configMap: V1ConfigMap = kubeProxyConfig.configMap(wanted);
  const changes = {
    'config.conf': isDecided && differingKeys(present.config, kubeProxyConfig.resolve(wanted)).length > 0,
    'kubeconfig.conf': stored.controlPlaneEndpoint !== config.cluster.controlPlaneEndpoint,
  };
  const keys = Object.entries(changes).flatMap(([key, isChanged]) => (isChanged ? [key] : []));
  if (keys.length === 0) return;
  await cluster.update(refOf(configMap), () => ({
    data: Object.fromEntries(keys.map((key) => [key, configMap.data?.[key]])),
  }));
  await restartKubeProxy(context);
}
