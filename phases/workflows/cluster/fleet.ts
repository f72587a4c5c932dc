// All hosts of an Inventory, connected and observed.

import { inPool } from '../../../lib/base/effects/pool.js';
import { codeOf, TkadmError } from '../../../lib/base/errors/error.js';
import { NotYet } from '../../../lib/base/time/retry.js';
import { type Session, type SessionOptions, withSession } from '../../../lib/engine/session.js';
import type { InventoryHost } from '../../../lib/model/config/config.js';
import { reportWarnings } from '../../../lib/node/defaults/found.js';
import type { Host } from '../../../lib/ports/host/host.js';
import { type Connection, connectTo, failureOn, LOGINS_AT_ONCE } from './connect.js';
import { type ClusterFile, readClusterFile } from './file.js';
import { type Member, observeMember } from './member.js';
import type { ClusterOptions } from './options.js';

/** The lock that every run on a host takes. */
const RUN_LOCK = 'run:/';
/** The locks of a run that was killed go once its hosts have noticed. */
const LOCK_PATIENCE = 3_000;

/** A host that cannot be reached, or whose files cannot be read. */
export interface Absent {
  readonly listed: InventoryHost;
  readonly error: TkadmError;
}

export interface Fleet {
  readonly file: ClusterFile;
  /** In the order of the file. */
  readonly members: readonly Member[];
  readonly absent: readonly Absent[];
  /** On this machine, for what concerns no single host. */
  readonly local: Session;
  /** The options of a call into the library that works on this member. */
  on(member: Pick<Member, 'host'>): SessionOptions;
  /** The same hosts as they are now. */
  observeAgain(): Promise<Fleet>;
}

/** Connects to every host and observes it. Unless the work is a dry run, no other tkadm can change them meanwhile. */
export function withFleet<T>(
  options: ClusterOptions & { readonly dryRun?: boolean },
  work: (fleet: Fleet) => Promise<T>,
): Promise<T> {
  const { onEvent, signal, clock, dryRun } = options;
  return withSession({ onEvent, signal, clock }, async (local) => {
    const file = readClusterFile(options.config);
    reportWarnings(local.report, file.warnings);
    const closers: (() => Promise<void>)[] = [];
    const on: Fleet['on'] = ({ host }) => ({ host, onEvent, signal, clock });

    async function reach(listed: InventoryHost): Promise<Host | TkadmError> {
      try {
        const connection: Connection = await connectTo(listed, options);
        closers.push(connection.close);
        return connection.host;
      } catch (error) {
        return failureOn(listed.name, error);
      }
    }

    async function observe(hosts: readonly (Host | TkadmError)[]): Promise<Fleet> {
      const seen = await Promise.all(
        file.hosts.map(async (listed, index): Promise<Member | Absent> => {
          const host = hosts[index] as Host | TkadmError;
          if (host instanceof TkadmError) return { listed, error: host };
          return withSession(on({ host }), (session) => observeMember(session, listed, host)).catch(
            (error: unknown) => ({ listed, error: failureOn(listed.name, error) }),
          );
        }),
      );
      local.signal.throwIfAborted();
      const [members, absent] = [seen.filter((one) => 'host' in one), seen.filter((one) => 'error' in one)];
      return { file, members, absent, local, on, observeAgain: () => observe(hosts) };
    }

    const releases: (() => Promise<void>)[] = [];
    try {
      const hosts = await inPool(LOGINS_AT_ONCE, file.hosts, reach);
      if (dryRun) return await work(await observe(hosts));
      return await work(await observe(await lockAll(local, hosts, releases)));
    } finally {
      await Promise.allSettled(releases.map((release) => release()));
      await Promise.allSettled(closers.map((close) => close()));
    }
  });
}

/** Returns the hosts as the workflows of this run see them: with their lock taken already. */
async function lockAll(
  local: Session,
  hosts: readonly (Host | TkadmError)[],
  releases: (() => Promise<void>)[],
): Promise<(Host | TkadmError)[]> {
  const token = `fleet:${crypto.randomUUID()}`;
  async function lock(host: Host): Promise<void> {
    // A machine that is listed twice has been locked under its first name, and is refused for that later.
    const own = await host.lock(token);
    if (!own) return;
    releases.push(own);
    await local.retry({ what: `the lock of ${host.name}`, timeout: LOCK_PATIENCE }, async () => {
      const release = await host.lock(RUN_LOCK);
      if (!release) throw new NotYet('another tkadm holds it', { code: 'already-running' });
      releases.push(release);
    });
  }
  async function locked(host: Host | TkadmError): Promise<Host | TkadmError> {
    if (host instanceof TkadmError) return host;
    try {
      await lock(host);
      return { ...host, lock: async (name) => (name === RUN_LOCK ? async () => {} : host.lock(name)) };
    } catch (cause) {
      if (codeOf(cause) !== 'already-running') return failureOn(`${host.name}`, cause);
      const message = `Nothing was changed: another tkadm is changing ${host.name}`;
      throw new TkadmError({
        code: 'already-running',
        host: host.name,
        message,
        hint: 'Wait for it to end, and run the same command again.',
      });
    }
  }
  // The first decides between two runs that start together. Each taking some would stop both.
  const first = hosts.find((host) => !(host instanceof TkadmError));
  const won = first && (await locked(first));
  return inPool(hosts.length, hosts, async (host) => (host === first && won ? won : locked(host)));
}
