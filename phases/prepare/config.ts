import { kubeletConfig } from '../../componentconfigs/kubelet.js';
import type { PhaseContext } from '../../lib/engine/phase.js';
import { DEFAULT_CRI_SOCKET, socketPath } from '../../lib/model/config/node-defaults.js';
import { applyPatches } from '../../lib/model/patches/apply.js';
import { KUBELET_FLAGS, kubeconfigPath } from '../../lib/model/paths.js';
import { readKubeletFile } from '../../lib/node/kubelet/files.js';
import { readPatches } from '../../lib/ports/files/patches.js';

/** Where the kubelet's packages take extra flags from. */
const EXTRA_FLAGS = ['/etc/default/kubelet', '/etc/sysconfig/kubelet'];

export function isContainerd(criSocket: string): boolean {
  return [socketPath(criSocket), `/var${socketPath(criSocket)}`].includes(socketPath(DEFAULT_CRI_SOCKET));
}

/** A setting that the kubelet will run with: from its flags, or else the given config, or else this node's own. */
export async function kubeletSetting(context: PhaseContext, field: string, flag: string): Promise<string | undefined> {
  const { config, host, report } = context;
  const isNode = (await host.stat(kubeconfigPath('kubelet'))) !== undefined;
  const files = await Promise.all([...(isNode ? [KUBELET_FLAGS] : []), ...EXTRA_FLAGS].map(host.readText));
  const flags = [...config.node.kubeletExtraArgs.map(({ name, value }) => `--${name}=${value}`), ...files].join('\n');
  const fromFlags = [...flags.matchAll(new RegExp(`^[^#\\n]*--${flag}[= ]["']?(\\w+)`, 'gm'))].at(-1)?.[1];
  if (fromFlags) return fromFlags;
  const document = isNode && !config.given.kubelet ? await readKubeletFile(host) : kubeletConfig.resolve(config);
  return applyPatches('kubeletconfiguration', document, await readPatches(host, config, report))[field]?.toString();
}
