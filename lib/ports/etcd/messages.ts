// The calls of etcd's API that tkadm makes.

import type { AlarmAction, CompareTarget, Member } from './api_pb.js';
import type { EtcdMember } from './members.js';
import type { Answer, Fields, Method } from './methods.js';

/** A call, and how to read its answer. */
export interface Request<T, M extends Method = Method> {
  readonly method: M;
  readonly fields: Fields<M>;
  /** Has a member without a leader refuse at once, rather than after its own timeout. */
  readonly needsLeader?: boolean;
  read(answer: Answer<M>): T;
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

/** The text of a key, and the revision that last changed it. */
export interface Note {
  readonly text: string;
  readonly revision: string;
}

const ALARM_TYPES = ['NONE', 'NOSPACE', 'CORRUPT'];
const DEACTIVATE: AlarmAction.DEACTIVATE = 2;
const MOD_REVISION: CompareTarget.MOD = 2;

export const STATUS: Request<Status, 'status'> = {
  method: 'status',
  fields: {},
  read: (answer) => ({
    id: (answer.header?.memberId ?? 0n).toString(16),
    revision: String(answer.header?.revision ?? 0n),
    version: answer.version,
    size: Number(answer.dbSize),
    leader: answer.leader.toString(16),
    errors: answer.errors,
    sizeInUse: Number(answer.dbSizeInUse),
    quota: Number(answer.dbSizeQuota),
  }),
};

export const DEFRAGMENT: Request<void> = command('defragment', {});

/** @param isCurrent has a quorum confirm the list */
export function listMembers(isCurrent: boolean): Request<EtcdMember[], 'memberList'> {
  return { method: 'memberList', fields: { linearizable: isCurrent }, needsLeader: isCurrent, read: membersOf };
}

/** Its answer is all members. */
export function addLearner(peerUrl: string): Request<EtcdMember[], 'memberAdd'> {
  return { method: 'memberAdd', fields: { peerUrls: [peerUrl], isLearner: true }, read: membersOf };
}

export function promoteMember(id: string): Request<void> {
  return command('memberPromote', { id: numberOf(id) });
}

export function updateMember(id: string, peerUrls: readonly string[]): Request<void> {
  return command('memberUpdate', { id: numberOf(id), peerUrls: [...peerUrls] });
}

export function removeMember(id: string): Request<void> {
  return command('memberRemove', { id: numberOf(id) });
}

export function moveLeader(id: string): Request<void> {
  return command('moveLeader', { id: numberOf(id) });
}

export function disarmAlarm(id: string, kind: string): Request<void> {
  const alarm = Math.max(0, ALARM_TYPES.indexOf(kind));
  return command('alarm', { action: DEACTIVATE, memberId: numberOf(id), alarm });
}

/** Its answer comes once the member has freed the space. */
export function compact(revision: string): Request<void> {
  return command('compact', { revision: BigInt(revision), physical: true });
}

/** @param mayBeStale takes the member's word, with or without a quorum */
export function readValue(key: string, mayBeStale: boolean): Request<Buffer | undefined, 'range'> {
  return {
    method: 'range',
    fields: { key: Buffer.from(key), serializable: mayBeStale },
    needsLeader: !mayBeStale,
    read: ({ kvs: [found] }) => found && Buffer.from(found.value),
  };
}

/** Some of the keys from `start` up to, but without, `end`. */
export interface Page {
  readonly entries: readonly { readonly key: string; readonly value: Buffer }[];
  readonly hasMore: boolean;
}

export function readPage(start: string, end: string, limit: number): Request<Page, 'range'> {
  return {
    method: 'range',
    fields: { key: Buffer.from(start), rangeEnd: Buffer.from(end), limit: BigInt(limit) },
    needsLeader: true,
    read: ({ kvs, more }) => ({
      entries: kvs.map(({ key, value }) => ({ key: `${Buffer.from(key)}`, value: Buffer.from(value) })),
      hasMore: more,
    }),
  };
}

export function readNote(key: string): Request<Note | undefined, 'range'> {
  return {
    method: 'range',
    fields: { key: Buffer.from(key) },
    needsLeader: true,
    read: ({ kvs: [found] }) =>
      found && { text: Buffer.from(found.value).toString(), revision: `${found.modRevision}` },
  };
}

/** Writes a key only if it is still at that revision, or absent for `0`. Its answer is whether it was. */
export function swapNote(name: string, { text, revision }: Note): Request<boolean, 'txn'> {
  const key = Buffer.from(name);
  return {
    method: 'txn',
    fields: {
      compare: [{ key, target: MOD_REVISION, targetUnion: { case: 'modRevision', value: BigInt(revision) } }],
      success: [{ requestPut: { key, value: Buffer.from(text) } }],
    },
    needsLeader: true,
    read: ({ succeeded }) => succeeded,
  };
}

function command<M extends Method>(method: M, fields: Fields<M>): Request<void, M> {
  return { method, fields, read: () => undefined };
}

function numberOf(id: string): bigint {
  return BigInt(`0x${id}`);
}

function membersOf({ members }: { readonly members: readonly Member[] }): EtcdMember[] {
  return members
    .map(({ id, name, peerUrls, clientUrls, isLearner }) => ({
      id: id.toString(16),
      name,
      peerUrls,
      clientUrls,
      isLearner,
    }))
    .sort((first, second) => first.name.localeCompare(second.name));
}
