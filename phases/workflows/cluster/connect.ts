// Reaching one host of an Inventory.

import { messageOf, TkadmError } from '../../../lib/base/errors/error.js';
import type { InventoryHost } from '../../../lib/model/config/config.js';
import type { Host } from '../../../lib/ports/host/host.js';
import { createHost } from '../../../lib/ports/host/local.js';
import { connectHost } from '../../../lib/ports/host/remote/host.js';
import type { ConnectOptions } from './options.js';

/** sshd refuses more than ten logins that are under way, and a jump host sees them all. */
export const LOGINS_AT_ONCE = 8;
/** A host that is off answers nothing, and must not hold up the others for long. */
const SSH_ARGUMENTS = ['-o', 'ConnectTimeout=10'];

export interface Connection {
  /** It has the name that it has in the Inventory. */
  readonly host: Host;
  close(): Promise<void>;
}

export async function connectTo(listed: InventoryHost, { connect, signal }: ConnectOptions): Promise<Connection> {
  const { name, ssh } = listed;
  const opened: Host & { close?(): Promise<void> } = await (connect?.(listed) ??
    (ssh === undefined ? createHost() : connectHost({ ssh, sshArguments: SSH_ARGUMENTS, name, signal })));
  return { host: { ...createHost(opened), name }, close: async () => opened.close?.() };
}

/** What went wrong on a host, as an error that names it. */
export function failureOn(host: string, cause: unknown): TkadmError {
  const error =
    cause instanceof TkadmError
      ? cause
      : new TkadmError({ code: 'host-unreachable', message: messageOf(cause), cause });
  error.host = host;
  return error;
}
