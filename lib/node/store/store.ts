// Which of a node's records still count. `kubeadm reset` leaves them behind, but empties the kubelet's folder, so tkadm
// keeps a mark there. The CA plays no part: replacing it does not make another node.

import { valueAt } from '../../base/yaml/value.js';
import { KUBELET_CONFIG, KUBELET_DIRECTORY, KUBELET_FLAGS, kubeconfigPath, manifestPath } from '../../model/paths.js';
import { caPins, matchesPins } from '../../model/pki/pins.js';
import { embedFiles, readStored } from '../../ports/files/kubeconfigs.js';
import type { FileReader, Files } from '../../ports/host/files.js';
import { PRIVATE_FILE, type RecordFormat, readRecord, tryParseJson } from '../../ports/host/records.js';
import { DEFERRED, type NodeRecord, PLAN, RECORDS, STATE } from './records.js';

const NODE_MARK = `${KUBELET_DIRECTORY}/tkadm-node`;
const KUBELET_KEYS = `${KUBELET_DIRECTORY}/pki`;

/** The records that a reset removes. */
export const RESET_RECORDS: readonly NodeRecord[] = RECORDS.filter(({ reset }) => reset === 'remove');

/** Nothing if there is no such record, or the node was reset since. It never writes. */
export async function recall<Content>(
  files: FileReader,
  record: NodeRecord & RecordFormat<Content>,
): Promise<Content | undefined> {
  const content = await readRecord(files, record);
  return content && !(await isStale(files, record)) ? content : undefined;
}

/** Writes a record. A node without the mark first loses its stale records, which the mark would make count again. */
export async function remember(files: Files, { path }: NodeRecord, content: string): Promise<void> {
  await markNode(files, RESET_RECORDS);
  await files.ensureFile({ path, content, ...PRIVATE_FILE });
}

/** Sets the mark again after a repair, which may have replaced every file that showed that the records still count. */
export async function keepRecords(files: Files): Promise<void> {
  const isFormat1 = await Promise.all(RESET_RECORDS.map(async (each) => (await peek(files, each)).version === 1));
  // Only in format 1 can a stale record lie beside a state that counts.
  await markNode(
    files,
    RESET_RECORDS.filter((record, index) => isFormat1[index] && record !== STATE),
  );
}

async function markNode(files: Files, suspects: readonly NodeRecord[]): Promise<void> {
  if (await files.stat(NODE_MARK)) return;
  for (const record of suspects) if (await isStale(files, record)) await files.remove(record.path);
  await files.ensureFile({ path: NODE_MARK, content: '', mode: 0o600, directoryMode: 0o700 });
}

/** Whether the node was reset after this record was written. A damaged record is not stale: its reader reports it. */
export async function isStale(files: FileReader, record: NodeRecord): Promise<boolean> {
  // These are written early in the run that the state describes, and share its fate.
  if (record === PLAN || record === DEFERRED) return isStale(files, STATE);
  const { version, value } = await peek(files, record);
  if (version === undefined || (await files.stat(NODE_MARK)) || (await hasOlderFile(files, record))) return false;
  return version !== 1 || !(await namesThisCa(files, value));
}

async function peek(files: FileReader, { path }: NodeRecord): Promise<{ version: unknown; value: unknown }> {
  const value = tryParseJson((await files.readText(path)) ?? '');
  return { version: valueAt(value, ['formatVersion']), value };
}

/** Every reset deletes these files, so one that is older than the record proves that there was none. */
async function hasOlderFile(files: FileReader, record: NodeRecord): Promise<boolean> {
  const keys = ((await files.list(KUBELET_KEYS)) ?? []).filter((name) => name.startsWith('kubelet-client-'));
  const paths = [kubeconfigPath('kubelet'), manifestPath('kube-apiserver'), KUBELET_CONFIG, KUBELET_FLAGS];
  const [written, ...times] = await Promise.all(
    [record.path, ...paths, ...[...keys, 'kubelet.key'].map((name) => `${KUBELET_KEYS}/${name}`)].map(
      async (path) => (await files.stat(path))?.modifiedAt,
    ),
  );
  return written !== undefined && times.some((time) => time !== undefined && time < written);
}

/** Format 1 had no mark, and named the cluster by its CA's pins. */
async function namesThisCa(files: FileReader, value: unknown): Promise<boolean> {
  const pins = valueAt(value, ['cluster']);
  if (Array.isArray(pins)) {
    const stored = await readStored(files, kubeconfigPath('kubelet'));
    const entry = stored && (await embedFiles({ ...stored.entry, user: {} }, files, stored.path));
    const data = entry?.cluster['certificate-authority-data'];
    return Boolean(data && caPins(Buffer.from(data, 'base64').toString()).some((pin) => pins.includes(pin)));
  }
  const { ca } = STATE.schema().safeParse(value).data ?? {};
  const pem = ca && (await files.readText(ca.path));
  // A missing CA is damage to this cluster.
  return !pem || matchesPins(pem, ca.pins, ca.path);
}

/** The records that a backup takes from this node. */
export async function recordsToBackUp(files: FileReader): Promise<{ path: string; use: 'replace' | 'reference' }[]> {
  const wanted = await Promise.all(
    RECORDS.map(async (record) => {
      const { path, backup: use } = record;
      if (use === 'omit' || (await isStale(files, record))) return [];
      return record === STATE && (await readRecord(files, STATE))?.status !== 'finished' ? [] : [{ path, use }];
    }),
  );
  return wanted.flat();
}

export function isRecordPath(path: string): boolean {
  return RECORDS.some((record) => record.path === path);
}
