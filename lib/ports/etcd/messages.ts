// The calls of etcd's API that tkadm makes. The field numbers are those of etcd's rpc.proto.

import type { Fields, Message } from '../grpc/wire.js';
import type { EtcdMember } from './members.js';

/** A call, and how to read its answer. */
export interface Request<T> {
  /** Such as `Cluster/MemberList`. */
  readonly method: string;
  readonly fields: Fields;
  /** Has a member without a leader refuse at once, rather than after its own timeout. */
  readonly needsLeader?: boolean;
  read(answer: Message): T;
}

/** What one member says of itself. IDs are in hexadecimal, and sizes in bytes. */
export interface Status {
  readonly id: string;
  readonly revision: string;
  readonly version: string;
  readonly size: number;
  readonly sizeInUse: number;
  /** Zero before etcd 3.6. */
  readonly quota: number;
  /** `0` when it has none. */
  readonly leader: string;
  /** The whole cluster's alarms are among them. Unlike the list of alarms, they can be had without quorum. */
  readonly errors: readonly string[];
}

const ALARM_TYPES = ['NONE', 'NOSPACE', 'CORRUPT'];
const DEACTIVATE = 2;

export const STATUS: Request<Status> = {
  method: 'Maintenance/Status',
  fields: {},
  read: (answer) => ({
    id: answer.message(1).unsigned(2).toString(16),
    revision: answer.message(1).unsigned(3).toString(),
    version: answer.text(2),
    size: answer.integer(3),
    leader: answer.unsigned(4).toString(16),
    errors: answer.texts(8),
    sizeInUse: answer.integer(9),
    quota: answer.integer(12),
  }),
};

/** Each answer is the next piece of the file. */
export const SNAPSHOT: Request<Buffer> = {
  method: 'Maintenance/Snapshot',
  fields: {},
  read: (piece) => piece.bytes(3),
};

export const DEFRAGMENT: Request<void> = command('Maintenance/Defragment', {});

/** @param isCurrent has a quorum confirm the list */
export function listMembers(isCurrent: boolean): Request<EtcdMember[]> {
  const read = (answer: Message): EtcdMember[] => membersOf(answer.messages(2));
  return { method: 'Cluster/MemberList', fields: { 1: isCurrent }, needsLeader: isCurrent, read };
}

/** Its answer is all members. */
export function addLearner(peerUrl: string): Request<EtcdMember[]> {
  return { method: 'Cluster/MemberAdd', fields: { 1: peerUrl, 2: true }, read: (list) => membersOf(list.messages(3)) };
}

export function promoteMember(id: string): Request<void> {
  return command('Cluster/MemberPromote', { 1: numberOf(id) });
}

export function updateMember(id: string, peerUrls: readonly string[]): Request<void> {
  return command('Cluster/MemberUpdate', { 1: numberOf(id), 2: peerUrls });
}

export function removeMember(id: string): Request<void> {
  return command('Cluster/MemberRemove', { 1: numberOf(id) });
}

export function moveLeader(id: string): Request<void> {
  return command('Maintenance/MoveLeader', { 1: numberOf(id) });
}

export function disarmAlarm(id: string, kind: string): Request<void> {
  return command('Maintenance/Alarm', { 1: DEACTIVATE, 2: numberOf(id), 3: Math.max(0, ALARM_TYPES.indexOf(kind)) });
}

/** Its answer comes once the member has freed the space. */
export function compact(revision: string): Request<void> {
  return command('KV/Compact', { 1: BigInt(revision), 2: true });
}

/** @param mayBeStale takes the member's word, with or without a quorum */
export function readValue(key: string, mayBeStale: boolean): Request<Buffer | undefined> {
  const read = (answer: Message): Buffer | undefined => answer.messages(2)[0]?.bytes(5);
  return { method: 'KV/Range', fields: { 1: key, 7: mayBeStale }, needsLeader: !mayBeStale, read };
}

function command(method: string, fields: Fields): Request<void> {
  return { method, fields, read: () => undefined };
}

function numberOf(id: string): bigint {
  return BigInt(`0x${id}`);
}

function membersOf(members: readonly Message[]): EtcdMember[] {
  return members
    .map((member) => ({
      id: member.unsigned(1).toString(16),
      name: member.text(2),
      peerUrls: member.texts(3),
      clientUrls: member.texts(4),
      isLearner: member.integer(5) !== 0,
    }))
    .sort((first, second) => first.name.localeCompare(second.name));
}
