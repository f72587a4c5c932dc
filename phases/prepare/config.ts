import { kubeletConfig } from '../../componentconfigs/kubelet.js';
import type { PhaseContext } from '../../lib/engine/phase.js';
import type { PrepareContext, Prepared } from '../../lib/engine/workflow.js';
import {
  completeInitNode,
  completeJoinNode,
  DEFAULT_CRI_SOCKET,
  socketPath,
} from '../../lib/model/config/node-defaults.js';
import { Report } from '../../lib/model/config/report.js';
import { resolveCluster } from '../../lib/model/documents/resolve.js';
import { applyPatches } from '../../lib/model/patches/apply.js';
import { KUBELET_FLAGS, kubeconfigPath } from '../../lib/model/paths.js';
import { checkConfig } from '../../lib/model/validation/check.js';
import { detectCriSocket } from '../../lib/node/defaults/cri-socket.js';
import { reportWarnings, requireLinux } from '../../lib/node/defaults/found.js';
import { defaultVersion } from '../../lib/node/defaults/version.js';
import { readKubeletFile } from '../../lib/node/kubelet/files.js';
import { observeNode } from '../../lib/node/observe/observe.js';
import { findTool } from '../../lib/node/prepare/system.js';
import { readPatches } from '../../lib/ports/files/patches.js';
import type { HostPort } from '../../lib/ports/host/port.js';

const CRIO_SOCKET = 'unix:///var/run/crio/crio.sock';
/** Where the kubelet's packages take extra flags from. */
const EXTRA_FLAGS = ['/etc/default/kubelet', '/etc/sysconfig/kubelet'];

/** Reads the config of the init or join that is to follow. It needs no address and no cluster yet. */
export async function readPrepareConfig(context: PrepareContext): Promise<Prepared> {
  const { host } = context;
  await requireLinux(host);
  const problems = new Report(context.given.source);
  const given = checkConfig(context.given, problems);
  reportWarnings(context.report, problems.finish());
  const { init = {}, join } = given;
  const kubernetesVersion = (await defaultVersion(context, given)) ?? given.cluster?.kubernetesVersion;
  const cluster = resolveCluster({ ...given.cluster, kubernetesVersion }, given.source);
  const joins = join && !given.init;
  const criSocket = (joins ? join : init).nodeRegistration?.criSocket ?? (await findCriSocket(host));
  const found = { hostname: (await host.facts()).hostname, criSocket };
  return { config: { cluster, node: joins ? completeJoinNode(join, found) : completeInitNode(init, found), given } };
}

/** The runtime that the node uses, or else the one that listens, or else a CRI-O that is installed but not started. */
async function findCriSocket(host: HostPort): Promise<string> {
  const socket = (await observeNode(host)).criSocket ?? (await detectCriSocket(host));
  const isCrio = isContainerd(socket) && !(await findTool(host, 'containerd')) && (await findTool(host, 'crio'));
  return isCrio ? CRIO_SOCKET : socket;
}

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
