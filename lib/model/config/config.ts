import type * as z from 'zod/mini';
import type { Problem } from '../../base/errors/error.js';
import type { tkadmSchema } from '../schema/documents.js';
import type { KubeProxyConfiguration } from '../schema/generated/kube-proxy.js';
import type { KubeletConfiguration } from '../schema/generated/kubelet.js';
import type { inventorySchema } from '../schema/inventory.js';
import type { planSchema } from '../schema/plan.js';
import type { clusterSchema, initSchema, joinSchema, resetSchema, upgradeSchema } from '../schema/v1beta4.js';

type DeepReadonly<Value> = { readonly [Key in keyof Value]: DeepReadonly<Value[Key]> };

/** Settings of the whole cluster, as in kubeadm's v1beta4. */
export type ClusterConfiguration = DeepReadonly<z.infer<typeof clusterSchema>>;
/** Settings of the first node, as in kubeadm's v1beta4. */
export type InitConfiguration = DeepReadonly<z.infer<typeof initSchema>>;
/** Settings of a node that joins, as in kubeadm's v1beta4. */
export type JoinConfiguration = DeepReadonly<z.infer<typeof joinSchema>>;
/** Settings of a reset, as in kubeadm's v1beta4. */
export type ResetConfiguration = DeepReadonly<z.infer<typeof resetSchema>>;
/** Settings of an upgrade, as in kubeadm's v1beta4. */
export type UpgradeConfiguration = DeepReadonly<z.infer<typeof upgradeSchema>>;
/** Settings that kubeadm does not have. */
export type TkadmConfiguration = DeepReadonly<z.infer<typeof tkadmSchema>>;
/** One node's part of a plan, as `createPlan` writes it. */
export type NodePlan = DeepReadonly<z.infer<typeof planSchema>>;

/** The hosts of a whole cluster, and what `tkadm cluster` installs on it. */
export type Inventory = DeepReadonly<z.infer<typeof inventorySchema>>;
/** One host of an Inventory. */
export type InventoryHost = NonNullable<Inventory['hosts']>[number];

/** Where a config came from. Paths start with the document's name: `cluster.networking.podSubnet`. */
export interface ConfigSource {
  readonly file: string;
  /** `file:line:column` by path. */
  readonly positions: Readonly<Record<string, string>>;
  /** Paths whose values no longer come from the file. */
  readonly overridden?: readonly string[];
  /** What reading the file found that does not stop its use, such as an unknown field. */
  readonly warnings: readonly Problem[];
}

/** What a user wrote: undefaulted, every part optional, and in the shape of v1beta4 whichever version it was in. */
export interface Config {
  readonly cluster?: ClusterConfiguration;
  readonly init?: InitConfiguration;
  readonly join?: JoinConfiguration;
  readonly reset?: ResetConfiguration;
  readonly upgrade?: UpgradeConfiguration;
  readonly kubelet?: KubeletConfiguration;
  readonly kubeProxy?: KubeProxyConfiguration;
  readonly tkadm?: TkadmConfiguration;
  readonly plan?: NodePlan;
  readonly inventory?: Inventory;
  readonly source?: ConfigSource;
}

export type Protections = Pick<
  TkadmConfiguration,
  'hardening' | 'nodePasswords' | 'kubeletServingCertificates' | 'renewCertificates'
>;
