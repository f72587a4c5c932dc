import { type SessionOptions, withSession } from '../../engine/session.js';
import type { ResolvedCluster } from '../../model/config/resolved.js';
import { parseClusterConfiguration } from '../../model/documents/stored.js';
import type { HostPort } from '../../ports/host/port.js';
import { invalidArchive } from '../archive/errors.js';
import { type Archive, type ArchiveSource, openArchive } from '../archive/open.js';
import { refuseExternalEtcd } from './catalog.js';
import { flawIn } from './contents.js';
import { type BackupSummary, summaryOf } from './summary.js';

/** Which archive to check. */
export interface VerifyBackupOptions extends Omit<SessionOptions, 'dryRun' | 'kubeconfig'>, ArchiveSource {}

/** An archive that a control plane can be restored from. */
export interface Backup {
  readonly archive: Archive;
  readonly cluster: ResolvedCluster;
}

/** Checks a whole archive as a restore does, and says what it holds. It changes nothing and needs no cluster. */
export function verifyBackup(options: VerifyBackupOptions): Promise<BackupSummary> {
  return withSession(options, async ({ host }) => {
    const { archive, cluster } = await openBackup(host, options);
    return summaryOf(archive, cluster);
  });
}

export async function openBackup(host: HostPort, source: ArchiveSource): Promise<Backup> {
  const archive = await openArchive(host, source);
  const cluster = parseClusterConfiguration(archive.cluster);
  refuseExternalEtcd(cluster);
  const flaw = flawIn(cluster, archive.files);
  if (flaw) throw invalidArchive(archive.file, flaw);
  return { archive, cluster };
}

/** The content of one of the node's files. */
export function savedFile({ archive }: Backup, path: string): Buffer | undefined {
  return archive.files.find((file) => file.path === path)?.content;
}
