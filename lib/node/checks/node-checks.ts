import { ipFamily, splitHostPort } from '../../base/addresses/address.js';
import { parseSubnets } from '../../base/addresses/subnet.js';
import { releaseFor } from '../../base/versions/table.js';
import type { PhaseContext } from '../../engine/phase.js';
import { etcdComponent } from '../../model/components/etcd.js';
import { argValue } from '../../model/config/derived.js';
import type { ResolvedConfig } from '../../model/config/resolved.js';
import { kubeconfigPath, manifestPath } from '../../model/paths.js';
import { hasEtcdNodes } from '../../model/plan/nodes.js';
import { addressOf } from '../../ports/net/dial.js';
import type { Check, Finding } from './check.js';
import { externalEtcdFiles, externalEtcdVersion } from './external-etcd.js';
import { directoryAvailable, fileAvailable } from './files.js';
import { kubeletVersion } from './kubelet-version.js';
import { cpuCount, firewalld, kubeletService, memory, nodeName, program, swap } from './machine.js';
import { forwarding, proxyToHost, proxyToSubnet } from './network.js';
import { nodeNameLength } from './node-name.js';
import { portAvailable } from './ports.js';
import { containerRuntime, containerRuntimeVersion } from './runtime.js';
import { systemVerification } from './system.js';

/** The kubelet that this node will run. */
export interface KubeletFacts {
  /** Nothing when none is installed. */
  readonly version: string | undefined;
  refusesCgroupV1(): Promise<boolean>;
}

const KUBELET_PORT = 10250;
const STATIC_PODS = ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler', 'etcd'];

/** The checks of the first node, in kubeadm's order. */
export function initChecks(context: PhaseContext, kubelet: KubeletFacts): Check[] {
  const { config, host, history } = context;
  const { external } = config.cluster.etcd;
  const families = [ipFamily(config.node.localAPIEndpoint.advertiseAddress), ...subnets(config).map((s) => s.family)];
  return [
    ...(config.node.role === 'etcd' ? etcdNodeChecks(context) : controlPlaneChecks(context)),
    ...kubeletChecks(context, kubelet),
    ...([4, 6] as const).filter((family) => families.includes(family)).map((family) => forwarding(host, family)),
    ...(external && history !== 'finished' && !hasEtcdNodes(config.given)
      ? [externalEtcdVersion(context, external)]
      : []),
    ...etcdChecks(context),
  ];
}

/** The checks of a node that joins, in kubeadm's order. */
export function joinChecks(context: PhaseContext, kubelet: KubeletFacts): Check[] {
  const { config, host } = context;
  const { role, join } = config.node;
  const endpoint = join?.discovery.bootstrapToken?.apiServerEndpoint;
  const server = endpoint ? splitHostPort(endpoint).host : undefined;
  const family = server ? ipFamily(server) : undefined;
  return [
    ...filesAvailable(context, [kubeconfigPath('kubelet'), kubeconfigPath('bootstrap-kubelet')]),
    ...kubeletChecks(context, kubelet),
    // A control plane may have been given its certificates by hand.
    ...filesAvailable(context, role === 'worker' && join ? [join.caCertPath] : []),
    ...(server ? [proxyToHost(host, server)] : []),
    ...(family ? [forwarding(host, family)] : []),
    ...(role === 'control-plane' ? [...controlPlaneChecks(context), ...etcdChecks(context)] : []),
  ];
}

/** The checks of any node that is upgraded. */
export function upgradeChecks(context: PhaseContext, kubelet: KubeletFacts): Check[] {
  return [systemVerification(context.host, kubelet.refusesCgroupV1), ...runtimeVersionChecks(context)];
}

function runtimeVersionChecks({ config: { cluster, node }, host }: PhaseContext): Check[] {
  return releaseFor(cluster.kubernetesVersion).checksRuntimeConfig
    ? [containerRuntimeVersion(host, node.criSocket)]
    : [];
}

