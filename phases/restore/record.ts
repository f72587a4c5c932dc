// The node's record says `restore` while one is under way, and afterwards what it said on the node that was backed up.

import { isDeepStrictEqual } from 'node:util';
import { codeOf } from '../../lib/base/errors/error.js';
import type { ResolvedConfig } from '../../lib/model/config/resolved.js';
import { nodeSettings } from '../../lib/node/store/settings.js';
import {
  type NodeState,
  parseState,
  readState,
  removeState,
  STATE_FILE,
  writeState,
} from '../../lib/node/store/state.js';
import { type Backup, savedFile } from '../../lib/operations/backup/verify.js';
import type { HostPort } from '../../lib/ports/host/port.js';

/** All that is settled about a restore before it starts. */
export interface Plan extends Backup {
  readonly config: ResolvedConfig;
  /** The name under which things are set aside. */
  readonly aside: string;
}

/** The record of a restore that did not finish. A damaged record is no obstacle: it is about to be replaced. */
export async function unfinishedRestore(host: HostPort): Promise<NodeState | undefined> {
  const state = await readState(host).catch((error) => {
    if (!['invalid-state', 'invalid-certificate', 'unreadable-file'].includes(codeOf(error) ?? '')) throw error;
    return undefined;
  });
  return state?.workflow === 'restore' ? state : undefined;
}

/** The phases that an earlier try at this very restore finished. */
export async function settledPhases(host: HostPort, { archive, config }: Plan): Promise<readonly string[]> {
  const earlier = await unfinishedRestore(host);
  const isSame =
    earlier?.restore?.archive === archive.digest && isDeepStrictEqual(earlier.settings, nodeSettings(config.node, []));
  return isSame ? earlier.phases : [];
}

export function recordProgress(
  host: HostPort,
  { archive, config, aside }: Plan,
  phases: readonly string[],
): Promise<void> {
  const { name: hostname, criSocket } = config.node;
  return writeState(host, {
    workflow: 'restore',
    status: 'unfinished',
    found: { hostname, criSocket },
    settings: nodeSettings(config.node, []),
    restore: { archive: archive.digest, aside },
    phases,
  });
}

/** The old node's record, as it holds for this one. Nothing if kubeadm made that node. */
export function finalRecord(plan: Plan): NodeState | undefined {
  const saved = savedFile(plan, STATE_FILE);
  if (!saved) return undefined;
  const old = parseState(`${saved}`);
  const { name, criSocket, localAPIEndpoint } = plan.config.node;
  const own = Object.entries(nodeSettings(plan.config.node, [])).filter(([path]) =>
    /^(localAPIEndpoint\.|nodeRegistration\.(name|criSocket)$)/.test(path),
  );
  const found = {
    ...old.found,
    hostname: name === plan.archive.node.name ? old.found.hostname : name,
    criSocket,
    advertiseAddress: old.found.advertiseAddress && localAPIEndpoint.advertiseAddress,
  };
  return { ...old, found, settings: { ...old.settings, ...Object.fromEntries(own) } };
}

export function recordEnd(host: HostPort, record: NodeState | undefined): Promise<void> {
  return record ? writeState(host, record) : removeState(host);
}
