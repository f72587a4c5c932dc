// Looking at hosts without changing them, with few connections open at a time.

import { type Destination, parseDestination } from '../../../lib/base/addresses/destination.js';
import { inPool } from '../../../lib/base/effects/pool.js';
import { type Session, withSession } from '../../../lib/engine/session.js';
import type { InventoryHost } from '../../../lib/model/config/config.js';
import { connectTo, failureOn, LOGINS_AT_ONCE } from './connect.js';
import type { Absent } from './fleet.js';
import { type Member, observeMember } from './member.js';
import type { ConnectOptions } from './options.js';

const SSH_PORT = 22;

/** Connects, looks and closes. */
export async function visit<T>(
  listed: InventoryHost,
  options: ConnectOptions,
  look: (member: Member, session: Session) => Promise<T>,
): Promise<T> {
  const { onEvent, signal, clock } = options;
  const { host, close } = await connectTo(listed, options);
  try {
    return await withSession({ host, onEvent, signal, clock }, async (session) =>
      look(await observeMember(session, listed, host), session),
    );
  } finally {
    await close();
  }
}

/** Visits each host. One that fails does not stop the others. */
export async function visitAll<T>(
  hosts: readonly InventoryHost[],
  options: ConnectOptions,
  look: (member: Member, session: Session) => Promise<T>,
): Promise<(T | Absent)[]> {
  return inPool(LOGINS_AT_ONCE, hosts, (listed) =>
    visit(listed, options, look).catch((cause: unknown): Absent => {
      options.signal?.throwIfAborted();
      return { listed, error: failureOn(listed.name, cause) };
    }),
  );
}

/** A destination with what ssh_config adds to it. The usual port is left out. */
export async function resolveDestination({ host }: Pick<Session, 'host'>, ssh: string): Promise<Destination> {
  const { stdout } = await host.query({ command: 'ssh', args: ['-G', '--', ssh] });
  const setting = (name: string): string | undefined => new RegExp(`^${name} (.+?)\r?$`, 'm').exec(stdout)?.[1];
  const written = parseDestination(ssh);
  const port = written.port ?? Number(setting('port') ?? SSH_PORT);
  return {
    user: written.user ?? setting('user'),
    host: setting('hostname') ?? written.host,
    port: port === SSH_PORT ? undefined : port,
  };
}
