import { gunzipSync } from 'node:zlib';
import type { HostPort } from '../../ports/host/port.js';
import { type Check, error, type Finding, warning } from './check.js';

/** Each inner list is one need, met by any of its options. */
const KERNEL_OPTIONS = [
  ...['NAMESPACES', 'NET_NS', 'PID_NS', 'IPC_NS', 'UTS_NS', 'CPUSETS', 'MEMCG', 'FAIR_GROUP_SCHED'].map((name) => [
    name,
  ]),
  ...['INET', 'EXT4_FS', 'PROC_FS', 'NETFILTER_XT_MATCH_COMMENT'].map((name) => [name]),
  ['NETFILTER_XT_TARGET_REDIRECT', 'IP_NF_TARGET_REDIRECT'],
];

/** Version 2 has devices and the freezer built in, and does not list them. */
const CONTROLLERS = {
  1: { required: ['cpu', 'cpuacct', 'cpuset', 'devices', 'freezer', 'memory', 'pids'], optional: ['hugetlb', 'blkio'] },
  2: { required: ['cpu', 'cpuset', 'memory', 'pids'], optional: ['hugetlb', 'io'] },
} as const;

/** The kernel and its cgroups. `refusesCgroupV1` says whether this node's kubelet would, and is asked only on v1. */
export function systemVerification(host: HostPort, refusesCgroupV1: () => Promise<boolean>): Check {
  return {
    name: 'SystemVerification',
    async run(): Promise<Finding[]> {
      const { kernel } = await host.facts();
      const [options, cgroups] = await Promise.all([
        kernelOptions(host, kernel),
        cgroupFindings(host, refusesCgroupV1),
      ]);
      return [...kernelAge(kernel), ...options, ...cgroups];
    },
  };
}

function kernelAge(kernel: string): Finding[] {
  const [major = 0, minor = 0] = kernel.split('.').map((part) => Number.parseInt(part, 10));
  if (major > 5 || (major === 5 && minor >= 4)) return [];
  return [warning(`Linux ${kernel} is older than Kubernetes supports`, 'Move to 5.4 or later; cgroup v2 wants 5.8.')];
}

async function kernelOptions(host: HostPort, kernel: string): Promise<Finding[]> {
  const config = await kernelConfig(host, kernel);
  // Many cloud and container hosts do not publish it, which says nothing against them.
  if (config === undefined) return [];
  const enabled = new Set([...config.matchAll(/^CONFIG_(\w+)=[ym]$/gm)].map(([, name]) => name));
  const missing = KERNEL_OPTIONS.filter((names) => !names.some((name) => enabled.has(name)));
  if (missing.length === 0) return [];
  const message = `The kernel was built without ${missing.map(([name]) => `CONFIG_${name}`).join(', ')}`;
  return [error(message, "Boot a kernel that has them, such as your distribution's own.")];
}

async function kernelConfig(host: HostPort, kernel: string): Promise<string | undefined> {
  const modules = [`/usr/lib/modules/${kernel}`, `/lib/modules/${kernel}`];
  const paths = ['/proc/config.gz', `/boot/config-${kernel}`, ...modules.map((folder) => `${folder}/config`)];
  for (const path of [...paths, `/lib/modules/${kernel}/build/.config`]) {
    const bytes = await host.readFile(path).catch(() => undefined);
    if (bytes?.length) return (path.endsWith('.gz') ? gunzipSync(bytes) : bytes).toString();
  }
  return undefined;
}

async function cgroupFindings(host: HostPort, refusesCgroupV1: () => Promise<boolean>): Promise<Finding[]> {
  const unified = await host.readText('/sys/fs/cgroup/cgroup.controllers');
  if (unified !== undefined) return controllerFindings(2, unified.trim().split(' '));
  const rows = ((await host.readText('/proc/cgroups')) ?? '').split('\n').map((row) => row.split(/\s+/));
  const enabled = rows.flatMap(([name = '', , , isEnabled]) => (isEnabled === '1' ? [name] : []));
  const advice = 'Boot with systemd.unified_cgroup_hierarchy=1';
  const version = (await refusesCgroupV1())
    ? error(
        'This host has cgroup v1, on which the kubelet that it is to run will not start',
        `${advice}, or set \`failCgroupV1: false\` in the cluster's KubeletConfiguration or in a patch.`,
      )
    : warning('This host has cgroup v1, which Kubernetes is leaving behind', `${advice} to use v2.`);
  return [version, ...controllerFindings(1, enabled)];
}

function controllerFindings(version: 1 | 2, enabled: readonly string[]): Finding[] {
  const missing = (kind: 'required' | 'optional', finding: typeof error): Finding[] => {
    const names = CONTROLLERS[version][kind].filter((name) => !enabled.includes(name));
    if (names.length === 0) return [];
    const hint = `Turn them on in the kernel's command line, as in cgroup_enable=${names[0]}.`;
    return [finding(`These ${kind} cgroup controllers are off: ${names.join(', ')}`, hint)];
  };
  return [...missing('required', error), ...missing('optional', warning)];
}
