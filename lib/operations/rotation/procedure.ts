// What each kind of rotation must supply.

import type { Context } from '../../engine/session.js';
import type { Protections } from '../../model/config/config.js';
import type { Rotation } from '../../model/rotation/rotation.js';
import type { FileChange, Step } from '../../model/steps.js';
import type { ObservedNode } from '../../node/observe/observe.js';
import type { HostPort } from '../../ports/host/port.js';

/** A node as its own files describe it. Its API server may be down. */
export interface NodeContext extends Context {
  readonly observed: ObservedNode;
}

export interface RotatingNode extends NodeContext {
  readonly rotation: Rotation;
  readonly dryRun: boolean;
  /** This run goes on to drop the retired keys. */
  readonly isFinishing: boolean;
}

/** A control plane with the stored config, and an administrator's way to its API server. */
export interface RotatingCluster extends Context {
  readonly rotation: Rotation;
  readonly dryRun: boolean;
}

/** What a node lacks for the stage that the rotation is at. */
export interface NodeWork {
  /** They are written first, and a failed restart does not take them back. */
  readonly files?: readonly FileChange[];
  /** The programs that must then start anew. */
  readonly restarts?: readonly string[];
  /** Restarts with files of their own, which the rollout puts back if the program does not come up. */
  readonly steps?: readonly Step[];
  /** Waits until the restarts have had their effect. */
  settled?(): Promise<void>;
}

/** Something outside tkadm's reach that goes by the old keys. */
export interface Leftover {
  /** Such as `kubeconfigs`, `pins`, `planned-files`, `backups`, `pods`, `tokens` or `secrets`. The list is open. */
  readonly kind: string;
  /** What to do about it. */
  readonly message: string;
  /** Those that tkadm has found, where it can look. */
  readonly names?: readonly string[];
}

export interface Procedure {
  /** For a sentence, such as "the CAs". */
  readonly noun: string;
  /** Only the control planes have a part in it. */
  readonly sparesOtherNodes?: boolean;
  /** How long programs take to notice what the last stage has given them, in milliseconds. */
  readonly grace?: number;
  /** The keys that a control plane uses now. It fails if tkadm cannot replace them. */
  present(node: NodeContext, hasEtcdNodes: boolean): Promise<Rotation['material']['old']>;
  successors(context: Context, old: Rotation['material']['old']): Promise<Rotation['material']['new']>;
  /** In order. Each compares the node with the stage and all before it, so a node that was away catches up. */
  readonly onNode: readonly ((node: RotatingNode) => Promise<NodeWork>)[];
  /** What each control plane must then apply to the cluster's config. */
  settings?(rotation: Rotation): Protections | undefined;
  /** Runs on each control plane after that. */
  afterSettings?(node: RotatingNode): Promise<void>;
  /** Brings the cluster's objects to the stage, once the nodes are there. */
  onCluster(context: RotatingCluster): Promise<void>;
  leftovers(context: RotatingCluster): Promise<Leftover[]>;
}

/** The change that gives a file this text, if it has another. Without a text, the file goes. */
export async function changeTo(
  host: HostPort,
  path: string,
  after: string | undefined,
  usualMode = 0o600,
): Promise<FileChange[]> {
  const [before, stat] = await Promise.all([host.readText(path), host.stat(path)]);
  return before === after ? [] : [{ path, before, after, mode: stat ? stat.mode & 0o777 : usualMode, secret: true }];
}

/** The restarts are due only if a file changes. */
export function writing(files: readonly FileChange[], restarts: readonly string[]): NodeWork {
  return files.length > 0 ? { files, restarts } : {};
}

export const OLD_COPIES: readonly Leftover[] = [
  {
    kind: 'planned-files',
    message:
      'Files from `tkadm config generate` hold the old keys. Delete them, and add nodes with `tkadm cluster apply`.',
  },
  {
    kind: 'backups',
    message:
      "Earlier backups hold the old keys, and restoring one brings them back. That includes tkadm's own in /etc/kubernetes/tmp. Make a new backup, and delete those.",
  },
];
