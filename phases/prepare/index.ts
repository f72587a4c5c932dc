import { ipFamily, isLoopback, splitHostPort } from '../../lib/base/addresses/address.js';
import { TkadmError } from '../../lib/base/errors/error.js';
import type { Phase, PhaseContext } from '../../lib/engine/phase.js';
import { requireRoot } from '../../lib/node/checks/root.js';
import { ensureModules } from '../../lib/node/prepare/modules.js';
import { installPackages } from '../../lib/node/prepare/packages.js';
import { ensureNoSwap } from '../../lib/node/prepare/swap.js';
import { ensureSysctls, wantedSysctls } from '../../lib/node/prepare/sysctl.js';
import { findTool } from '../../lib/node/prepare/system.js';
import { kubeletSetting } from './config.js';
import { cni, containerd } from './containerd.js';
import { kubelet } from './kubelet.js';

/** The programs that the kubelet and the CNI plugins call, with their packages. */
const TOOLS = { iptables: 'iptables', losetup: 'mount', mount: 'mount' };

const preflight: Phase = {
  name: 'preflight',
  summary: 'Check that the user is root, and that systemd runs',
  async run({ config, host, report }): Promise<void> {
    await requireRoot(host, report, config.node.ignorePreflightErrors);
    if (await host.stat('/run/systemd/system')) return;
    throw new TkadmError({
      code: 'unsupported-platform',
      message: 'tkadm prepares only hosts that run systemd, and this one does not',
      hint: 'Install a container runtime and a kubelet yourself. init and join then name whatever else is missing.',
    });
  },
};

const modules: Phase = {
  name: 'modules',
  summary: 'Load the kernel modules overlay and br_netfilter',
  run: ensureModules,
};

const sysctl: Phase = {
  name: 'sysctl',
  summary: 'Turn on forwarding, and packet filtering on bridges',
  run: async (context) => ensureSysctls(context.host, await wantedSysctls(context.host, await usesIpv6(context))),
};

const swap: Phase = {
  name: 'swap',
  summary: "Turn swap off, unless the kubelet's config allows it",
  async run(context): Promise<void> {
    const isAllowed = /^(false|f|0)$/i.test((await kubeletSetting(context, 'failSwapOn', 'fail-swap-on')) ?? '');
    if (!isAllowed) await ensureNoSwap(context);
  },
};

const tools: Phase = {
  name: 'tools',
  summary: 'Install the programs that the kubelet calls',
  async run(context): Promise<void> {
    const { host, report } = context;
    const missing = new Set<string>();
    for (const [program, name] of Object.entries(TOOLS)) if (!(await findTool(host, program))) missing.add(name);
    if (missing.size > 0) await installPackages(context, [...missing]);
    if ((await findTool(host, 'losetup')) && !(await host.findProgram('losetup'))) {
      const hint = 'Become root with `sudo` or `su -`, which set the PATH, before init or join.';
      report.warn("The PATH lacks the folders of root's programs, so preflight will not find losetup", { hint });
    }
  },
};

/** Whether the config has an IPv6 address or range, or the host has no other kind. */
async function usesIpv6({ config: { cluster, node }, host }: PhaseContext): Promise<boolean> {
  const { serviceSubnet, podSubnet } = cluster.networking;
  const server = node.join?.discovery.bootstrapToken?.apiServerEndpoint;
  const nodeIps = node.kubeletExtraArgs.filter(({ name }) => name === 'node-ip').map(({ value }) => value);
  const given = [serviceSubnet, podSubnet, node.localAPIEndpoint.advertiseAddress, ...nodeIps];
  if ([...given, server && splitHostPort(server).host].some((text) => text?.includes(':'))) return true;
  const own = Object.values((await host.facts()).interfaces).flatMap((list) => list.map((cidr) => cidr.split('/')[0]));
  const routable = own.filter((address = '') => !isLoopback(address) && !/^(fe80:|169\.254\.)/.test(address));
  return routable.length > 0 && routable.every((address = '') => ipFamily(address) === 6);
}

export const PREPARE_PHASES: readonly Phase[] = [preflight, modules, sysctl, swap, tools, kubelet, cni, containerd];
