// Has the API server store objects again, so that they are under the key that it now writes with. etcd itself is the proof.

import { inPool } from '../../../base/effects/pool.js';
import { messageOf, type Problem, TkadmError } from '../../../base/errors/error.js';
import { podFlag } from '../../../model/components/pods.js';
import { readabilityWith } from '../../../model/hardening/decryption.js';
import { groupOf } from '../../../model/objects/definitions.js';
import { etcdKeyOf } from '../../../model/objects/protobuf.js';
import { describeRef, type ObjectRef } from '../../../model/objects/refs.js';
import { readManifest } from '../../../ports/files/manifests.js';
import type { RotatingCluster } from '../procedure.js';

type Covered = readonly { readonly plural: string; readonly group: string }[];

const AT_ONCE = 8;
const MOST_NAMED = 20;

/** @param document the EncryptionConfiguration that must be able to read all that etcd holds afterwards */
export async function rewriteObjects(context: RotatingCluster, covered: Covered, document: string): Promise<void> {
  const { cluster, report, signal, dryRun } = context;
  if (dryRun) return;
  const api = await readManifest(context.host, 'kube-apiserver');
  const prefix = etcdKeyOf('', podFlag(api, 'etcd-prefix'));
  // What is in another etcd cannot be looked at, so all of it is written.
  const isAllSeen = podFlag(api, 'etcd-servers-overrides') === undefined;
  const outdated = await outdatedKeys(context, prefix, document);
  if (outdated.length === 0 && isAllSeen) return;

  // A key in etcd ends with its object's name.
  const names = new Set(outdated.map((key) => key.slice(key.lastIndexOf('/') + 1)));
  const refs = await objectsOf(context, covered, (name) => !isAllSeen || names.has(name));
  const refusals: Problem[] = [];
  await inPool(AT_ONCE, refs, (ref) =>
    cluster.rewrite(ref).catch((error: unknown) => {
      signal.throwIfAborted();
      if (refusals.push({ subject: describeRef(ref), message: messageOf(error) }) >= MOST_NAMED)
        throw failure(refusals);
    }),
  );
  const left = await outdatedKeys(context, prefix, document);
  if (left.length > 0 || (!isAllSeen && refusals.length > 0))
    throw failure([
      ...refusals,
      ...left.slice(0, MOST_NAMED).map((subject) => ({ subject, message: 'is stored as before' })),
    ]);
  report.info(`Wrote ${refs.length} objects again`);
}

async function outdatedKeys({ etcd }: RotatingCluster, prefix: string, document: string): Promise<string[]> {
  const isReadable = await readabilityWith(document, prefix);
  const keys: string[] = [];
  for await (const stored of etcd.scan(prefix)) if (!isReadable(stored)) keys.push(stored.key);
  return keys;
}

async function objectsOf(
  { cluster }: RotatingCluster,
  covered: Covered,
  isDue: (name: string) => boolean,
): Promise<ObjectRef[]> {
  const groups = covered.some(({ group }) => group === '*')
    ? [undefined]
    : [...new Set(covered.map(({ group }) => group))];
  const kinds = (await Promise.all(groups.map((group) => cluster.storedKinds(group)))).flat();
  const refs: ObjectRef[] = [];
  for (const { apiVersion, kind, plural } of kinds) {
    if (!covered.some((one) => ['*', plural].includes(one.plural) && ['*', groupOf(apiVersion)].includes(one.group)))
      continue;
    for await (const { metadata: { name = '', namespace } = {} } of cluster.each({
      apiVersion,
      kind,
      plural,
      isMetadataOnly: true,
    }))
      if (isDue(name)) refs.push({ apiVersion, kind, plural, namespace, name });
  }
  return refs;
}

function failure(problems: readonly Problem[]): TkadmError {
  return new TkadmError({
    code: 'encryption-in-use',
    message: 'Some objects could not be written again, so both keys stay in use',
    problems,
    hint: 'Fix or delete them, and run the same command again.',
  });
}
