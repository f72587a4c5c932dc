import { posix } from 'node:path';
import { messageOf, TkadmError } from '../../base/errors/error.js';
import { type Session, type SessionOptions, withSession } from '../../engine/session.js';
import type { Config } from '../../model/config/config.js';
import type { ResolvedCluster, ResolvedConfig } from '../../model/config/resolved.js';
import { manifestPath } from '../../model/paths.js';
import { readNodeConfig } from '../../node/observe/given-config.js';
import type { ObservedNode } from '../../node/observe/observe.js';
import { hasManifest, observeNode } from '../../node/observe/observe.js';
import { readClusterConfiguration } from '../../node/stored/cluster-config.js';
import type { HostPort } from '../../ports/host/port.js';
import { createKey } from '../archive/cipher.js';
import { refuseExternalEtcd } from './catalog.js';
import { presentTaints, saveNode } from './save.js';
import type { BackupSummary } from './summary.js';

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
    const { host, cluster, gate } = session;
    if (passphrase === '') throw emptyPassphrase();
    await checkDestination(host, file, overwrite);
    const observed = await observeNode(host);
    if (!hasManifest(observed, 'kube-apiserver')) throw observed.role === 'etcd' ? onEtcdNode() : notControlPlane();
    // Halfway through an upgrade or a renewal, the files would not belong together.
    await session.lock();
    const key = passphrase === undefined ? undefined : await createKey(passphrase);
    const config = await describeCluster(session, observed, options);
    const taints = options.config?.cluster ? config.node.taints : await presentTaints(cluster, config);
    const summary = await saveNode(session, { config, taints, file, key, overwrite });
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
  observed: ObservedNode,
  { config: given = {} }: BackupOptions,
): Promise<ResolvedConfig> {
  const stored = given.cluster ? undefined : await storedConfig(session);
  const config = await readNodeConfig(
    { ...session, given: stored ? ({ cluster: stored } as Config) : given },
    observed,
  );
  if (!observed.plan) refuseExternalEtcd(config.cluster);
  return config;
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
