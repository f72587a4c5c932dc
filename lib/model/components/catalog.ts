// The static pods that tkadm looks after. Setting up, upgrading, comparing and restarting all go by this list.

import { type AuthoritySpec, CLUSTER_CA } from '../catalogs/certificates.js';
import type { ResolvedCluster, ResolvedConfig, ResolvedNode } from '../config/resolved.js';
import { ADMISSION_FLAG, AUDIT_FLAG, ENCRYPTION_FLAG, ownFile } from '../hardening/flags.js';
import { apiServerComponent } from './api-server.js';
import type { Component } from './component.js';
import { controllerManagerComponent, schedulerComponent } from './controllers.js';
import { etcdComponent, type InitialMember } from './etcd.js';
import type { Surroundings } from './surroundings.js';

type NodeConfig = Pick<ResolvedConfig, 'cluster' | 'node'>;

/** What a component's description needs besides the config. */
export interface Circumstances extends Surroundings {
  /** The etcd cluster that this node's member joins, itself included. Without any, it founds one. */
  readonly etcdMembers?: readonly InitialMember[];
}

export interface CatalogEntry {
  /** Also the name of its pod, its manifest and its patch target. */
  readonly name: string;
  /** The nodes that run it. */
  readonly roles: readonly ResolvedNode['role'][];
  /** Whether this cluster has it at all. It does by default. */
  isUsed?(cluster: ResolvedCluster): boolean;
  /** The components that it cannot work without. They come before it in the list. */
  readonly needs: readonly string[];
  /** The certificates and kubeconfigs that it presents, by their names in `certs renew`. */
  readonly certificates: readonly string[];
  /** It reads them for each connection, so a renewed one needs no restart. */
  readonly reloadsCertificates?: boolean;
  /** The CA that it signs with. If that is a bundle, it gets the signing certificate in a file of its own. */
  readonly signsWith?: AuthoritySpec;
  /** The other files of tkadm's making that must be there before it starts. */
  files?(cluster: ResolvedCluster): string[];
  describe(config: NodeConfig, circumstances: Circumstances): Component;
}

export const COMPONENTS: readonly CatalogEntry[] = [
  {
    name: 'etcd',
    roles: ['control-plane', 'etcd'],
    isUsed: ({ etcd }) => etcd.local !== undefined,
    needs: [],
    certificates: ['etcd-server', 'etcd-peer'],
    reloadsCertificates: true,
    describe: (config, { etcdMembers }) => etcdComponent(config, etcdMembers),
  },
  {
    name: 'kube-apiserver',
    roles: ['control-plane'],
    needs: ['etcd'],
    certificates: ['apiserver', 'apiserver-kubelet-client', 'apiserver-etcd-client', 'front-proxy-client'],
    files: (cluster) => [ADMISSION_FLAG, AUDIT_FLAG, ENCRYPTION_FLAG].flatMap((flag) => ownFile(cluster, flag) ?? []),
    describe: apiServerComponent,
  },
  {
    name: 'kube-controller-manager',
    roles: ['control-plane'],
    needs: ['etcd', 'kube-apiserver'],
    certificates: ['controller-manager.conf'],
    signsWith: CLUSTER_CA,
    describe: controllerManagerComponent,
  },
  {
    name: 'kube-scheduler',
    roles: ['control-plane'],
    needs: ['etcd', 'kube-apiserver'],
    certificates: ['scheduler.conf'],
    describe: schedulerComponent,
  },
];

/** In the order in which they start. */
export const COMPONENT_NAMES: readonly string[] = COMPONENTS.map(({ name }) => name);

/** The components that a node of this role runs in this cluster. */
export function componentsFor({ cluster, node }: NodeConfig): CatalogEntry[] {
  return COMPONENTS.filter(({ roles, isUsed }) => roles.includes(node.role) && (isUsed?.(cluster) ?? true));
}

/** Nothing for a component of the caller's own. */
export function catalogEntry(name: string): CatalogEntry | undefined {
  return COMPONENTS.find((entry) => entry.name === name);
}
