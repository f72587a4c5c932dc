import { canonicalIp, isLoopback } from '../../base/addresses/address.js';
import { parseDuration } from '../../base/time/duration.js';
import { canonicalDuration, compact, completeArgs, DEFAULT_CERTIFICATES_DIR } from './cluster-defaults.js';
import type { InitConfiguration, JoinConfiguration } from './config.js';
import type { Discovery, ResolvedNode, Timeouts, TokenSettings } from './resolved.js';

/** What was found out about the host, to stand in for what a config leaves out. */
export interface FoundDefaults {
  readonly hostname: string;
  readonly criSocket: string;
  /** Used when the config has no address, or `0.0.0.0`, `::` or a loopback address. */
  readonly advertiseAddress?: string;
  /** An exact version. Used when the config has none, or a label such as `stable-1.34`. */
  readonly kubernetesVersion?: string;
  readonly proxyVariables?: ResolvedNode['proxyVariables'];
}

export const DEFAULT_CRI_SOCKET = 'unix:///var/run/containerd/containerd.sock';
export const DEFAULT_BIND_PORT = 6443;

/** Timeouts in milliseconds, with kubeadm's defaults for those not given. */
export function resolveTimeouts(given: InitConfiguration['timeouts'] = {}): Timeouts {
  return {
    controlPlaneComponentHealthCheck: parseDuration(given.controlPlaneComponentHealthCheck ?? '4m'),
    kubeletHealthCheck: parseDuration(given.kubeletHealthCheck ?? '4m'),
    kubernetesAPICall: parseDuration(given.kubernetesAPICall ?? '1m'),
    etcdAPICall: parseDuration(given.etcdAPICall ?? '2m'),
    tlsBootstrap: parseDuration(given.tlsBootstrap ?? '5m'),
    discovery: parseDuration(given.discovery ?? '5m'),
    upgradeManifests: parseDuration(given.upgradeManifests ?? '5m'),
  };
}

/** A socket's address with its scheme, which a bare path lacks. */
export function withSocketScheme(socket: string): string {
  return socket.includes('://') ? socket : `unix://${socket}`;
}

/** Names of checks in lower case, each once. */
export function canonicalCheckNames(names: readonly string[] = []): string[] {
  return [...new Set(names.map((name) => name.trim().toLowerCase()).filter(Boolean))];
}

/** Whether an advertise address is left for the host to decide. */
export function isUnspecifiedAddress(address: string | undefined): boolean {
  return !address || ['0.0.0.0', '::'].includes(canonicalIp(address) ?? '');
}

/** A token's settings with kubeadm's defaults: a day to live, for joining nodes. */
export function completeToken(given: NonNullable<InitConfiguration['bootstrapTokens']>[number]): TokenSettings {
  const ttl = given.ttl ?? (given.expires ? undefined : '24h');
  return compact({
    ...given,
    ttl: ttl && canonicalDuration(ttl),
    usages: given.usages?.length ? given.usages : ['signing', 'authentication'],
    groups: given.groups?.length ? given.groups : ['system:bootstrappers:kubeadm:default-node-token'],
  });
}

function completeDiscovery(given: JoinConfiguration['discovery'] = {}): Discovery {
  const { bootstrapToken = {}, file } = given;
  const tlsBootstrapToken = given.tlsBootstrapToken ?? bootstrapToken.token;
  if (file?.kubeConfigPath) return compact({ file: { kubeConfigPath: file.kubeConfigPath }, tlsBootstrapToken });
  const { token = '', apiServerEndpoint = '', caCertHashes = [], unsafeSkipCAVerification = false } = bootstrapToken;
  return { bootstrapToken: { token, apiServerEndpoint, caCertHashes, unsafeSkipCAVerification }, tlsBootstrapToken };
}

function completeNode(
  document: InitConfiguration | JoinConfiguration,
  controlPlane: JoinConfiguration['controlPlane'],
  found: FoundDefaults,
): ResolvedNode {
  const { nodeRegistration: registration = {} } = document;
  const { advertiseAddress, bindPort } = controlPlane?.localAPIEndpoint ?? {};
  const isLeftToHost = isUnspecifiedAddress(advertiseAddress) || isLoopback(advertiseAddress ?? '');
  const address = (isLeftToHost ? found.advertiseAddress : advertiseAddress) ?? '';
  const defaultTaints = controlPlane ? [{ key: 'node-role.kubernetes.io/control-plane', effect: 'NoSchedule' }] : [];
  return {
    name: (registration.name ?? found.hostname).trim().toLowerCase(),
    role: controlPlane ? 'control-plane' : 'worker',
    criSocket: withSocketScheme(registration.criSocket ?? found.criSocket),
    taints: registration.taints ?? defaultTaints,
    kubeletExtraArgs: completeArgs(registration.kubeletExtraArgs),
    ignorePreflightErrors: canonicalCheckNames(registration.ignorePreflightErrors),
    imagePullPolicy: registration.imagePullPolicy ?? 'IfNotPresent',
    imagePullSerial: registration.imagePullSerial ?? true,
    localAPIEndpoint: {
      advertiseAddress: controlPlane ? (canonicalIp(address) ?? address) : '',
      bindPort: bindPort || DEFAULT_BIND_PORT,
    },
    timeouts: resolveTimeouts(document.timeouts),
    skipPhases: document.skipPhases?.filter(Boolean) ?? [],
    bootstrapTokens: [],
    ...compact({
      patchesDirectory: document.patches?.directory,
      certificateKey: controlPlane?.certificateKey,
      proxyVariables: found.proxyVariables,
    }),
  };
}

/** The first node of a cluster, from a checked document. */
export function completeInitNode(init: InitConfiguration, found: FoundDefaults): ResolvedNode {
  const tokens = init.bootstrapTokens?.length ? init.bootstrapTokens : [{}];
  return { ...completeNode(init, init, found), bootstrapTokens: tokens.map(completeToken) };
}

/** A node that joins, from a checked document. */
export function completeJoinNode(join: JoinConfiguration, found: FoundDefaults): ResolvedNode {
  const caCertPath = join.caCertPath ?? `${DEFAULT_CERTIFICATES_DIR}/ca.crt`;
  const discovery = completeDiscovery(join.discovery);
  return { ...completeNode(join, join.controlPlane, found), join: { discovery, caCertPath } };
}

/** The file behind a CRI socket's address, which may lack its `unix://`. */
export function socketPath(criSocket: string): string {
  return criSocket.replace(/^unix:\/\//, '');
}
