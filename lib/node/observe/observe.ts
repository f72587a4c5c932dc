// What a host is, from its own files alone. Every command starts from this, so that they all agree.

import type { X509Certificate } from 'node:crypto';
import type { V1Pod } from '@kubernetes/client-node';
import { joinHostPort, trySplitHostPort } from '../../base/addresses/address.js';
import { codeOf, messageOf, TkadmError } from '../../base/errors/error.js';
import { isSupported } from '../../base/versions/table.js';
import type { RawDocument } from '../../base/yaml/value.js';
import { COMPONENT_NAMES, COMPONENTS } from '../../model/components/catalog.js';
import { podFlag, versionOf } from '../../model/components/pods.js';
import type { Surroundings } from '../../model/components/surroundings.js';
import { NO_SURROUNDINGS } from '../../model/components/surroundings.js';
import type { Config } from '../../model/config/config.js';
import { argValue } from '../../model/config/derived.js';
import { DEFAULT_BIND_PORT } from '../../model/config/node-defaults.js';
import type { Arg, ResolvedCluster, ResolvedNode } from '../../model/config/resolved.js';
import { resolveCluster } from '../../model/documents/resolve.js';
import type { Patch } from '../../model/patches/patch.js';
import {
  KUBELET_CONFIG,
  KUBELET_FLAGS,
  KUBELET_INSTANCE_CONFIG,
  kubeconfigPath,
  manifestPath,
} from '../../model/paths.js';
import { subjectOf } from '../../model/pki/verify.js';
import { ownNode } from '../../model/plan/nodes.js';
import { readStored } from '../../ports/files/kubeconfigs.js';
import { readManifest } from '../../ports/files/manifests.js';
import { gatherSurroundings } from '../../ports/files/surroundings.js';
import type { HostPort } from '../../ports/host/port.js';
import { kubeletCertificate, rotatedCertificate } from '../kubelet/certificate.js';
import { readKubeletFile } from '../kubelet/files.js';
import { parseFlagsFile } from '../kubelet/flags.js';
import { PATCHES_FILE, recallPatches } from '../store/patches.js';
import { DEFERRED_JOIN, PLAN_RECORD, readPlanRecord } from '../store/plan.js';
import type { NodeState } from '../store/state.js';
import { readState, STATE_FILE } from '../store/state.js';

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

export interface ObservedKubelet {
  /** Nothing without a file of flags. */
  readonly flags: readonly Arg[] | undefined;
  /** Empty without a config file. */
  readonly config: RawDocument;
  readonly hasKubeconfig: boolean;
  /** The one that kubelet.conf has or, failing that, the last that the kubelet got. It may have expired. */
  readonly certificate: X509Certificate | undefined;
  /** The cluster's URL, once the kubelet has a certificate of its own. One that was only written for it does not count. */
  readonly memberOf: string | undefined;
}

const ENDPOINT_ANNOTATION = 'kubeadm.kubernetes.io/kube-apiserver.advertise-address.endpoint';
const LOCAL_ETCD = /^https:\/\/(127\.0\.0\.1|\[::1\]):2379$/;

