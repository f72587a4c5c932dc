import type { ResolvedCluster } from '../../model/config/resolved.js';
import type { Archive } from '../archive/open.js';

/** What an archive holds. Nothing in it is secret. */
export interface BackupSummary {
  readonly file: string;
  readonly isEncrypted: boolean;
  /** RFC 3339. */
  readonly createdAt: string;
  readonly clusterName: string;
  readonly kubernetesVersion: string;
  /** The control plane that it was taken on. */
  readonly nodeName: string;
  readonly advertiseAddress: string;
  /** In bytes, before compression. */
  readonly snapshotSize: number;
  /** The paths of that node's files. */
  readonly files: readonly string[];
}

export function summaryOf(
  archive: Pick<Archive, 'file' | 'isEncrypted' | 'createdAt' | 'node' | 'snapshotSize' | 'files'>,
  { clusterName, kubernetesVersion }: ResolvedCluster,
): BackupSummary {
  const { file, isEncrypted, createdAt, node, snapshotSize } = archive;
  const files = archive.files.map(({ path }) => path);
  const { name: nodeName, advertiseAddress } = node;
  return {
    file,
    isEncrypted,
    createdAt,
    clusterName,
    kubernetesVersion,
    nodeName,
    advertiseAddress,
    snapshotSize,
    files,
  };
}
