// Files in which tkadm remembers something about this node.

import * as z from 'zod/mini';
import { TkadmError } from '../../base/errors/error.js';
import { kubeconfigPath } from '../../model/paths.js';
import { caPins } from '../../model/pki/pins.js';
import { embedFiles, readStored } from '../../ports/files/kubeconfigs.js';
import type { FileReader, Files } from '../../ports/host/files.js';

/** Where a record is kept, and in what format. */
export interface RecordFile<Content> {
  readonly path: string;
  readonly formatVersion: number;
  readonly schema: z.ZodMiniType<Content>;
}

const envelope = z.object({ formatVersion: z.number(), cluster: z.optional(z.array(z.string())) });

/** Nothing if there is none, or if it is of an earlier cluster: `kubeadm reset` leaves these files behind. */
export async function readRecord<Content>(files: FileReader, file: RecordFile<Content>): Promise<Content | undefined> {
  const { path, schema } = file;
  const text = await files.readText(path);
  if (text === undefined) return undefined;
  const value = tryParseJson(text);
  const { formatVersion = 0, cluster = [] } = envelope.safeParse(value).data ?? {};
  if (formatVersion > file.formatVersion) {
    const message = `${path} has format ${formatVersion}, and this tkadm reads up to ${file.formatVersion}`;
    throw new TkadmError({ code: 'newer-format', message, hint: 'Use the tkadm that wrote it, or a later one.' });
  }
  const content = schema.safeParse(value);
  if (formatVersion !== file.formatVersion || !content.success) {
    const hint = 'Put back a good copy, or move it away to go on without it.';
    throw new TkadmError({ code: 'invalid-state', message: `${path} is damaged`, hint });
  }
  return (await clusterPins(files)).some((pin) => cluster.includes(pin)) ? content.data : undefined;
}

export async function writeRecord<Content>(files: Files, file: RecordFile<Content>, content: Content): Promise<void> {
  const record = { formatVersion: file.formatVersion, cluster: await clusterPins(files), ...content };
  const text = `${JSON.stringify(record, undefined, 2)}\n`;
  await files.ensureFile({ path: file.path, content: text, mode: 0o600, directoryMode: 0o700, secret: true });
}

/** The CAs that this node's kubelet trusts. */
async function clusterPins(files: FileReader): Promise<string[]> {
  const stored = await readStored(files, kubeconfigPath('kubelet'));
  const entry = stored && (await embedFiles({ ...stored.entry, user: {} }, files, stored.path));
  const data = entry?.cluster['certificate-authority-data'];
  return data ? caPins(Buffer.from(data, 'base64').toString()) : [];
}

function tryParseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
