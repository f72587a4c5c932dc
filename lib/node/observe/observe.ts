// What a host is, from its own files alone. Every command starts from this, so that they all agree.

import type { V1Pod } from '@kubernetes/client-node';
import { joinHostPort, trySplitHostPort } from '../../base/addresses/address.js';
import type { TkadmError } from '../../base/errors/error.js';
import { API_ENDPOINT_ANNOTATION } from '../../model/components/api-server.js';
import { COMPONENTS } from '../../model/components/catalog.js';
import type { Surroundings } from '../../model/components/surroundings.js';
import { NO_SURROUNDINGS } from '../../model/components/surroundings.js';
import type { Config } from '../../model/config/config.js';
import { DEFAULT_BIND_PORT } from '../../model/config/node-defaults.js';
import type { ResolvedCluster, ResolvedNode } from '../../model/config/resolved.js';
import { resolveCluster } from '../../model/documents/resolve.js';
import type { Patch } from '../../model/patches/patch.js';
import { kubeconfigPath, manifestPath } from '../../model/paths.js';
import { ownNode } from '../../model/plan/nodes.js';
import { readStored } from '../../ports/files/kubeconfigs.js';
import { gatherSurroundings } from '../../ports/files/surroundings.js';
import type { HostPort } from '../../ports/host/port.js';
import { PATCHES_FILE, recallPatches } from '../store/patches.js';
import { DEFERRED_JOIN, PLAN_RECORD, readPlanRecord } from '../store/plan.js';
import type { NodeState } from '../store/state.js';
import { readState, STATE_FILE } from '../store/state.js';
import { tolerantReader } from './damage.js';
import type { ObservedKubelet } from './kubelet.js';
import { observeKubelet } from './kubelet.js';
import { clusterOf, observeManifests } from './manifests.js';

/** A host as its files describe it, whichever tool wrote them. What is damaged is left out, and listed in `damage`. */
export interface ObservedNode {
  /** `none` is a host that is not a node, or has only begun to become one. */
  readonly role: ResolvedNode['role'] | 'none';
  /** The Node's name, which need not be the hostname. */
  readonly name: string;
  readonly criSocket: string | undefined;
  /** Where this node's API server or, on an etcd node, its etcd member is advertised. */
  readonly endpoint: ResolvedNode['localAPIEndpoint'] | undefined;
  /** As much of the cluster's config as the node's files tell: its version, its certificates' folder and its etcd. */
  readonly cluster: ResolvedCluster;
  /** The static pods of the catalog's components, by name. */
  readonly manifests: ReadonlyMap<string, V1Pod>;
  readonly surroundings: Surroundings;
  readonly kubelet: ObservedKubelet;
  /** The patches that the node was last set up with. */
  readonly patches: readonly Patch[];
  /** The last `init`, `join` or `restore`, finished or not. */
  readonly run: NodeState | undefined;
  /** The planned file that made this control plane or etcd node. */
  readonly plan: Config | undefined;
  /** An etcd node that has yet to register. */
  readonly isUnregistered: boolean;
  /** Why each file cannot be read or makes no sense, by its path. */
  readonly damage: ReadonlyMap<string, TkadmError>;
}

/** Describes a host, however damaged. It only reads files, and needs no API server or container runtime. */
export async function observeNode(host: HostPort): Promise<ObservedNode> {
  const reader = tolerantReader(host);
  const { read, exists, damage } = reader;
  const [manifests, kubelet, run, plan, patches = [], scheduler, { hostname }] = await Promise.all([
    observeManifests(host, reader),
    observeKubelet(host, reader),
    read(STATE_FILE, readState(host)),
    read(PLAN_RECORD, readPlanRecord(host)),
    read(PATCHES_FILE, recallPatches(host)),
    read(kubeconfigPath('scheduler'), readStored(host, kubeconfigPath('scheduler'))),
    host.facts(),
  ]);
  const has = (name: string): boolean => hasManifest({ manifests, damage }, name);
  const planned = plan && ownNode(plan);
  const role = planned?.role === 'etcd' ? 'etcd' : roleOf(has, kubelet, scheduler !== undefined);
  const cluster = role === 'etcd' ? resolveCluster(plan?.cluster) : await clusterOf(manifests, has('etcd'), exists);
  const annotated = manifests.get('kube-apiserver')?.metadata?.annotations?.[API_ENDPOINT_ANNOTATION];
  // The scheduler talks to its own node's API server.
  const api = annotated ?? (scheduler && new URL(scheduler.entry.cluster.server).host);
  const endpoint = trySplitHostPort((role === 'etcd' ? planned?.address : role === 'control-plane' && api) || '');
  return {
    role,
    name: kubelet.nodeName ?? planned?.name ?? hostname.trim().toLowerCase(),
    criSocket: kubelet.criSocket,
    endpoint: endpoint && { advertiseAddress: endpoint.host, bindPort: endpoint.port ?? DEFAULT_BIND_PORT },
    cluster,
    manifests,
    surroundings: (await read(cluster.certificatesDir, gatherSurroundings(host, cluster, []))) ?? NO_SURROUNDINGS,
    kubelet,
    patches,
    run,
    plan,
    isUnregistered: role === 'etcd' && (await exists(DEFERRED_JOIN)),
    damage,
  };
}

/** Only a component that no other role runs shows a control plane: an etcd manifest alone may be an external etcd's. */
function roleOf(
  has: (name: string) => boolean,
  kubelet: ObservedKubelet,
  hasSchedulerConf: boolean,
): ObservedNode['role'] {
  if (COMPONENTS.some(({ name, roles }) => has(name) && roles.every((role) => role === 'control-plane')))
    return 'control-plane';
  if (!kubelet.hasKubeconfig && !kubelet.certificate) return 'none';
  // A control plane that has lost all its manifests still has its scheduler's kubeconfig.
  return hasSchedulerConf ? 'control-plane' : 'worker';
}

/** Fails with the damage to one of these files, for a command that cannot do without it. */
export function requireIntact({ damage }: ObservedNode, paths: readonly string[]): void {
  const [error] = paths.flatMap((path) => damage.get(path) ?? []);
  if (error) throw error;
}

/** Whether the node has a component's manifest, even a damaged one. */
export function hasManifest({ manifests, damage }: Pick<ObservedNode, 'manifests' | 'damage'>, name: string): boolean {
  return manifests.has(name) || damage.has(manifestPath(name));
}

/** `host:port` of the API server that this node has a manifest of. */
export function apiServerAddress({ manifests, endpoint }: ObservedNode): string | undefined {
  return endpoint && manifests.has('kube-apiserver')
    ? joinHostPort(endpoint.advertiseAddress, endpoint.bindPort)
    : undefined;
}
