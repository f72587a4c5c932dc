import { posix } from 'node:path';
import { TkadmError } from '../../base/errors/error.js';
import { type SessionOptions, withSession } from '../../engine/session.js';
import type { Config } from '../../model/config/config.js';
import { manifestPath } from '../../model/paths.js';
import { readNodeConfig } from '../../node/observe/given-config.js';
import { hasManifest, observeNode } from '../../node/observe/observe.js';
import { notingDraft } from '../../node/store/draft.js';
import type { HostPort } from '../../ports/host/port.js';
import { createKey } from '../archive/cipher.js';
import { passphraseToSeal } from '../archive/passphrase.js';
import { refuseExternalEtcd } from './catalog.js';
import { saveNode } from './save.js';
import { checkQuorum, readStoredFacts } from './source.js';
import type { BackupSummary } from './summary.js';

/** Where to write a backup, and how. */
export interface BackupOptions extends SessionOptions {
  /** The archive's path on the host, which is not the caller's machine if `host` is another. Its folder must exist. */
  readonly file: string;
  /** Encrypts the archive. It is text, or the bytes of a text file whose first line is the passphrase. */
  readonly passphrase?: string | Uint8Array;
  /** Replaces a file that is there, once the new archive is whole. */
  readonly overwrite?: boolean;
  /** With a `cluster`, it is saved in place of the stored config. */
  readonly config?: Config;
}

/** What was saved. In a dry run no snapshot is taken, and its size is 0. */
export interface BackupResult extends BackupSummary {
  readonly dryRun: boolean;
  /** If false, the snapshot is what one member had, and may lack the last writes. */
  readonly hadQuorum: boolean;
}

const API_TIMEOUT = 10_000;

/** Writes one archive of a control plane: an etcd snapshot, the PKI, the config and the files that its flags name. */
export function backup(options: BackupOptions): Promise<BackupResult> {
  const { file, passphrase, overwrite = false } = options;
  return withSession({ ...options, apiTimeout: API_TIMEOUT }, async (session) => {
    const { host, gate } = session;
    const secret = passphrase === undefined ? undefined : passphraseToSeal(passphrase);
    await checkDestination(host, file, overwrite);
    const observed = await observeNode(host);
    if (!hasManifest(observed, 'kube-apiserver')) throw observed.role === 'etcd' ? onEtcdNode() : notControlPlane();
    // Halfway through an upgrade or a renewal, the files would not belong together.
    await session.lock();
    const key = secret === undefined ? undefined : await createKey(secret);
    const { config: given = {} } = options;
    if (!observed.plan) refuseExternalEtcd(observed.cluster);
    const hasQuorum = await checkQuorum(session);
    const stored = given.cluster ? undefined : await readStoredFacts(session, observed, hasQuorum);
    const config = await readNodeConfig({ ...session, given: stored ? { cluster: stored.cluster } : given }, observed);
    if (!observed.plan) refuseExternalEtcd(config.cluster);
    const saving = {
      config,
      taints: stored?.taints ?? config.node.taints,
      file,
      key,
      overwrite,
      mayBeStale: !hasQuorum,
    };
    const summary = await notingDraft(host, file, () => saveNode(session, saving));
    return { ...summary, dryRun: gate.dryRun, hadQuorum: hasQuorum };
  });
}

async function checkDestination(host: HostPort, file: string, overwrite: boolean): Promise<void> {
  const type = (await host.stat(file))?.type;
  if (type === 'file' && !overwrite) {
    const hint = 'Choose another name, or set the option `overwrite`.';
    throw new TkadmError({ code: 'file-exists', message: `${file} already exists, and was left alone`, hint });
  }
  const hasFolder = !file.endsWith('/') && (await host.stat(posix.dirname(file)))?.type === 'directory';
  if (type ? type === 'file' : hasFolder) return;
  const message = `Cannot write ${file}: ${type ? 'it is not a plain file' : 'its folder does not exist'}`;
  throw new TkadmError({ code: 'unwritable-file', message, hint: 'Name a file in a folder that exists.' });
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
