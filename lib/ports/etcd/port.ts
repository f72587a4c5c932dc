import type { Change } from '../../base/effects/events.js';
import type { Gate } from '../../base/effects/gate.js';
import { codeOf, messageOf, type Problem } from '../../base/errors/error.js';
import { stopwatch } from '../../base/time/clock.js';
import { type Attempts, NotYet } from '../../base/time/retry.js';
import {
  ANSWER_WITHIN,
  createEtcdClient,
  type EtcdClient,
  type EtcdClientOptions,
  type EtcdConnection,
  type View,
} from './client.js';
import { healthOf, readHealth } from './health.js';
import { type EtcdAlarm, type EtcdHealth, type EtcdMember, hasPeerUrl, nameOf, votersOf } from './members.js';
import {
  addLearner,
  compact,
  DEFRAGMENT,
  disarmAlarm,
  moveLeader,
  type Note,
  type Page,
  promoteMember,
  type Request,
  readNote,
  readPage,
  removeMember,
  swapNote,
  updateMember,
} from './messages.js';
import { onlyVoterMustStay, placeIsTaken, wasRemoved } from './refusals.js';

/** etcd, as a phase sees it. Calls are retried; changes happen only if they are needed, and honour a dry run. */
export interface EtcdPort {
  /** Without quorum, as one member last knew them. */
  members(): Promise<readonly EtcdMember[]>;
  /** @internal As this node's own member has them. */
  ownMembers(): Promise<readonly EtcdMember[]>;
  /** @internal Asks until `obstacleIn` finds nothing to wait for, and returns the last answer also if the time runs out. */
  awaitHealth(
    obstacleIn: (health: EtcdHealth) => Promise<Problem | undefined> | Problem | undefined,
  ): Promise<EtcdHealth>;
  /**
   * It fails only if no member answers at all.
   * @param isSettled while this is false, it asks again for a few seconds: long enough for an election
   */
  health(isSettled?: (health: EtcdHealth) => boolean): Promise<EtcdHealth>;
  /**
   * Has a member with this peer URL exist, as a learner if it is new, and returns all members. While another learner
   * holds the one place that etcd has, it waits.
   */
  addLearner(peerUrl: string): Promise<readonly EtcdMember[]>;
  /** Makes a learner a voter, as soon as it has caught up. */
  promote(member: EtcdMember): Promise<void>;
  /** Tells the cluster where a member is reached now. */
  setPeerUrls(member: EtcdMember, peerUrls: readonly string[]): Promise<void>;
  /** It refuses the only voter, but does not ask whether quorum survives. */
  remove(member: EtcdMember): Promise<void>;
  disarm(alarm: EtcdAlarm): Promise<void>;
  /** Drops the history before a revision, and returns once its space is free on every healthy voter. */
  compact(revision: string): Promise<void>;
  /** Gives a member's free space back to its disk. It serves nothing meanwhile. */
  defragment(member: EtcdMember): Promise<void>;
  /**
   * The bytes of a snapshot file, from a member that has quorum. It fails at the end unless they were whole.
   * @param options.mayBeStale takes it from this node's own member instead, with or without quorum
   */
  snapshot(options?: { readonly mayBeStale?: boolean }): AsyncIterable<Buffer>;
  /** @internal Every key under a prefix that ends in a slash, with its value, a few at a time. */
  scan(prefix: string): AsyncIterable<Page['entries'][number]>;
  /** @internal One attempt to read a key, from the first member that answers. It needs no API server. */
  readonly readKey: EtcdClient['readKey'];
  /** @internal One HTTP request for the version at an endpoint. A failure to connect is thrown as it is. */
  readonly askVersion: EtcdClient['askVersion'];
  /** @internal tkadm's notes on a run in progress. Each call is one attempt, and is not reported. */
  readonly notes: {
    read(key: string, signal: AbortSignal): Promise<Note | undefined>;
    /** Writes unless the key has left that revision, and says whether it did. A dry run must not call it. */
    swap(key: string, note: Note, signal: AbortSignal): Promise<boolean>;
  };
  /** The same etcd with other endpoints, credentials or patience. */
  using(connection: EtcdConnection): EtcdPort;
}

export interface EtcdPortOptions extends EtcdClientOptions {
  readonly gate: Gate;
}

const DEFAULT_TIMEOUT = 10_000;
const SETTLING = 3_000;
/** Longer than etcd's own limit for a proposal, so that its answer is the one that is seen. */
const CHANGE_WITHIN = 10_000;
/** Compacting and defragmenting take as long as the database is large. */
const MAINTENANCE_TIMEOUT = 600_000;
/** A value may have 1.5 MB. */
const PAGE_SIZE = 200;
/** Stands for the ID of a member that a dry run did not add. */
const NO_ID = '0';

