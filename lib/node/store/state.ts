import { isDeepStrictEqual } from 'node:util';
import type { FoundDefaults } from '../../model/documents/resolve.js';
import { KUBELET_DIRECTORY, kubeconfigPath, manifestPath } from '../../model/paths.js';
import { caPins } from '../../model/pki/pins.js';
import type { HostPort } from '../../ports/host/port.js';
import { parseRecord, printRecord } from '../../ports/host/records.js';
import { STATE } from './records.js';
import { keepRecords, recall, remember } from './store.js';

export const STATE_FILE = STATE.path;
/** It lies where `kubeadm reset` removes it, so an unfinished record cannot claim what another tool made later. */
const UNFINISHED_MARK = `${KUBELET_DIRECTORY}/tkadm-unfinished`;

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
  /** The CA that the node trusts. If that file is lost, join checks the cluster against these pins. */
  readonly ca?: { readonly path: string; readonly pins: readonly string[] };
}

/** The record of the earlier run, unless there is none or the node has been reset since. */
export async function readState(host: HostPort): Promise<NodeState | undefined> {
  const state = await recall(host, STATE);
  if (!state) return undefined;
  // Repairing a kubelet's certificate begins with deleting kubelet.conf.
  const signs =
    state.status === 'unfinished' ? [UNFINISHED_MARK] : [kubeconfigPath('kubelet'), manifestPath('kube-apiserver')];
  if (!(await Promise.all(signs.map((path) => host.stat(path)))).some(Boolean)) return undefined;
  const pem = state.ca && (await host.readText(state.ca.path));
  // The CA may have been replaced since.
  return state.ca && pem ? { ...state, ca: { ...state.ca, pins: caPins(pem, state.ca.path) } } : state;
}

export async function writeState(host: HostPort, state: NodeState): Promise<void> {
  const content = printRecord(STATE, STATE.schema().parse(state));
  if (state.status === 'unfinished') {
    await host.ensureFile({ path: UNFINISHED_MARK, content: '', mode: 0o600, directoryMode: 0o700 });
    return remember(host, STATE, content);
  }
  // A run that only checked the node does not even bring the record's format up to date.
  const isRewrite = (await host.readText(STATE_FILE)) !== content;
  if (!isRewrite || !isDeepStrictEqual(await readState(host), parseState(content))) {
    await keepRecords(host);
    await remember(host, STATE, content);
  }
  await host.remove(UNFINISHED_MARK);
}

/** Leaves the node with no record, as kubeadm would. */
export async function removeState(host: HostPort): Promise<void> {
  await host.remove(STATE_FILE);
  await host.remove(UNFINISHED_MARK);
}

/** Reads the text of a record. */
export function parseState(text: string): NodeState {
  return parseRecord(STATE, text);
}
