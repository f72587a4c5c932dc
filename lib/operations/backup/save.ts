import { TkadmError } from '../../base/errors/error.js';
import type { PhaseContext } from '../../engine/phase.js';
import type { ResolvedConfig, Taint } from '../../model/config/resolved.js';
import { dumpClusterConfiguration } from '../../model/documents/stored.js';
import { requireEncryptionKey } from '../../node/credentials/hardening.js';
import type { EtcdPort } from '../../ports/etcd/port.js';
import type { ArchiveKey } from '../archive/cipher.js';
import type { Description } from '../archive/description.js';
import { writeArchive } from '../archive/write.js';
import { missingEssentials } from './catalog.js';
import { flawIn } from './contents.js';
import { withOwnEtcd } from './etcd-nodes.js';
import { gatherFiles } from './files.js';
import { type BackupSummary, summaryOf } from './summary.js';

export interface SaveOptions {
  readonly config: ResolvedConfig;
  readonly taints: readonly Taint[];
  readonly file: string;
  readonly key?: ArchiveKey;
  readonly overwrite: boolean;
  /** Takes the snapshot from this node's member, with or without quorum. */
  readonly mayBeStale?: boolean;
}

/** Writes this control plane's archive, inside a run that holds the lock. It writes none that restore would refuse. */
export async function saveNode(
  { host, etcd, report, clock }: Pick<PhaseContext, 'host' | 'etcd' | 'report' | 'clock'>,
  { config, taints, file, key, overwrite, mayBeStale }: SaveOptions,
): Promise<BackupSummary> {
  // Restore asks the same, but only once it has set the host's data aside, and it takes no other config.
  await requireEncryptionKey({ config, host });
  const own = { cluster: config.cluster, files: await gatherFiles(host, config.cluster, report) };
  const { cluster, files } = own.cluster.etcd.external ? await withOwnEtcd(host, config, own.files) : own;
  const missing = missingEssentials(cluster, files);
  if (missing.length > 0) throw incomplete(`This node lacks ${missing.join(', ')}`, 'Put that back');
  const flaw = flawIn(cluster, files);
  if (flaw) throw incomplete(`What there is to save ${flaw}`, 'Mend the manifest that uses it');

  const { name, criSocket, localAPIEndpoint } = config.node;
  const plainTaints = taints.map(({ key, value, effect }) => ({ key, value, effect }));
  const facts = {
    createdAt: clock.now().toISOString().replace(/\.\d+/, ''),
    cluster: dumpClusterConfiguration(cluster),
    node: { name, ...localAPIEndpoint, criSocket, taints: plainTaints },
    etcd: await describeEtcd(etcd),
  };
  let snapshotSize = 0;
  async function* snapshot(): AsyncGenerator<Buffer> {
    for await (const chunk of etcd.snapshot({ mayBeStale })) {
      snapshotSize += chunk.length;
      yield chunk;
    }
  }
  const content = (): AsyncIterable<Uint8Array> => writeArchive({ ...facts, files, snapshot: snapshot() }, key);
  await host.writeStream({ path: file, mode: 0o600, exclusive: !overwrite, content });
  return summaryOf({ ...facts, file, files, snapshotSize, isEncrypted: key !== undefined }, cluster);
}

async function describeEtcd(etcd: EtcdPort): Promise<Description['etcd']> {
  const { members } = await etcd.health();
  return {
    revision: `${Math.max(0, ...members.map(({ revision }) => Number(revision ?? 0)))}`,
    members: members.map(({ name, peerUrls }) => ({ name, peerUrls: [...peerUrls] })),
  };
}

function incomplete(fault: string, remedy: string): TkadmError {
  const message = `${fault}, so its backup could not be restored`;
  return new TkadmError({ code: 'incomplete-node', message, hint: `${remedy}, or back up another control plane.` });
}
