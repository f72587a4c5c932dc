import { posix } from 'node:path';
import type { V1Node } from '@kubernetes/client-node';
import { createKey } from '../../lib/backup/cipher.js';
import type { Description } from '../../lib/backup/description.js';
import { writeArchive } from '../../lib/backup/write.js';
import { nodeRef } from '../../lib/cluster/objects.js';
import type { Config } from '../../lib/config/config.js';
import type { ResolvedCluster, ResolvedConfig } from '../../lib/config/resolved.js';
import { dumpClusterConfiguration } from '../../lib/config/stored.js';
import { messageOf, TkadmError } from '../../lib/errors/error.js';
import { requireEncryptionKey } from '../../lib/hardening/files.js';
import type { HostPort } from '../../lib/host/port.js';
import { manifestPath } from '../../lib/node/paths.js';
import { readClusterConfiguration, readNodeConfig } from '../../lib/node/stored-config.js';
import { etcdNodeRecord, readPlanRecord } from '../../lib/plan/record.js';
import { type Session, type SessionOptions, withSession } from '../../lib/workflow/session.js';
import { missingEssentials, refuseExternalEtcd } from './catalog.js';
import { withOwnEtcd } from './etcd-nodes.js';
import { gatherFiles } from './files.js';
import { type BackupSummary, summaryOf } from './summary.js';

/** Where to write a backup, and how. */
export interface BackupOptions extends SessionOptions {
  /** The archive's path on the host. Its folder must exist. */
  readonly file: string;
  /** Encrypts the archive. */
  readonly passphrase?: string;
  /** Replaces a file that is there, once the new archive is whole. */
  readonly overwrite?: boolean;
  /** With a `cluster`, it is saved in place of the stored config, and the API server is not needed. */
  readonly config?: Config;
}

/** What was saved. In a dry run no snapshot is taken, and its size is 0. */
export interface BackupResult extends BackupSummary {
  readonly dryRun: boolean;
}

const API_TIMEOUT = 10_000;

/** Writes one archive of a control plane: an etcd snapshot, the PKI, the config and the files that its flags name. */
export function backup(options: BackupOptions): Promise<BackupResult> {
  const { file, passphrase, overwrite = false } = options;
  return withSession({ ...options, apiTimeout: API_TIMEOUT }, async (session) => {
    const { host, etcd, gate } = session;
    if (passphrase === '') throw emptyPassphrase();
    await checkDestination(host, file, overwrite);
    if (!(await host.stat(manifestPath('kube-apiserver'))))
      throw (await etcdNodeRecord(host)) ? onEtcdNode() : notControlPlane();
    // Halfway through an upgrade or a renewal, the files would not belong together.
    await session.lock();
    const key = passphrase === undefined ? undefined : await createKey(passphrase);
    const { config, node } = await describeCluster(session, options);
    // Restore asks the same, but only once it has set the host's data aside, and it takes no other config.
    await requireEncryptionKey({ config, host });
    const own = { cluster: config.cluster, files: await gatherFiles(host, config.cluster, gate.report) };
    const { cluster, files } = own.cluster.etcd.external ? await withOwnEtcd(host, config, own.files) : own;
    const missing = missingEssentials(cluster, files);
    if (missing.length > 0) throw incomplete(missing);

    const createdAt = gate.clock.now().toISOString().replace(/\.\d+/, '');
    const facts = { createdAt, cluster: dumpClusterConfiguration(cluster), node, etcd: await describeEtcd(session) };
    let snapshotSize = 0;
    async function* snapshot(): AsyncGenerator<Buffer> {
      for await (const chunk of etcd.snapshot()) {
        snapshotSize += chunk.length;
        yield chunk;
      }
    }
    const content = (): AsyncIterable<Uint8Array> => writeArchive({ ...facts, files, snapshot: snapshot() }, key);
    await host.writeStream({ path: file, mode: 0o600, exclusive: !overwrite, content });
    const summary = summaryOf({ ...facts, file, files, snapshotSize, isEncrypted: key !== undefined }, cluster);
    return { ...summary, dryRun: gate.dryRun };
  });
}

