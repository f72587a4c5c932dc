// What etcd says about itself, and what follows from it.

/** A member as the cluster lists it. */
export interface EtcdMember {
  /** In hexadecimal, as etcd's logs and etcdctl show it. */
  readonly id: string;
  /** Empty until it has started for the first time. */
  readonly name: string;
  readonly peerUrls: readonly string[];
  readonly clientUrls: readonly string[];
  /** A learner copies the data, but has no vote. */
  readonly isLearner: boolean;
}

/** A member, and how it is doing. The version and the sizes are absent if it does not answer. */
export interface EtcdMemberHealth extends EtcdMember {
  /** It answers, and it has a leader. */
  readonly isHealthy: boolean;
  /** Why it is not healthy. */
  readonly problem?: string;
  readonly isLeader: boolean;
  readonly version?: string;
  /** Of the database file, in bytes. */
  readonly size?: number;
  /** The part of `size` that defragmenting would keep. */
  readonly sizeInUse?: number;
  /** What `size` may grow to. etcd tells it from 3.6. */
  readonly quota?: number;
  /** The newest revision of the data. */
  readonly revision?: string;
}

/** While one is raised, the whole cluster refuses writes. */
export interface EtcdAlarm {
  /** `NOSPACE` or `CORRUPT`. */
  readonly kind: string;
  readonly memberId: string;
  /** The member's name, or else its ID. */
  readonly member: string;
}

/** The state of an etcd cluster. */
export interface EtcdHealth {
  readonly members: readonly EtcdMemberHealth[];
  /** The leader's name, if there is one and it answers. */
  readonly leader?: string;
  /** etcd has just served a read that needs quorum, or most voters are healthy. */
  readonly hasQuorum: boolean;
  readonly alarms: readonly EtcdAlarm[];
}

export function nameOf(member: EtcdMember): string {
  return member.name || `${member.id} at ${member.peerUrls.join(', ')}`;
}

/** Compares as URLs, since an IPv6 address has several spellings. */
export function hasPeerUrl(member: EtcdMember, peerUrl: string): boolean {
  const canonical = (url: string): string => (URL.canParse(url) ? new URL(url).origin : url);
  return member.peerUrls.some((url) => canonical(url) === canonical(peerUrl));
}

export function votersOf<T extends EtcdMember>(members: readonly T[]): T[] {
  return members.filter(({ isLearner }) => !isLearner);
}

export function isQuorum(members: readonly EtcdMemberHealth[]): boolean {
  const voters = votersOf(members);
  return voters.filter(({ isHealthy }) => isHealthy).length > voters.length / 2;
}

/** Whether the others have quorum while this member is down, as in a restart. Never so for one of two, or one alone. */
export function survivesStop({ members }: EtcdHealth, id: string): boolean {
  return isQuorum(members.map((member) => (member.id === id ? { ...member, isHealthy: false } : member)));
}

/** Whether the others have quorum once this member is removed. */
export function survivesRemoval({ members }: EtcdHealth, id: string): boolean {
  return isQuorum(members.filter((member) => member.id !== id));
}

/** How etcd would be doing if this member ran too. With enough of them, those that only lack a leader would have one. */
export function withMemberRunning(health: EtcdHealth, id: string): EtcdHealth {
  const healthyIf = (is: (member: EtcdMemberHealth) => boolean): EtcdMemberHealth[] =>
    health.members.map((member) => ({ ...member, isHealthy: member.id === id || is(member) }));
  if (health.hasQuorum) return { ...health, members: healthyIf(({ isHealthy }) => isHealthy) };
  const members = healthyIf(({ size }) => size !== undefined);
  return isQuorum(members) ? { ...health, members, hasQuorum: true } : health;
}