export function createEtcdPort(options: EtcdPortOptions): EtcdPort {
  const { gate, timeout = DEFAULT_TIMEOUT } = options;
  const client = createEtcdClient(options);
  const about = (what: string): Attempts => ({ what, timeout, interval: 200 });
  // A view has deadlines of its own, so a short timeout does not cut off a member that is only slow.
  const unhurried = (what: string): Attempts => ({ ...about(what), hasOwnDeadline: true });
  const members = async (): Promise<readonly EtcdMember[]> =>
    (await gate.retry(unhurried('etcd'), client.view)).members;
  const ownView = (): Promise<View> => gate.retry(unhurried('etcd'), client.ownView);
  const currentHealth = (): Promise<EtcdHealth> =>
    gate.retry(unhurried('etcd'), (signal) => readHealth(client, signal));

  /** Each attempt starts from the list as it is now, so that a change whose reply was lost is seen as made. */
  function withQuorum<T>(attempts: Attempts, attempt: (view: View, signal: AbortSignal) => Promise<T>): Promise<T> {
    return gate.retry(attempts, async (signal) => {
      const view = await client.view(signal);
      if (view.isCurrent) return attempt(view, signal);
      throw new NotYet('etcd has no quorum', { code: 'etcd-unhealthy', hint: 'Run `tkadm etcd member list`.' });
    });
  }
  const change = (action: Change['action'], target: string, perform: () => Promise<unknown>): Promise<void> =>
    gate.change({ port: 'etcd', action, target }, perform);

  async function reconfigure<T>(endpoint: string, request: Request<T>, signal: AbortSignal): Promise<T> {
    return client.call({ endpoint, within: CHANGE_WITHIN, signal }, request).catch((error) => {
      const reason = messageOf(error);
      // An earlier attempt took effect after all, which the next will see.
      if (/already exists|not found|only promote a learner member$/.test(reason)) throw new NotYet(reason);
      if (!/unhealthy cluster/.test(reason)) throw error;
      throw new NotYet('its members must first have been in touch for five seconds', {
        code: 'etcd-unhealthy',
        hint: 'One of them may be down. `tkadm etcd member list` on a control plane shows which.',
      });
    });
  }

  async function callOnce<T>(request: Request<T>, signal: AbortSignal): Promise<T> {
    return client.call({ endpoint: (await client.view(signal)).endpoint, signal }, request);
  }

  return {
    members,
    ownMembers: async () => (await ownView()).members,
    async awaitHealth(obstacleIn): Promise<EtcdHealth> {
      let last: EtcdHealth | undefined;
      const attempt = async (): Promise<EtcdHealth> => {
        last = await readHealth(client, gate.signal);
        const obstacle = await obstacleIn(last);
        if (obstacle) throw new NotYet(obstacle.message, { code: 'etcd-unhealthy', hint: obstacle.hint });
        return last;
      };
      return gate.retry({ ...unhurried('etcd to be healthy'), interval: 1_000 }, attempt).catch((error: unknown) => {
        if (last && codeOf(error) === 'etcd-unhealthy') return last;
        throw error;
      });
    },
    async health(isSettled = (): boolean => true): Promise<EtcdHealth> {
      const waited = stopwatch(gate.clock);
      for (;;) {
        const health = await currentHealth();
        if (isSettled(health) || waited() > SETTLING) return health;
        await gate.clock.sleep(SETTLING / 16, gate.signal);
      }
    },
    async addLearner(peerUrl): Promise<readonly EtcdMember[]> {
      const before = await members();
      if (before.some((member) => hasPeerUrl(member, peerUrl))) return before;
      let after = [...before, { id: NO_ID, name: '', peerUrls: [peerUrl], clientUrls: [], isLearner: true }];
      await change('create', `etcd learner at ${peerUrl}`, async () => {
        after = await withQuorum(about('etcd to take a new member'), async (view, signal) => {
          if (view.members.some((member) => hasPeerUrl(member, peerUrl))) return [...view.members];
          const other = view.members.find(({ isLearner }) => isLearner);
          // Even where etcd would take a second, its list of members would be out of date before it started.
          if (other) throw placeIsTaken(other);
          return reconfigure(view.endpoint, addLearner(peerUrl), signal);
        });
      });
      return after;
    },
    async promote(member): Promise<void> {
      if (!member.isLearner) return;
      await change('update', `etcd member ${nameOf(member)}, now a voter`, () =>
        withQuorum({ ...about("this node's etcd to catch up"), interval: 100 }, async (view, signal) => {
          const current = view.members.find(({ id }) => id === member.id);
          if (!current) throw wasRemoved(member.peerUrls.join(', '));
          if (!current.isLearner) return;
          // etcd would also promote one that caught up and then died, and so could lose its quorum.
          const { problem } = await healthOf(client, current, signal);
          if (problem) throw new NotYet(problem);
          await reconfigure(view.endpoint, promoteMember(member.id), signal);
        }),
      );
    },
    async setPeerUrls(member, peerUrls): Promise<void> {
      if (peerUrls.length === member.peerUrls.length && peerUrls.every((url) => hasPeerUrl(member, url))) return;
      await change('update', `etcd member ${nameOf(member)}, now at ${peerUrls.join(', ')}`, () =>
        withQuorum(about(`etcd to move ${nameOf(member)}`), ({ endpoint }, signal) =>
          reconfigure(endpoint, updateMember(member.id, peerUrls), signal),
        ),
      );
    },
    remove: (member) =>
      change('delete', `etcd member ${nameOf(member)}`, () =>
        withQuorum(about(`etcd to remove ${nameOf(member)}`), async (view, signal) => {
          if (!view.members.some(({ id }) => id === member.id)) return;
          // The others may have left meanwhile, and etcd's own refusal reads like one that passes.
          if (votersOf(view.members).every(({ id }) => id === member.id)) throw onlyVoterMustStay(member);
          if (!member.isLearner) await stepDown(member, signal);
          await reconfigure(view.endpoint, removeMember(member.id), signal);
        }),
      ),
    disarm: ({ kind, memberId, member }) =>
      change('delete', `etcd alarm ${kind} of ${member}`, () =>
        withQuorum(about('etcd to clear the alarm'), ({ endpoint }, signal) =>
          client.call({ endpoint, signal }, disarmAlarm(memberId, kind)),
        ),
      ),
    compact: (revision) =>
      change('run', `compact etcd up to revision ${revision}`, async () => {
        const { endpoint } = await withQuorum(about('etcd'), async (view) => view);
        const { members: all } = await currentHealth();
        const healthy = votersOf(all).flatMap(({ isHealthy, clientUrls }) => (isHealthy ? clientUrls.slice(0, 1) : []));
        // One request starts it everywhere, but a member waits only for its own, also before it says "has been compacted".
        for (const url of new Set([endpoint, ...healthy])) {
          await maintain('etcd to compact', url, compact(revision)).catch((error) => {
            if (!/has been compacted/.test(messageOf(error))) throw error;
          });
        }
      }),
    defragment: (member) =>
      change('run', `defragment etcd member ${nameOf(member)}`, () =>
        maintain(`${nameOf(member)} to defragment`, member.clientUrls[0] ?? '', DEFRAGMENT),
      ),
    async *snapshot({ mayBeStale } = {}): AsyncGenerator<Buffer> {
      const { endpoint } = await (mayBeStale ? ownView() : withQuorum(about('etcd'), async (view) => view));
      yield* client.snapshot(endpoint, gate.signal);
    },
    async *scan(prefix): AsyncGenerator<Page['entries'][number]> {
      const { endpoint } = await withQuorum(about('etcd'), async (view) => view);
      // In ASCII, 0 follows the slash.
      const end = prefix.replace(/\/$/, '0');
      for (let start = prefix, hasMore = true; hasMore; ) {
        const request = readPage(start, end, PAGE_SIZE);
        const page = await gate.retry(about('etcd'), (signal) => client.call({ endpoint, signal }, request));
        yield* page.entries;
        [start, hasMore] = [`${page.entries.at(-1)?.key}\0`, page.hasMore];
      }
    },
    readKey: client.readKey,
    askVersion: client.askVersion,
    notes: {
      read: (key, signal) => callOnce(readNote(key), signal),
      swap: (key, note, signal) => callOnce(swapNote(key, note), signal),
    },
    using: (connection) => createEtcdPort({ ...options, ...connection }),
  };

  /** Spares the others an election, in which they would take no writes. If it fails, they hold one. */
  async function stepDown(member: EtcdMember, signal: AbortSignal): Promise<void> {
    const { members: all } = await readHealth(client, signal);
    if (!all.some(({ id, isLeader }) => id === member.id && isLeader)) return;
    const heir = all.find(({ id, isHealthy, isLearner }) => id !== member.id && isHealthy && !isLearner);
    const [endpoint] = member.clientUrls;
    if (!heir || !endpoint) return;
    await client.call({ endpoint, within: ANSWER_WITHIN, signal }, moveLeader(heir.id)).catch(() => {});
  }

  /** The timeout limits how long it is tried again, but does not cut off a member that is at work. */
  function maintain(what: string, endpoint: string, request: Request<void>): Promise<void> {
    return gate.retry(unhurried(what), (signal) =>
      client.call({ endpoint, within: MAINTENANCE_TIMEOUT, signal }, request),
    );
  }
}
