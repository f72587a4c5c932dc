import { kubeletConfig } from '../../componentconfigs/kubelet.js';
import type { PhaseContext } from '../../lib/engine/phase.js';
import { applyPatches } from '../../lib/model/patches/apply.js';
import { kubeconfigPath } from '../../lib/model/paths.js';
import { readKubeletFile } from '../../lib/node/kubelet/files.js';
import { readPatches } from '../../lib/ports/files/patches.js';
import { readServiceCommand } from '../../lib/ports/host/unit-files.js';

/** The service takes extra flags from these, once init or join has given it a drop-in. */
const EXTRA_FLAGS = ['/etc/default/kubelet', '/etc/sysconfig/kubelet'];

/** A setting that the kubelet will run with: from its flags, or else the given config, or else this node's own. */
export async function kubeletSetting(context: PhaseContext, field: string, flag: string): Promise<string | undefined> {
  const { config, host, report } = context;
  const isNode = (await host.stat(kubeconfigPath('kubelet'))) !== undefined;
  const flags = [
    ...config.node.kubeletExtraArgs.map(({ name, value }) => `--${name}=${value}`),
    (await readServiceCommand(host, 'kubelet'))?.words.join(' '),
    ...(await Promise.all(EXTRA_FLAGS.map(host.readText))),
  ].join('\n');
  const fromFlags = [...flags.matchAll(new RegExp(`^[^#\\n]*--${flag}[= ]["']?(\\w+)`, 'gm'))].at(-1)?.[1];
  if (fromFlags) return fromFlags;
  const document = isNode && !config.given.kubelet ? await readKubeletFile(host) : kubeletConfig.resolve(config);
  return applyPatches('kubeletconfiguration', document, await readPatches(host, config, report))[field]?.toString();
}
