// Where a backup learns of the cluster's config and the node's taints: from the API server, or else from etcd itself.

import type { V1Node } from '@kubernetes/client-node';
import { messageOf, TkadmError } from '../../base/errors/error.js';
import type { Session } from '../../engine/session.js';
import { podFlag } from '../../model/components/pods.js';
import type { ResolvedCluster, Taint } from '../../model/config/resolved.js';
import { parseClusterConfiguration } from '../../model/documents/stored.js';
import { configMapEntry, etcdKeyOf, nodeTaints } from '../../model/objects/protobuf.js';
import { nodeRef } from '../../model/objects/refs.js';
import { manifestPath } from '../../model/paths.js';
import type { ObservedNode } from '../../node/observe/observe.js';
import { KUBEADM_CONFIG, KUBEADM_CONFIG_KEY, readClusterConfiguration } from '../../node/stored/cluster-config.js';
import type { ClusterPort } from '../../ports/cluster/port.js';

export interface StoredFacts {
  readonly cluster: ResolvedCluster;
  /** Nothing without a Node. */
  readonly taints: readonly Taint[] | undefined;
}

/** Whether etcd has quorum. It warns if not, and fails if no member answers. */
export async function checkQuorum({ etcd, gate }: Session): Promise<boolean> {
  const { hasQuorum } = await etcd
    .health((health) => health.hasQuorum)
    .catch((cause: unknown) => {
      if (!(cause instanceof TkadmError && cause.code === 'etcd-unreachable')) throw cause;
      const hint = `\`tkadm status\` says why. A member that was restarted without quorum serves nothing. If the others are lost for good, add \`--force-new-cluster\` to the command in ${manifestPath('etcd')}, and take the flag out with \`tkadm apply\` once the API is back.`;
      throw new TkadmError({ ...cause.toJSON(), hint, cause });
    });
  if (!hasQuorum) {
    gate.report.warn(
      'etcd has no quorum, so the snapshot is what one member has. It may lack the last writes that the others took',
      { hint: 'If another member still runs, back that one up too. If enough come back, take a new backup.' },
    );
  }
  return hasQuorum;
}

/** Defaults are no stand-in here: they would restore another cluster than this one. */
export async function readStoredFacts(
  session: Session,
  observed: ObservedNode,
  hasQuorum: boolean,
): Promise<StoredFacts> {
  let reason = 'etcd has no quorum';
  try {
    if (hasQuorum) {
      const cluster = await readClusterConfiguration(session.cluster);
      return { cluster, taints: await registeredTaints(session.cluster, observed.name) };
    }
  } catch (cause) {
    if (!(cause instanceof TkadmError) || cause.code === 'invalid-config') throw cause;
    reason = messageOf(cause);
  }
  const prefix = podFlag(observed.manifests.get('kube-apiserver'), 'etcd-prefix');
  const read = (path: string): Promise<Buffer | undefined> =>
    session.etcd.readKey(etcdKeyOf(path, prefix), { signal: session.signal, mayBeStale: true });
  const text = await configMapEntry(await read(`configmaps/kube-system/${KUBEADM_CONFIG.name}`), KUBEADM_CONFIG_KEY);
  if (text === undefined) {
    throw new TkadmError({
      code: 'config-absent',
      message: `Cannot read the cluster's config, which etcd has encrypted or not at all. The API server cannot tell: ${reason}`,
      hint: "Give the cluster's config with the option `config`.",
    });
  }
  const taints = await nodeTaints(await read(`minions/${observed.name}`));
  return { cluster: parseClusterConfiguration(text), taints: taints?.filter(isChosen) };
}

export async function registeredTaints(cluster: ClusterPort, name: string): Promise<readonly Taint[] | undefined> {
  const node = await cluster.get<V1Node>(nodeRef(name));
  return node && (node.spec?.taints ?? []).filter(isChosen).map(({ key, value, effect }) => ({ key, value, effect }));
}

/** The others tell of the Node's condition. */
function isChosen({ key }: { readonly key: string }): boolean {
  return !/^node\.(cloudprovider\.)?kubernetes\.io\//.test(key);
}
