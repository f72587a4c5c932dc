// What one host of an Inventory turns out to be.

import { posix } from 'node:path';
import { together } from '../../../lib/base/effects/together.js';
import type { Session } from '../../../lib/engine/session.js';
import { versionOf } from '../../../lib/model/components/pods.js';
import type { InventoryHost } from '../../../lib/model/config/config.js';
import { caPins } from '../../../lib/model/pki/pins.js';
import { defaultAddress } from '../../../lib/node/defaults/address.js';
import { recordOf } from '../../../lib/node/history/earlier-run.js';
import { type ObservedNode, observeNode } from '../../../lib/node/observe/observe.js';
import type { Host, HostFacts } from '../../../lib/ports/host/host.js';

/** A host that answers. */
export interface Member {
  readonly name: string;
  readonly listed: InventoryHost;
  readonly host: Host;
  readonly facts: HostFacts;
  readonly observed: ObservedNode;
  /** `new` is no node. `founding` and `joining` have an init or a join that did not finish. */
  readonly state: 'new' | 'founding' | 'joining' | 'node';
  /** Of the CA certificates that it has. They tell its cluster. */
  readonly caPins: readonly string[];
  /** The one that a kubelet would choose. */
  readonly defaultAddress: string | undefined;
  readonly machineId: string | undefined;
  /** How many milliseconds its clock is ahead of this machine's. Nothing if it cannot tell. */
  readonly clockOffset: number | undefined;
}

/** It only reads. */
export async function observeMember(session: Session, listed: InventoryHost, machine: Host): Promise<Member> {
  const { host } = session;
  const [facts, observed, machineId, clockOffset] = await together([
    host.facts(),
    observeNode(host),
    host.readText('/etc/machine-id'),
    offsetOf(session),
  ]);
  const run = recordOf(observed);
  const caPath = run?.ca?.path ?? posix.join(observed.cluster.certificatesDir, 'ca.crt');
  const ca = await host.readText(caPath);
  const unfinished =
    run?.status === 'unfinished' &&
    { init: 'founding' as const, join: 'joining' as const, restore: undefined }[run.workflow];
  return {
    name: listed.name,
    listed,
    host: machine,
    facts,
    observed,
    state: unfinished || (observed.role === 'none' ? 'new' : 'node'),
    caPins: ca?.trim() ? caPins(ca, caPath) : [],
    defaultAddress: await defaultAddress(host),
    machineId: /^[\da-f]{32}$/.exec(machineId?.trim() ?? '')?.[0],
    clockOffset,
  };
}

/** The part that the time of the round trip cannot explain. */
async function offsetOf({ host, clock }: Session): Promise<number | undefined> {
  const sent = clock.now().getTime();
  const { stdout } = await host.query({ command: 'date', args: ['+%s'] });
  if (!/^\d+\s*$/.test(stdout)) return undefined;
  const [told, received] = [Number(stdout) * 1_000, clock.now().getTime()];
  return told > received ? told - received : Math.min(0, told + 1_000 - sent);
}

export function isControlPlane({ listed }: Pick<Member, 'listed'>): boolean {
  return listed.role === 'control-plane';
}

/** The version of a control plane's API server. */
export function versionOn({ observed }: Member): string | undefined {
  return versionOf(observed.manifests.get('kube-apiserver'));
}
