// Deletes what a set applied earlier and no longer has, where that is safe.

import type { KubernetesObject } from '@kubernetes/client-node';
import { codeOf } from '../../base/errors/error.js';
import type { Ports } from '../../engine/session.js';
import { builtInKind, builtInScope } from '../../model/objects/built-in.js';
import { inStages } from '../../model/objects/order.js';
import { appliedBy, rivalOf } from '../../model/objects/ownership.js';
import { describeRef, type ObjectRef, refOf } from '../../model/objects/refs.js';
import type { ClusterPort } from '../../ports/cluster/port.js';
import { lossFromDeleting } from './contents.js';
import { inParallel } from './parallel.js';
import type { Member, SetNames } from './record.js';

type Context = Pick<Ports, 'cluster' | 'report'>;

const FINALIZER_TIMEOUT = 60_000;

/** Returns the former members that need no longer be on record. One that was left for its contents is tried again. */
export async function prune(
  context: Context,
  names: SetNames,
  former: readonly Member[],
  members: readonly Member[],
): Promise<Member[]> {
  const { cluster, report } = context;
  const current = new Set(members.map(({ uid }) => uid));
  const deleted = new Set<string>();

  async function pruneOne(member: Member): Promise<Member[]> {
    const live = await cluster.getInAnyVersion(member);
    // Some kinds are served in two groups, so a current member may be this very object.
    if (!live || current.has(live.metadata?.uid)) return [member];
    const ref = refOf(live);
    const { uid = '', deletionTimestamp, finalizers = [] } = live.metadata ?? {};
    const claim = claimOn(live, member, names);
    if (claim) {
      report.warn(`${describeRef(ref)} has left the manifests, but was not deleted: ${claim}`, {
        hint: 'If nothing needs it, delete it with kubectl.',
      });
      await release(cluster, ref, live, names);
      return [member];
    }
    if (!deletionTimestamp) {
      const loss = await lossFromDeleting(cluster, live, deleted);
      if (loss) {
        report.warn(`${describeRef(ref)} has left the manifests, but was not deleted: ${loss}`, {
          hint: 'If nothing in it is needed, delete it with kubectl.',
        });
        return [];
      }
      await cluster.remove(ref, { uid });
    }
    deleted.add(uid);
    // The controller that must clear them may be the next to go.
    if (finalizers.length > 0 && !builtInScope(ref)) await waitUntilGone(cluster, ref, uid);
    return [member];
  }

  // A Namespace is searched kind by kind, which takes the definitions.
  const isDefinition = (member: Member): boolean => builtInKind(member) === 'CustomResourceDefinition';
  const others = former.filter((member) => !isDefinition(member));
  const stages = [...inStages(others, (member) => member).reverse(), former.filter(isDefinition)];
  const settled: Member[] = [];
  for (const stage of stages) settled.push(...(await inParallel(stage, pruneOne)).flat());
  return settled;
}

/** Why the object is not the set's to delete, if it is not. */
function claimOn(live: KubernetesObject, member: Member, { manager, label }: SetNames): string | undefined {
  if (member.uid && member.uid !== live.metadata?.uid) return 'someone else has made it anew';
  if (member.borrowed) return 'it was there before these manifests';
  const rival = rivalOf(live, manager);
  if (rival) return `${rival} manages it too`;
  return appliedBy(live, manager) && live.metadata?.labels?.[label] ? undefined : `it lacks the mark of ${manager}`;
}

/** Gives up the set's share in an object and leaves its fields, so that the other owner can remove them or it. */
async function release(cluster: ClusterPort, ref: ObjectRef, live: KubernetesObject, names: SetNames): Promise<void> {
  if (!appliedBy(live, names.manager)) return;
  await cluster.update(ref, ({ metadata }) => {
    const others = metadata?.managedFields?.filter(({ manager }) => manager !== names.manager) ?? [];
    // The server takes a list of one empty entry to mean none.
    return { metadata: { labels: { [names.label]: null }, managedFields: others.length > 0 ? others : [{}] } };
  });
}

async function waitUntilGone(cluster: ClusterPort, ref: ObjectRef, uid: string): Promise<void> {
  await cluster
    .waitFor(ref, {
      what: `${describeRef(ref)} to be deleted`,
      timeout: FINALIZER_TIMEOUT,
      hint: 'Check the controller that should clear its finalizers, or remove them, and run again.',
      until: (object) =>
        object?.metadata?.uid !== uid || `it has the finalizers ${object.metadata.finalizers?.join(', ')}`,
    })
    .catch((error: unknown) => {
      // Its definition has gone meanwhile.
      if (codeOf(error) !== 'not-found') throw error;
    });
}