async function checkDestination(host: HostPort, file: string, overwrite: boolean): Promise<void> {
  const type = (await host.stat(file))?.type;
  if (type === 'file' && !overwrite) {
    const hint = 'Choose another name, or pass --overwrite.';
    throw new TkadmError({ code: 'file-exists', message: `${file} already exists, and was left alone`, hint });
  }
  const hasFolder = !file.endsWith('/') && (await host.stat(posix.dirname(file)))?.type === 'directory';
  if (type ? type === 'file' : hasFolder) return;
  const message = `Cannot write ${file}: ${type ? 'it is not a plain file' : 'its folder does not exist'}`;
  throw new TkadmError({ code: 'unwritable-file', message, hint: 'Name a file in a folder that exists.' });
}

async function describeCluster(
  session: Session,
  { config: given = {} }: BackupOptions,
): Promise<{ config: ResolvedConfig; node: Description['node'] }> {
  const { host, gate } = session;
  const stored = given.cluster ? undefined : await storedConfig(session);
  const context = { host, cluster: session.cluster, report: gate.report, signal: gate.signal, options: {} };
  const config = await readNodeConfig({ ...context, given: stored ? ({ cluster: stored } as Config) : given });
  if (!(await readPlanRecord(host))) refuseExternalEtcd(config.cluster);
  const { name, criSocket, localAPIEndpoint } = config.node;
  const taints = stored ? await presentTaints(session, config) : config.node.taints;
  const plainTaints = taints.map(({ key, value, effect }) => ({ key, value, effect }));
  return { config, node: { name, ...localAPIEndpoint, criSocket, taints: plainTaints } };
}

/** Defaults are no stand-in here: they would restore another cluster than this one. */
async function storedConfig({ cluster }: Session): Promise<ResolvedCluster> {
  try {
    return await readClusterConfiguration(cluster);
  } catch (cause) {
    if (!(cause instanceof TkadmError) || cause.code === 'unreadable-file') throw cause;
    const hint = "While etcd is up, a backup needs no API server: give the cluster's config file with --config.";
    const message = `Cannot read the cluster's config. ${messageOf(cause)}`;
    throw new TkadmError({ code: cause.code, message, hint, problems: cause.problems, cause });
  }
}

/** Those that someone chose, rather than those that tell of the Node's condition. */
async function presentTaints({ cluster }: Session, { node }: ResolvedConfig): Promise<Description['node']['taints']> {
  const registered = await cluster.get<V1Node>(nodeRef(node.name));
  if (!registered) return [...node.taints];
  return (registered.spec?.taints ?? []).filter(({ key }) => !/^node\.(cloudprovider\.)?kubernetes\.io\//.test(key));
}

async function describeEtcd({ etcd }: Session): Promise<Description['etcd']> {
  const { members } = await etcd.health();
  return {
    revision: `${Math.max(0, ...members.map(({ revision }) => Number(revision ?? 0)))}`,
    members: members.map(({ name, peerUrls }) => ({ name, peerUrls: [...peerUrls] })),
  };
}

function emptyPassphrase(): TkadmError {
  const hint = 'Give one, or give none at all for an archive that is not encrypted.';
  return new TkadmError({ code: 'passphrase-needed', message: 'The passphrase is empty', hint });
}

function notControlPlane(): TkadmError {
  const message = `This host is not a control plane: it has no ${manifestPath('kube-apiserver')}`;
  return new TkadmError({
    code: 'not-a-control-plane',
    message,
    hint: 'Run this on any control plane of the cluster.',
  });
}

function onEtcdNode(): TkadmError {
  const message = "This is an etcd node, which lacks the cluster's keys that a restore needs";
  const hint = "Run this on a planned control plane. Its archive holds the etcd nodes' data.";
  return new TkadmError({ code: 'not-a-control-plane', message, hint });
}

function incomplete(missing: readonly string[]): TkadmError {
  const message = `This node lacks ${missing.join(', ')}, so its backup could not be restored`;
  return new TkadmError({ code: 'incomplete-node', message, hint: 'Put that back, or back up another control plane.' });
}
