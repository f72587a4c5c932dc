// What an archive holds, in this order.

export const DESCRIPTION_ENTRY = 'backup.json';

/** A file of the node. */
export function fileEntry(path: string): string {
  return `files${path}`;
}

/** A tar gives each size before the content, and a snapshot's is not known until its end. So it comes in parts. */
export function snapshotEntry(part: number): string {
  return `etcd/snapshot.db.${String(part).padStart(6, '0')}`;
}

export const CHECKSUMS_ENTRY = 'SHA256SUMS';

/** As `sha256sum --check` reads it. */
export function checksumLine(digest: string, entry: string): string {
  return `${digest}  ${entry}\n`;
}

export const SNAPSHOT_PART_SIZE: number = 2 ** 20;
/** All but the snapshot is held in memory, and may together be this large. */
export const MOST_FILE_BYTES: number = 32 * 2 ** 20;
