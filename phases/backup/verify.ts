import { invalidArchive } from '../../lib/backup/errors.js';
import { type Archive, type ArchiveSource, openArchive } from '../../lib/backup/open.js';
import { hostVolumes, isInside, parsePod } from '../../lib/backup/pods.js';
import type { ResolvedCluster } from '../../lib/config/resolved.js';
import { parseClusterConfiguration } from '../../lib/config/stored.js';
import type { HostPort } from '../../lib/host/port.js';
import { KUBERNETES_DIRECTORY, MANIFESTS_DIRECTORY } from '../../lib/node/paths.js';
import { type SessionOptions, withSession } from '../../lib/workflow/session.js';
import { missingEssentials, refuseExternalEtcd } from './catalog.js';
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
  const { file, files } = archive;
  const cluster = parseClusterConfiguration(archive.cluster);
  refuseExternalEtcd(cluster);
  const missing = missingEssentials(cluster, files);
  if (missing.length > 0) throw invalidArchive(file, `lacks ${missing.join(', ')}`);

  const folders = [KUBERNETES_DIRECTORY, cluster.certificatesDir];
  for (const { path, content } of files.filter((saved) => isInside(saved.path, MANIFESTS_DIRECTORY))) {
    const pod = parsePod(content);
    if (!pod) throw invalidArchive(file, `holds ${path}, which does not describe a pod`);
    folders.push(...hostVolumes(pod).map((volume) => volume.path));
  }
  const stray = files.find(({ path, use }) => use !== 'reference' && !folders.some((folder) => isInside(path, folder)));
  if (stray)
    throw invalidArchive(file, `holds ${stray.path}, which is outside the control plane's folders and volumes`);
  return { archive, cluster };
}

/** The content of one of the node's files. */
export function savedFile({ archive }: Backup, path: string): Buffer | undefined {
  return archive.files.find((file) => file.path === path)?.content;
}
