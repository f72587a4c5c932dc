// What a run of `cluster rotate` is to do. The control planes' records say where a rotation stands, so the API may be down.

import { type Problem, TkadmError } from '../../../../lib/base/errors/error.js';
import { withSession } from '../../../../lib/engine/session.js';
import { nextCommand, type Rotation, type RotationSubject, stagesOf } from '../../../../lib/model/rotation/rotation.js';
import { ROTATION } from '../../../../lib/node/store/records.js';
import { recall } from '../../../../lib/node/store/store.js';
import { authorities } from '../../../../lib/operations/rotation/ca/index.js';
import { encryptionKey } from '../../../../lib/operations/rotation/encryption/index.js';
import type { Procedure } from '../../../../lib/operations/rotation/procedure.js';
import { serviceAccountKey } from '../../../../lib/operations/rotation/service-account/index.js';
import { mistakenNodes, refuseProblems, sameMachines, severalClusters } from '../checks.js';
import type { Absent, Fleet } from '../fleet.js';
import { faultsOn, PROGRAMS } from '../health.js';
import { type ClusterFacts, chooseLead, controlPlanesOf, readClusterFacts, roleOf, throughLead } from '../lead.js';
import type { Member } from '../member.js';
import { beginRotation } from './begin.js';
import type { RotateOptions } from './options.js';

const PROCEDURES: Readonly<Record<RotationSubject, Procedure>> = {
  ca: authorities,
  'service-account-key': serviceAccountKey,
  'encryption-key': encryptionKey,
};
const API_PATIENCE = 5_000;

/** The nodes that have a part in a rotation. */
export interface Cast {
  readonly procedure: Procedure;
  readonly lead: Member;
  /** Nothing while the API is down. */
  readonly cluster: ClusterFacts | undefined;
  /** The control planes and etcd nodes. */
  readonly vital: readonly Member[];
  readonly workers: readonly Member[];
  readonly absent: readonly Absent[];
  /** The Nodes that the file does not list. */
  readonly unlisted: readonly string[];
}

export interface Course extends Cast {
  readonly rotation: Rotation;
  /** Those that this run takes, in order. */
  readonly stages: readonly string[];
  /** Of `vital`, those whose programs were not all healthy. They come first, since the rotation may be what fixes them. */
  readonly ailing: readonly Member[];
}

export async function castOf(fleet: Fleet, subject: RotationSubject): Promise<Cast> {
  refuseProblems([...sameMachines(fleet), ...severalClusters(fleet), ...mistakenNodes(fleet)]);
  const procedure = PROCEDURES[subject];
  const lead = await chooseLead(fleet, controlPlanesOf(fleet));
  const cluster = await throughLead({ ...fleet.on(lead), apiTimeout: API_PATIENCE }, lead, readClusterFacts).catch(
    () => undefined,
  );
  const hasPart = (role: string): boolean => role === 'control-plane' || !procedure.sparesOtherNodes;
  const nodes = fleet.members.filter(({ state, listed }) => state === 'node' && hasPart(listed.role));
  const known = [...fleet.members.filter(({ state }) => state === 'node'), ...fleet.absent].map(
    ({ listed }) => listed.name,
  );
  return {
    procedure,
    lead,
    cluster,
    vital: nodes.filter(({ listed }) => listed.role !== 'worker'),
    workers: nodes.filter(({ listed }) => listed.role === 'worker'),
    // A worker that has never joined has nothing to rotate.
    absent: fleet.absent.filter(
      ({ listed: { name, role } }) => hasPart(role) && (role !== 'worker' || cluster?.nodes.has(name) !== false),
    ),
    unlisted: [...(cluster?.nodes ?? [])].flatMap(([name, node]) =>
      !known.includes(name) && hasPart(roleOf(node)) ? [name] : [],
    ),
  };
}

/** Nothing if there is no rotation to finish or abort. */
export async function chartCourse(fleet: Fleet, cast: Cast, options: RotateOptions): Promise<Course | undefined> {
  const { subject, finish, abort } = options;
  const found = await latestRecord(fleet);
  const all = stagesOf(subject);
  if (!found && (finish || abort)) return undefined;
  if (!found)
    return { ...cast, rotation: await beginRotation(fleet, cast, subject), stages: all.slice(0, -1), ailing: [] };

  refuseOutOfTurn(found, options);
  const isTurning = abort === true && !found.isAborting;
  // Before the second stage nothing has been made with the new keys, so there is only the trust to take back.
  const stage = isTurning ? `${found.stage === all[0] ? 'drop' : all[1]}` : found.stage;
  const untouched = found.untouched.filter(
    (name) => ![...cast.vital, ...cast.workers].some((member) => member.name === name),
  );
  const rotation = { ...found, stage, untouched, isAborting: found.isAborting || isTurning };
  const goesToEnd = finish || rotation.isAborting || stage === 'drop';
  const faults = await Promise.all(cast.vital.map((member) => faultsOn(fleet, member, fleet.local.signal, PROGRAMS)));
  return {
    ...cast,
    rotation,
    stages: all.slice(all.indexOf(stage), goesToEnd ? undefined : -1),
    ailing: cast.vital.filter((_, index) => faults[index]?.length),
  };
}

async function latestRecord(fleet: Fleet): Promise<Rotation | undefined> {
  const records = await Promise.all(
    controlPlanesOf(fleet).map((member) => withSession(fleet.on(member), ({ host }) => recall(host, ROTATION))),
  );
  return records
    .filter((record) => record !== undefined)
    .sort((a, b) => b.begunAt.localeCompare(a.begunAt) || b.sequence - a.sequence)[0];
}

function refuseOutOfTurn(found: Rotation, { subject, finish, abort }: RotateOptions): void {
  const problem = [
    found.subject !== subject && `a rotation of ${found.subject} is under way`,
    finish && found.isAborting && 'this rotation is being aborted',
    finish && !['ready', 'drop'].includes(found.stage) && `this rotation is only at the stage ${found.stage}`,
    abort && !found.isAborting && found.stage === 'drop' && 'this rotation has begun to drop the old keys',
  ].find(Boolean);
  if (!problem) return;
  const hint = `Run \`${nextCommand(found)}\` first.`;
  throw new TkadmError({ code: 'rotation-under-way', message: `Nothing was changed: ${problem}`, hint });
}

/** The nodes that are out of this run's reach, and so would be cut off if the retired keys were dropped. */
export function nodesOutOfReach({ absent, unlisted }: Cast): Problem[] {
  return [
    ...absent.map(({ listed: { name }, error }) => ({
      subject: name,
      message: error.message,
      hint: `Bring it back. If it is gone for good, run \`tkadm cluster remove ${name}\`.`,
    })),
    ...unlisted.map((name) => ({
      subject: name,
      message: 'is a Node, and the file lists no host that is this node',
      hint: `List it, or run \`tkadm cluster remove ${name}\`.`,
    })),
  ];
}
