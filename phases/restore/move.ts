import { codeOf, TkadmError } from '../../lib/base/errors/error.js';
import type { HostPort } from '../../lib/ports/host/port.js';

/** The names of the files of etcd's write-ahead log. Their folder may hold more, or be a mount point. */
export async function logFilesIn(host: HostPort, folder: string): Promise<string[]> {
  return ((await host.list(folder)) ?? []).filter((name) => name.endsWith('.wal'));
}

/** Renames, or else copies and then deletes. */
export async function moveAcrossDisks(host: HostPort, from: string, to: string): Promise<void> {
  try {
    await host.move({ from, to });
  } catch (error) {
    if (!(error instanceof TkadmError && codeOf(error.cause) === 'EXDEV')) throw error;
    await copy(host, from, to);
    await host.remove(from);
  }
}

async function copy(host: HostPort, from: string, to: string): Promise<void> {
  const stat = await host.stat(from);
  if (stat?.type === 'file')
    await host.writeStream({ path: to, mode: stat.mode, content: () => host.readStream(from) });
  if (stat?.type !== 'directory') return;
  await host.ensureDirectory({ path: to, mode: stat.mode });
  for (const name of (await host.list(from)) ?? []) await copy(host, `${from}/${name}`, `${to}/${name}`);
}
