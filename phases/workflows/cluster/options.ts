import type { SessionOptions } from '../../../lib/engine/session.js';
import type { Config, InventoryHost } from '../../../lib/model/config/config.js';
import type { Host } from '../../../lib/ports/host/host.js';

/** How the functions of `tkadm/cluster` reach hosts, and report. Each event about a host has its name as `host`. */
export interface ConnectOptions extends Pick<SessionOptions, 'onEvent' | 'signal' | 'clock'> {
  /**
   * Reaches a host in place of the system's `ssh`, such as with `connectHost` and a key of your own. If what it returns
   * has a `close`, that is called at the end.
   */
  connect?(host: InventoryHost): Promise<Host & { close?(): Promise<void> }>;
}

/** What every function that works on a cluster's file takes. */
export interface ClusterOptions extends ConnectOptions {
  /** A config with an `inventory`. Its relative paths start at the file that `loadConfig` read, or else at the current directory. */
  readonly config: Config;
}
