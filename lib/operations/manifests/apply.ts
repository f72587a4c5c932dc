// From objects to the cluster.

import type { KubernetesObject } from '@kubernetes/client-node';
import { codeOf, messageOf } from '../../base/errors/error.js';
import type { Ports } from '../../engine/session.js';
import { identityOf, isDefinition, isSameKind, kindsDefinedBy } from '../../model/objects/definitions.js';
import { intentOf } from '../../model/objects/intent.js';
import { duplicatesIn, type Manifest } from '../../model/objects/manifests.js';
import { inStages } from '../../model/objects/order.js';
import { appliedBy, isFromKubectl } from '../../model/objects/ownership.js';
import { collectionPath, refOf } from '../../model/objects/refs.js';
import type { ClusterPort } from '../../ports/cluster/port.js';
import { waitUntilServed } from './definitions.js';
import { inParallel } from './parallel.js';
import { atLocation, refuseProblems } from './problems.js';
import { prune } from './prune.js';
import { changeRecord, createRecord, type Member, namesOfSet, readMembers, type SetNames, setsOf } from './record.js';

/** Objects that are applied together, under a name by which a later run finds them. */
export interface ManifestSet {
  readonly name: string;
  readonly manifests: readonly Manifest[];
  /** Deletes what this name applied earlier and `manifests` lacks. */
  readonly prune?: boolean;
}

type Context = Pick<Ports, 'cluster' | 'report'>;

/** Applies the objects in an order that works, and records them in the cluster. */
export async function applyManifests(context: Context, set: ManifestSet): Promise<void> {
  const { cluster, report } = context;
  const names = namesOfSet(set.name);
  const manifests = await prepare(cluster, set.manifests, names);
  const roll = await enrol(cluster, manifests, names).catch((error: unknown) => {
    const isRecordRefused = codeOf(error) === 'forbidden' && messageOf(error).includes(collectionPath(names.record));
    if (set.prune || !isRecordRefused) throw error;
    report.warn(
      `The objects of ${set.name} cannot be recorded, so a later run will not prune them: ${messageOf(error)}`,
      {
        hint: `Allow these credentials to get, create and patch the ConfigMap kube-system/${names.record.name}.`,
      },
    );
  });

  const applied = new Map<string, KubernetesObject>();
  for (const stage of inStages(manifests, ({ object }) => refOf(object))) {
    const results = await inParallel(stage, async ({ object, location }) => {
      const result = await atLocation(location, cluster.apply(object, names.manager));
      applied.set(identityOf(refOf(object)), result);
      return { result, location };
    });
    await inParallel(results, async ({ result, location }) => {
      if (isDefinition(result)) await atLocation(location, waitUntilServed(cluster, result));
    });
  }
  if (!roll) return;

  const members = roll.members.map((member) => ({ ...member, uid: applied.get(identityOf(member))?.metadata?.uid }));
  await cluster.updateQuietly(names.record, changeRecord(names.record, { add: members }));
  if (!set.prune) return;
  const remove = await prune(context, names, roll.former, members);
  if (remove.length > 0) await cluster.update(names.record, changeRecord(names.record, { add: [], remove }));
}

/** The objects as they will be sent. It writes nothing, so an unknown kind or a duplicate leaves the cluster as it was. */
async function prepare(cluster: ClusterPort, given: readonly Manifest[], { label }: SetNames): Promise<Manifest[]> {
  const defined = given.flatMap(({ object }) => kindsDefinedBy(object));
  const manifests = await inParallel(given, async ({ object, location }) => {
    const ref = refOf(object);
    const kind = defined.find((one) => isSameKind(one, ref));
    const { namespace } = await atLocation(location, cluster.locate(ref, kind));
    const labels = { ...object.metadata?.labels, [label]: 'true' };
    return { location, object: intentOf({ ...object, metadata: { ...object.metadata, namespace, labels } }) };
  });
  refuseProblems('invalid-object', duplicatesIn(manifests));
  return manifests;
}

/** Puts the objects on record before any is applied. `former` are those on record that the manifests no longer have. */
async function enrol(
  cluster: ClusterPort,
  manifests: readonly Manifest[],
  { record, manager }: SetNames,
): Promise<{ members: Member[]; former: Member[] }> {
  const recorded = await readMembers(cluster, record);
  const former = new Map(recorded?.map((member) => [identityOf(member), member]));
  const members = await inParallel(manifests, async ({ object, location }): Promise<Member> => {
    const ref = refOf(object);
    const known = former.get(identityOf(ref));
    former.delete(identityOf(ref));
    const live = await atLocation(location, cluster.getInAnyVersion(ref));
    // What is about to be made anew gets another uid, which a killed run would not have recorded.
    if (!live || live.metadata?.deletionTimestamp) return ref;
    const borrowed = appliedBy(live, manager) ? known?.borrowed : await isBorrowed(cluster, live);
    return { ...ref, uid: live.metadata?.uid, borrowed };
  });
  if (!recorded) await createRecord(cluster, record, members);
  await cluster.update(record, changeRecord(record, { add: members }));
  return { members, former: [...former.values()] };
}

/** Whether an object that is new to a set was made by something other than kubectl or another set. */
async function isBorrowed(cluster: ClusterPort, live: KubernetesObject): Promise<boolean> {
  const [other] = setsOf(live);
  if (!other) return !isFromKubectl(live);
  const members = await readMembers(cluster, other.record);
  return members?.find((member) => identityOf(member) === identityOf(refOf(live)))?.borrowed ?? false;
}
