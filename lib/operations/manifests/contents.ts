// What would be lost with an object, beyond what its manifest had.

import type { KubernetesObject } from '@kubernetes/client-node';
import { codeOf, messageOf } from '../../base/errors/error.js';
import { valueAt } from '../../base/yaml/value.js';
import { builtInKind } from '../../model/objects/built-in.js';
import { groupOf, isDefinition, kindsDefinedBy, type ServedKind } from '../../model/objects/definitions.js';
import { describeRef, refOf } from '../../model/objects/refs.js';
import type { ClusterPort } from '../../ports/cluster/port.js';
import { inParallel } from './parallel.js';

const SYSTEM_NAMESPACES = ['default', 'kube-node-lease', 'kube-public', 'kube-system'];
/** They tell of what ran in a namespace, and are worth nothing without it. */
const TRACES = ['Event', 'Lease'];
const IN_EVERY_NAMESPACE = ['ServiceAccount default', 'ConfigMap kube-root-ca.crt'];
const NAMED_IN_WARNING = 3;

/**
 * Why deleting this object would destroy something else, if it would or if that cannot be told.
 * @param deleted the uids of what this run has pruned so far
 */
export async function lossFromDeleting(
  cluster: ClusterPort,
  live: KubernetesObject,
  deleted: ReadonlySet<string>,
): Promise<string | undefined> {
  const [kind, name = ''] = [builtInKind(live), live.metadata?.name];
  if (kind === 'PersistentVolumeClaim' && valueAt(live, ['spec', 'volumeName'])) return 'its volume may hold data';
  if (kind === 'PersistentVolume' && valueAt(live, ['spec', 'claimRef', 'uid'])) return 'it may hold data';
  if (kind === 'Namespace' && SYSTEM_NAMESPACES.includes(name)) return 'it belongs to Kubernetes';
  try {
    if (kind === 'Namespace') return holding(await contentsOf(cluster, name, deleted));
    if (!isDefinition(live)) return undefined;
    // One that was never established has no objects, and its names are another's.
    if (!live.status?.conditions?.some(({ type, status }) => type === 'Established' && status === 'True'))
      return undefined;
    const [served] = kindsDefinedBy(live);
    if (!served) return 'it serves no version, so its objects cannot be listed';
    return holding((await cluster.list(served)).filter(({ metadata }) => !deleted.has(metadata?.uid ?? '')));
  } catch (error) {
    if (!['forbidden', 'api-unavailable', 'api-refused'].includes(codeOf(error) ?? '')) throw error;
    return `what it holds cannot be listed (${messageOf(error)})`;
  }
}

function holding(objects: readonly KubernetesObject[]): string | undefined {
  if (objects.length === 0) return undefined;
  const named = objects.slice(0, NAMED_IN_WARNING).map((object) => describeRef(refOf(object)));
  const more = objects.length - named.length;
  return `it still has ${named.join(', ')}${more > 0 ? ` and ${more} more` : ''}`;
}

/** What is in a namespace that someone put there and that is not on its way out. */
async function contentsOf(
  cluster: ClusterPort,
  namespace: string,
  deleted: ReadonlySet<string>,
): Promise<KubernetesObject[]> {
  const kinds = (await cluster.storedKinds()).filter(
    (kind) => kind.namespaced && !TRACES.includes(builtInKind(kind) ?? ''),
  );
  const lists = await inParallel(kinds, (kind) =>
    cluster.list({ ...kind, namespace }).catch((error: unknown) => {
      // Its definition is being pruned too.
      if (codeOf(error) === 'unknown-kind') return [];
      throw error;
    }),
  );
  return lists.flat().filter((object) => !isIncidental(object, kinds, deleted));
}

function isIncidental(
  object: KubernetesObject,
  namespaced: readonly ServedKind[],
  deleted: ReadonlySet<string>,
): boolean {
  const { name, deletionTimestamp, ownerReferences = [], managedFields = [] } = object.metadata ?? {};
  const kind = builtInKind(object);
  if (IN_EVERY_NAMESPACE.includes(`${kind} ${name}`) || deletionTimestamp) return true;
  // They follow their Service without naming it as their owner.
  if (kind === 'Endpoints' && managedFields.every(({ manager }) => manager === 'kube-controller-manager')) return true;
  // An owner in this namespace is in these lists itself, unless it has been deleted.
  return (
    ownerReferences.length > 0 &&
    ownerReferences.every(
      (owner) =>
        deleted.has(owner.uid) ||
        namespaced.some((one) => one.kind === owner.kind && groupOf(one.apiVersion) === groupOf(owner.apiVersion)),
    )
  );
}
