import type { Config } from '../../lib/model/config/config.js';

/** The config with an addon turned off, so that the cluster remembers it and upgrades do not bring the addon in. */
export function withAddonDisabled(config: Config, field: 'dns' | 'proxy'): Config {
  return { ...config, cluster: { ...config.cluster, [field]: { ...config.cluster?.[field], disabled: true } } };
}
