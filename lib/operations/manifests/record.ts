// The list of what a set of manifests has applied, kept in a ConfigMap. An object is listed before it is applied, and
// taken off after it is deleted, so a run that is killed at any point loses track of nothing.

import type { KubernetesObject, V1ConfigMap } from '@kubernetes/client-node';
import { TkadmError } from '../../base/errors/error.js';
import { isRecord } from '../../base/yaml/value.js';
import { identityOf } from '../../model/objects/definitions.js';
import { configMapRef, describeRef, type ObjectRef } from '../../model/objects/refs.js';
import type { ClusterPort } from '../../ports/cluster/port.js';

const FORMAT_VERSION = 1;
const PREFIX = 'tkadm-manifests-';

/** An object of a set. */
export interface Member extends ObjectRef {
  /** Absent until the run that first applies the object has ended. */
  readonly uid?: string;
  /** Something other than kubectl had made it, so the set only adds fields to it. */
  readonly borrowed?: boolean;
}

/** What a set is called in the cluster. */
export interface SetNames {
  readonly record: ObjectRef;
  readonly manager: string;
  /** The key of a label. Each set has its own, so that two can share an object such as a Namespace. */
  readonly label: string;
}

export function namesOfSet(name: string): SetNames {
  if (typeof name !== 'string' || !/^[a-z\d]([a-z\d-]{0,61}[a-z\d])?$/.test(name)) {
    throw new TkadmError({
      code: 'invalid-usage',
      message: `${JSON.stringify(name)} cannot be the name of a set of manifests`,
      hint: 'Give `name` up to 63 lower-case letters, digits and dashes, such as "my-cni".',
    });
  }
  const manager = PREFIX + name;
  return { record: configMapRef(manager), manager, label: `manifests.tkadm/${name}` };
}

/** The sets that have applied an object. */
export function setsOf(object: KubernetesObject): SetNames[] {
  const managers = (object.metadata?.managedFields ?? []).map(({ manager = '' }) => manager);
  return managers.filter((one) => one.startsWith(PREFIX)).map((one) => namesOfSet(one.slice(PREFIX.length)));
}

export async function readMembers(cluster: ClusterPort, record: ObjectRef): Promise<Member[] | undefined> {
  const configMap = await cluster.get<V1ConfigMap>(record);
  return configMap && membersIn(configMap, record);
}

/** A change to the record. It is made on the latest one, so that two runs at once keep each other's members. */
export interface RecordChange {
  readonly add: readonly Member[];
  readonly remove?: readonly Member[];
}

export async function createRecord(cluster: ClusterPort, record: ObjectRef, members: readonly Member[]): Promise<void> {
  const { apiVersion, kind, name, namespace } = record;
  const configMap = { apiVersion, kind, metadata: { name, namespace }, data: dataOf(members) };
  await cluster.ensure(configMap, { policy: 'create' });
}

export function changeRecord(record: ObjectRef, { add, remove = [] }: RecordChange): (current: V1ConfigMap) => object {
  return (current) => {
    const members = new Map([...membersIn(current, record), ...add].map((member) => [identityOf(member), member]));
    for (const member of remove) members.delete(identityOf(member));
    return { data: dataOf([...members.values()]) };
  };
}

/** One line of JSON for each member, so that a diff shows who comes and goes. */
function dataOf(members: readonly Member[]): Record<string, string> {
  const lines = members.map(
    ({ apiVersion, kind, namespace, name, uid, borrowed }) =>
      `${JSON.stringify({ apiVersion, kind, namespace, name, uid, borrowed: borrowed || undefined })}\n`,
  );
  return { formatVersion: `${FORMAT_VERSION}`, objects: lines.join('') };
}

function membersIn({ data = {} }: V1ConfigMap, record: ObjectRef): Member[] {
  if (Number(data.formatVersion) > FORMAT_VERSION) {
    const message = `A later tkadm wrote the ${describeRef(record)}, in format ${data.formatVersion}`;
    throw new TkadmError({ code: 'newer-format', message, hint: 'Upgrade tkadm.' });
  }
  const members = data.objects?.split('\n').filter(Boolean).map(parseMember);
  if (data.formatVersion === `${FORMAT_VERSION}` && members?.every((member) => member !== undefined)) return members;
  throw new TkadmError({
    code: 'invalid-state',
    message: `The ${describeRef(record)}, which lists what these manifests applied, is damaged`,
    hint: 'Delete it, and run again. Objects that have left the files by then will not be pruned.',
  });
}

function parseMember(line: string): Member | undefined {
  try {
    const member: unknown = JSON.parse(line);
    const isNamed =
      isRecord(member) &&
      ['apiVersion', 'kind', 'name'].every((field) => typeof member[field] === 'string' && member[field]);
    return isNamed ? (member as unknown as Member) : undefined;
  } catch {
    return undefined;
  }
}
