import { TkadmError } from '../../../lib/base/errors/error.js';
import { SHARED_ENCRYPTION_KEY } from '../../../lib/model/catalogs/shared.js';
import type { ResolvedCluster } from '../../../lib/model/config/resolved.js';
import { ENCRYPTION_FLAG, ownFile } from '../../../lib/model/hardening/flags.js';
import { keyDigest } from '../../../lib/node/stored/key-record.js';
import type { Planned } from './planned.js';

/**
 * Refuses a file whose key to Secrets is not the one that a cluster uses, unless the host has its own. With another,
 * its API server could read none of the others' Secrets, nor they any of its.
 */
export async function requireClustersKey(
  { context, opened }: Planned,
  cluster: ResolvedCluster,
  recordedDigest: () => Promise<string | undefined>,
): Promise<void> {
  const [path, planned] = [ownFile(cluster, ENCRYPTION_FLAG), opened.get(SHARED_ENCRYPTION_KEY)];
  if (!path || planned === undefined || (await context.host.stat(path))) return;
  if ((await recordedDigest()) === keyDigest(planned)) return;
  throw new TkadmError({
    code: 'missing-encryption-key',
    message: 'The key to Secrets in this planned file is not the one that the cluster has on record',
    hint: `Copy ${path} to this host from another control plane or a backup, and run the same command again.`,
  });
}
