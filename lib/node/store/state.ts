import { TkadmError } from '../../base/errors/error.js';
import { isRecord } from '../../base/yaml/value.js';
import type { FoundDefaults } from '../../model/documents/resolve.js';
import { KUBELET_DIRECTORY, kubeconfigPath, manifestPath, TKADM_DIRECTORY } from '../../model/paths.js';
import { matchesPins } from '../../model/pki/pins.js';
import type { HostPort } from '../../ports/host/port.js';

export const STATE_FILE = `${TKADM_DIRECTORY}/state.json`;
/** It lies where `kubeadm reset` removes it, so an unfinished record cannot claim what another tool made later. */
const UNFINISHED_MARK = `${KUBELET_DIRECTORY}/tkadm-unfinished`;
const FORMAT_VERSION = 1;

/** What the last `init`, `join` or `restore` on this node set out to do, and whether it got there. It holds no key or token. */
export interface NodeState {
  readonly workflow: 'init' | 'join' | 'restore';
  readonly status: 'unfinished' | 'finished';
  /** What the host stood in for. */
  readonly found: FoundDefaults;
  /** Every setting that shapes the node, by its path. */
  readonly settings: Readonly<Record<string, string>>;
  /** Where join looked for the cluster. */
  readonly discovery?: string;
  /** Which archive an unfinished restore is from, and the name under which it sets things aside. */
  readonly restore?: { readonly archive: string; readonly aside: string };
  /** The paths of the phases that have finished. */
  readonly phases: readonly string[];
  /** The CA certificate that tells this cluster from any other. */
  readonly ca?: { readonly path: string; readonly pins: readonly string[] };
}

/** The record of the earlier run, unless there is none or the node has been reset since. */
export async function readState(host: HostPort): Promise<NodeState | undefined> {
  const text = await host.readText(STATE_FILE);
  if (text === undefined) return undefined;
  const state = parseState(text);
  // Repairing a kubelet's certificate begins with deleting kubelet.conf.
  const signs =
    state.status === 'unfinished' ? [UNFINISHED_MARK] : [kubeconfigPath('kubelet'), manifestPath('kube-apiserver')];
  if (!(await Promise.all(signs.map((path) => host.stat(path)))).some(Boolean)) return undefined;
  const ca = state.ca && (await host.readText(state.ca.path));
  // A missing CA is damage to this cluster; another CA is another cluster.
  return ca && !matchesPins(ca, state.ca?.pins ?? [], state.ca?.path) ? undefined : state;
}

export async function writeState(host: HostPort, state: NodeState): Promise<void> {
  if (state.status === 'unfinished')
    await host.ensureFile({ path: UNFINISHED_MARK, content: '', mode: 0o600, directoryMode: 0o700 });
  const content = `${JSON.stringify({ formatVersion: FORMAT_VERSION, ...state }, undefined, 2)}\n`;
  // Its proxy variables may hold a password.
  await host.ensureFile({ path: STATE_FILE, content, mode: 0o600, directoryMode: 0o700, secret: true });
  if (state.status === 'finished') await host.remove(UNFINISHED_MARK);
}

/** Leaves the node with no record, as kubeadm would. */
export async function removeState(host: HostPort): Promise<void> {
  await host.remove(STATE_FILE);
  await host.remove(UNFINISHED_MARK);
}

/** Reads the text of a record. */
export function parseState(text: string): NodeState {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    value = undefined;
  }
  const { formatVersion, ...state } = isRecord(value) ? value : { formatVersion: undefined };
  if (typeof formatVersion === 'number' && formatVersion > FORMAT_VERSION) {
    const message = `${STATE_FILE} has format ${formatVersion}, and this tkadm reads up to ${FORMAT_VERSION}`;
    throw new TkadmError({ code: 'newer-format', message, hint: 'Use the tkadm that wrote it, or a later one.' });
  }
  if (formatVersion === FORMAT_VERSION && isState(state)) return state;
  const hint = 'Put back a good copy, or move it away: tkadm then treats this node as one that kubeadm made.';
  throw new TkadmError({ code: 'invalid-state', message: `${STATE_FILE} is damaged`, hint });
}

function isState(value: unknown): value is NodeState {
  if (!isRecord(value)) return false;
  const { workflow, status, found, settings, phases, ca } = value;
  const hasGoodCa = ca === undefined || (isRecord(ca) && typeof ca.path === 'string' && Array.isArray(ca.pins));
  const isKnown =
    (workflow === 'init' || workflow === 'join' || workflow === 'restore') &&
    (status === 'unfinished' || status === 'finished');
  return isKnown && hasGoodCa && isRecord(found) && isRecord(settings) && Array.isArray(phases);
}
