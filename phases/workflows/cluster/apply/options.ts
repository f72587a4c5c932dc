import type { Phase } from '../../../../lib/engine/phase.js';
import type { Workflow } from '../../../../lib/engine/workflow.js';
import type { ClusterChangeOptions, ClusterResult } from '../result.js';

/** What {@link applyCluster} returns. */
export interface ApplyClusterResult extends ClusterResult {
  readonly kubernetesVersion: string;
  /** The version that the cluster had, if it is upgraded. */
  readonly upgradedFrom?: string;
  /** The cluster's Nodes that the file does not list. They are left alone. */
  readonly unlisted: readonly string[];
}

/** What {@link applyCluster} takes. */
export interface ApplyClusterOptions extends ClusterChangeOptions<ApplyClusterResult> {
  /**
   * Also removes what the file does not mention: settings, edits made by hand, and the labels, taints and objects that
   * an earlier run applied. It brings old kubelets up to the file's version too. It never removes a host.
   */
  readonly prune?: boolean;
  /** How many workers are changed or upgraded at once. By default it is a fifth of them, from 1 to 20. */
  readonly batchSize?: number;
  /** How long a node's pods may take to be evicted, in milliseconds. Five minutes by default. */
  readonly drainTimeout?: number;
  /** Your own versions of the workflows that run on each host, made with `insertAfter` and the like. */
  readonly workflows?: { readonly [Name in 'prepare' | 'init' | 'join' | 'apply']?: Workflow };
  /** Phases to run at the end, once, on a control plane. */
  readonly phases?: readonly Phase[];
}