function controlPlaneChecks(context: PhaseContext): Check[] {
  const { config, host } = context;
  const { advertiseAddress, bindPort } = config.node.localAPIEndpoint;
  const { apiServer, scheduler, controllerManager } = config.cluster;
  return [
    cpuCount(host),
    memory(host),
    firewalld(host, [bindPort, KUBELET_PORT]),
    port(context, bindPort, 'kube-apiserver', argValue(apiServer.extraArgs, 'bind-address')),
    port(context, 10259, 'kube-scheduler', argValue(scheduler.extraArgs, 'bind-address')),
    port(context, 10257, 'kube-controller-manager', argValue(controllerManager.extraArgs, 'bind-address')),
    ...filesAvailable(context, STATIC_PODS.map(manifestPath)),
    proxyToHost(host, advertiseAddress),
    ...subnets(config).map(({ cidr }) => proxyToSubnet(host, cidr)),
  ];
}

function etcdNodeChecks(context: PhaseContext): Check[] {
  const kubeconfigs = [kubeconfigPath('kubelet'), kubeconfigPath('bootstrap-kubelet')];
  return [
    firewalld(context.host, [2379, 2380, KUBELET_PORT]),
    ...filesAvailable(context, [...STATIC_PODS.map(manifestPath), ...kubeconfigs]),
  ];
}

function kubeletChecks(context: PhaseContext, kubelet: KubeletFacts): Check[] {
  const { config, host, history } = context;
  return [
    containerRuntime(host, config.node.criSocket),
    ...runtimeVersionChecks(context),
    swap(host),
    program(host, 'losetup', 'util-linux'),
    program(host, 'mount', 'util-linux'),
    program(host, 'cp', 'coreutils'),
    systemVerification(host, kubelet.refusesCgroupV1),
    // A finished node is not kept waiting for DNS.
    ...(history === 'finished' ? [] : [nodeNameLength(config.node), nodeName(host, config.node.name)]),
    kubeletVersion(kubelet.version, config.cluster.kubernetesVersion),
    kubeletService(host),
    port(context, KUBELET_PORT, 'kubelet'),
  ];
}

function etcdChecks(context: PhaseContext): Check[] {
  const { config, host } = context;
  const { local, external } = config.cluster.etcd;
  const willDownloadFiles = config.node.join !== undefined && config.node.certificateKey !== undefined;
  if (external) return willDownloadFiles || hasEtcdNodes(config.given) ? [] : [externalEtcdFiles(host, external)];
  return [...etcdPorts(context), ...(local && isFresh(context) ? [directoryAvailable(host, local.dataDir)] : [])];
}

/** After an earlier run, these files are its own. */
/** Whether the host should have no trace of a node yet. */
function isFresh({ history, takesOver }: PhaseContext): boolean {
  return history === 'none' && !takesOver;
}

function filesAvailable(context: PhaseContext, paths: readonly string[]): Check[] {
  return isFresh(context) ? paths.map((path) => fileAvailable(context.host, path)) : [];
}

function port(context: PhaseContext, number: number, component: string, bound?: string): Check {
  // A Go program that binds either wildcard listens on both families.
  const address = !bound || bound === '0.0.0.0' || bound === '::' ? undefined : bound;
  return portAvailable(context.host, { port: number, address, component, mayBeRunning: !isFresh(context) });
}

/** A check for each of etcd's ports, at every address that its flags have it listen on. */
function etcdPorts(context: PhaseContext): Check[] {
  const { args } = etcdComponent(context.config);
  const listeners = ['listen-client-urls', 'listen-peer-urls']
    .flatMap((flag) => argValue(args, flag)?.split(',') ?? [])
    .filter((url) => /^https?:/.test(url) && URL.canParse(url))
    .map((url) => addressOf(new URL(url)));
  return [...new Set(listeners.map(({ port: number }) => number))].map((number) => ({
    name: `Port-${number}`,
    async run(isWorthWaiting): Promise<readonly Finding[]> {
      // One finding will do, since a program that listens on all addresses would be found at each.
      for (const { host } of listeners.filter((listener) => listener.port === number)) {
        const findings = await port(context, number, 'etcd', host).run(isWorthWaiting);
        if (findings.length > 0) return findings;
      }
      return [];
    },
  }));
}

function subnets({ cluster: { networking } }: ResolvedConfig): ReturnType<typeof parseSubnets> {
  return [networking.serviceSubnet, networking.podSubnet].flatMap((list) => (list ? parseSubnets(list) : []));
}
