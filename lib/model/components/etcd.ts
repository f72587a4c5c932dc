import { posix } from 'node:path';
import { joinHostPort } from '../../base/addresses/address.js';
import { TkadmError } from '../../base/errors/error.js';
import { hasStableFlags } from '../../base/versions/etcd.js';
import { releaseFor } from '../../base/versions/table.js';
import { argValue } from '../config/derived.js';
import type { Arg, ResolvedCluster, ResolvedConfig, ResolvedNode } from '../config/resolved.js';
import type { Component } from './component.js';
import { componentImage, etcdImageTag } from './images.js';
import { folderMount } from './mounts.js';
import { withExtraArgs, withExtras } from './overrides.js';
import { healthUrl, type Listener, loopbackOf, probing } from './probes.js';

export const ETCD_CLIENT_PORT = 2379;
export const ETCD_PEER_PORT = 2380;
const METRICS_PORT = 2381;

/** On each etcd pod. Joining nodes find the members by it. */
export const ETCD_URLS_ANNOTATION = 'kubeadm.kubernetes.io/etcd.advertise-client-urls';

/** A member of the etcd cluster that a new one starts into. */
export interface InitialMember {
  readonly name: string;
  readonly peerUrl: string;
}

export function etcdClientUrl({ localAPIEndpoint }: ResolvedNode): string {
  return `https://${joinHostPort(localAPIEndpoint.advertiseAddress, ETCD_CLIENT_PORT)}`;
}

export function etcdPeerUrl({ localAPIEndpoint }: ResolvedNode): string {
  return `https://${joinHostPort(localAPIEndpoint.advertiseAddress, ETCD_PEER_PORT)}`;
}

export function etcdLoopbackUrl(node: ResolvedNode): string {
  return `https://${joinHostPort(loopbackOf(node), ETCD_CLIENT_PORT)}`;
}

/**
 * This node's etcd member.
 * @param members the cluster that it joins, itself included. With none, it founds one.
 */
export function etcdComponent(
  { cluster, node }: Pick<ResolvedConfig, 'cluster' | 'node'>,
  members: readonly InitialMember[] = [],
): Component {
  const { local } = cluster.etcd;
  if (!local) {
    const hint = 'Set etcd.local in place of etcd.external to run etcd on this node.';
    throw new TkadmError({ code: 'invalid-config', message: 'This cluster uses external etcd', hint });
  }
  const pki = (file: string): string => posix.join(cluster.certificatesDir, 'etcd', file);
  const initial = members.length > 0 ? members : [{ name: node.name, peerUrl: etcdPeerUrl(node) }];
  const defaultMetrics: Required<Listener> = { scheme: 'HTTP', host: loopbackOf(node), port: METRICS_PORT };
  const metrics = metricsListener(local.extraArgs, defaultMetrics);
  const defaults = {
    name: node.name,
    'data-dir': local.dataDir,
    'advertise-client-urls': etcdClientUrl(node),
    'listen-client-urls': `${etcdLoopbackUrl(node)},${etcdClientUrl(node)}`,
    'initial-advertise-peer-urls': etcdPeerUrl(node),
    'listen-peer-urls': etcdPeerUrl(node),
    'listen-metrics-urls': healthUrl(defaultMetrics, ''),
    'initial-cluster': initial.map(({ name, peerUrl }) => `${name}=${peerUrl}`).join(','),
    'initial-cluster-state': members.length > 0 ? 'existing' : undefined,
    'cert-file': pki('server.crt'),
    'key-file': pki('server.key'),
    'trusted-ca-file': pki('ca.crt'),
    'client-cert-auth': 'true',
    'peer-cert-file': pki('peer.crt'),
    'peer-key-file': pki('peer.key'),
    'peer-trusted-ca-file': pki('ca.crt'),
    'peer-client-cert-auth': 'true',
    'snapshot-count': '10000',
    ...flagsOfVersion(cluster),
  };
  return {
    name: 'etcd',
    image: componentImage(cluster, 'etcd'),
    program: 'etcd',
    args: withExtraArgs(defaults, local.extraArgs),
    env: withExtras([], local.extraEnvs),
    mounts: [folderMount('etcd-data', local.dataDir), folderMount('etcd-certs', `${cluster.certificatesDir}/etcd`)],
    ...probing(node, metrics, { startup: '/readyz', liveness: '/livez', readiness: '/readyz' }),
    resources: { requests: { cpu: '100m', memory: '100Mi' } },
    annotations: { [ETCD_URLS_ANNOTATION]: etcdClientUrl(node) },
    // Older releases, which distributions still package, have no /readyz.
    health: { url: healthUrl(metrics, '/health'), needsCredentials: false },
    configField: 'etcd.local',
  };
}

/** etcd 3.6 takes both kinds of flags, and 3.7 no experimental ones. */
function flagsOfVersion(cluster: ResolvedCluster): Record<string, string> {
  return (hasStableFlags(etcdImageTag(cluster)) ?? releaseFor(cluster.kubernetesVersion).etcdStableFlags)
    ? { 'feature-gates': 'InitialCorruptCheck=true', 'watch-progress-notify-interval': '5s' }
    : { 'experimental-initial-corrupt-check': 'true', 'experimental-watch-progress-notify-interval': '5s' };
}

/** The first of the user's metrics URLs. The URL class would drop a port of 80 or 443, and rewrite addresses. */
function metricsListener(extraArgs: readonly Arg[] | undefined, fallback: Required<Listener>): Required<Listener> {
  const urls = argValue(extraArgs, 'listen-metrics-urls') ?? '';
  const [, scheme, bracketed, bare, port] = /^(https?):\/\/(?:\[([^\]]+)\]|([^:/,]*))(?::(\d+))?/i.exec(urls) ?? [];
  return {
    scheme: scheme?.toLowerCase() === 'https' ? 'HTTPS' : 'HTTP',
    host: bracketed || bare || fallback.host,
    port: port ? Number(port) : fallback.port,
  };
}