/** Describes a host, however damaged. It only reads files, and needs no API server or container runtime. */
export async function observeNode(host: HostPort): Promise<ObservedNode> {
  const damage = new Map<string, TkadmError>();
  const read: Tolerant = (path, reading) =>
    reading.catch((cause: unknown) => {
      if (codeOf(cause) === 'host-unreachable') throw cause;
      const message = `${path} cannot be read: ${messageOf(cause)}`;
      damage.set(
        path,
        cause instanceof TkadmError ? cause : new TkadmError({ code: 'unreadable-file', message, cause }),
      );
      return undefined;
    });
  const exists = async (path: string): Promise<boolean> => (await read(path, host.stat(path))) !== undefined;

  const [pods, kubelet, instance, run, plan, patches = [], local, { hostname }] = await Promise.all([
    Promise.all(
      COMPONENT_NAMES.map(async (name) => [name, await read(manifestPath(name), usablePod(host, name))] as const),
    ),
    observeKubelet(host, read),
    read(KUBELET_INSTANCE_CONFIG, readKubeletFile(host, KUBELET_INSTANCE_CONFIG)),
    read(STATE_FILE, readState(host)),
    read(PLAN_RECORD, readPlanRecord(host)),
    read(PATCHES_FILE, recallPatches(host)),
    read(kubeconfigPath('scheduler'), readStored(host, kubeconfigPath('scheduler'))),
    host.facts(),
  ]);
  const manifests = new Map(pods.flatMap(([name, pod]) => (pod ? [[name, pod] as const] : [])));
  const present = await Promise.all(COMPONENT_NAMES.map((name) => exists(manifestPath(name))));
  const own = COMPONENTS.filter((_, index) => present[index]);

  const planned = plan && ownNode(plan);
  const isMember = kubelet.hasKubeconfig || kubelet.certificate !== undefined;
  // etcd alone may be an external one. A control plane that has lost its manifests still has its scheduler's kubeconfig.
  const isControlPlane = own.some(({ roles }) => roles.join() === 'control-plane') || (isMember && local !== undefined);
  const role = planned?.role === 'etcd' ? 'etcd' : isControlPlane ? 'control-plane' : isMember ? 'worker' : 'none';

  const flag = (name: string): string | undefined => argValue(kubelet.flags, name);
  const certified = kubelet.certificate && /^system:node:(.+)/.exec(subjectOf(kubelet.certificate).commonName)?.[1];
  const socket = instance?.containerRuntimeEndpoint;
  const cluster =
    role === 'etcd'
      ? resolveCluster(plan?.cluster)
      : await clusterOf(
          manifests,
          own.some(({ name }) => name === 'etcd'),
          exists,
        );
  return {
    role,
    name: certified ?? planned?.name ?? flag('hostname-override') ?? hostname.trim().toLowerCase(),
    criSocket: (typeof socket === 'string' && socket) || flag('container-runtime-endpoint'),
    endpoint: endpointOf(
      role === 'etcd'
        ? planned?.address
        : (manifests.get('kube-apiserver')?.metadata?.annotations?.[ENDPOINT_ANNOTATION] ??
            (role === 'control-plane' && local ? new URL(local.entry.cluster.server).host : undefined)),
    ),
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

/** Fails with the damage to one of these files, for a command that cannot do without it. */
export function requireIntact({ damage }: ObservedNode, paths: readonly string[]): void {
  const [error] = paths.flatMap((path) => damage.get(path) ?? []);
  if (error) throw error;
}

/** Whether the node has a component's manifest, even a damaged one. */
export function hasManifest({ manifests, damage }: ObservedNode, name: string): boolean {
  return manifests.has(name) || damage.has(manifestPath(name));
}

/** `host:port` of the API server that this node has a manifest of. */
export function apiServerAddress({ manifests, endpoint }: ObservedNode): string | undefined {
  return endpoint && manifests.has('kube-apiserver')
    ? joinHostPort(endpoint.advertiseAddress, endpoint.bindPort)
    : undefined;
}

/** Gives what is read, or else notes the damage and gives nothing. */
type Tolerant = <T>(path: string, reading: Promise<T>) => Promise<T | undefined>;

async function observeKubelet(host: HostPort, read: Tolerant): Promise<ObservedKubelet> {
  const path = kubeconfigPath('kubelet');
  const [flagsText, config = {}, stat, stored, inUse] = await Promise.all([
    read(KUBELET_FLAGS, host.readText(KUBELET_FLAGS)),
    read(KUBELET_CONFIG, readKubeletFile(host)),
    read(path, host.stat(path)),
    read(path, readStored(host, path)),
    read(path, kubeletCertificate(host)),
  ]);
  const flags = flagsText ? parseFlagsFile(flagsText) : undefined;
  return {
    flags,
    config,
    hasKubeconfig: stat !== undefined,
    certificate: inUse ?? (await rotatedCertificate(host, { kubeletExtraArgs: flags ?? [] })),
    memberOf: stored?.entry.user['client-certificate'] ? stored.entry.cluster.server : undefined,
  };
}

/** A slip of the hand may leave valid YAML of another shape. */
async function usablePod(host: HostPort, name: string): Promise<V1Pod | undefined> {
  const [pod, path] = [await readManifest(host, name), manifestPath(name)];
  const { image, command, args } = pod?.spec?.containers?.[0] ?? {};
  const isWords = (list: unknown): boolean => Array.isArray(list) && list.every((word) => typeof word === 'string');
  if (typeof image === 'string' && isWords(command ?? []) && isWords(args ?? [])) return pod;
  if (!(await host.stat(path))) return undefined;
  const message = `${path} has no container with an image and a list of strings as its command`;
  throw new TkadmError({ code: 'invalid-yaml', message, hint: 'Correct that in the file.' });
}

function endpointOf(text: string | undefined): ObservedNode['endpoint'] {
  const parts = trySplitHostPort(text ?? '');
  return parts && { advertiseAddress: parts.host, bindPort: parts.port ?? DEFAULT_BIND_PORT };
}

async function clusterOf(
  manifests: ObservedNode['manifests'],
  hasEtcd: boolean,
  exists: (path: string) => Promise<boolean>,
): Promise<ResolvedCluster> {
  const api = manifests.get('kube-apiserver');
  const version = versionOf(api);
  const volumes = (api ?? manifests.get('kube-controller-manager'))?.spec?.volumes;
  const folder = volumes?.find(({ name }) => name === 'k8s-certs')?.hostPath?.path;
  const cluster = resolveCluster({
    kubernetesVersion: version && isSupported(version) ? version : undefined,
    certificatesDir: folder?.startsWith('/') ? folder : undefined,
  });
  if (hasEtcd) return cluster;
  const servers = podFlag(api, 'etcd-servers');
  // Without the API server's word, a member's certificate shows that etcd belongs here.
  const isLocal = servers ? LOCAL_ETCD.test(servers) : await exists(`${cluster.certificatesDir}/etcd/server.crt`);
  return isLocal ? cluster : { ...cluster, etcd: { external: { endpoints: servers?.split(',') ?? [] } } };
}
