import { TkadmError } from '../../base/errors/error.js';
import type { PhaseContext } from '../../engine/phase.js';
import { argValue } from '../../model/config/derived.js';
import {
  admissionDocument,
  auditPolicy,
  generateEncryptionDocument,
  plainEncryptionDocument,
} from '../../model/hardening/documents.js';
import {
  ADMISSION_FLAG,
  AUDIT_FLAG,
  AUDIT_MOUNT,
  admissionFile,
  ENCRYPTION_FLAG,
  encryptionFile,
  ownFile,
  resolveHardening,
} from '../../model/hardening/flags.js';
import { manifestPath } from '../../model/paths.js';
import type { WantedFile } from '../../ports/host/files.js';

type NodeOnHost = Pick<PhaseContext, 'config' | 'host'>;

const PRIVATE = { mode: 0o600, directoryMode: 0o700 };

/** Makes the key that encrypts Secrets, if the cluster wants one and has never had one. */
export async function ensureEncryptionKey({ config, host }: NodeOnHost): Promise<void> {
  const path = ownFile(config.cluster, ENCRYPTION_FLAG);
  if (!path || (await host.stat(path))) return;
  // A node that joins or is planned gets it from elsewhere, and one whose API server has used it has lost it.
  const wasUsed = (await host.readText(manifestPath('kube-apiserver')))?.includes(path);
  if (config.node.join || config.given.plan || wasUsed) throw missingKey(path);
  await host.ensureDirectory({ path: config.cluster.certificatesDir, mode: 0o755 });
  await host.ensureFile({ path, content: generateEncryptionDocument(), ...PRIVATE, policy: 'create', secret: true });
}

/** Fails unless an API server with this config can read the cluster's Secrets. It writes nothing. */
export async function requireEncryptionKey({ config, host }: NodeOnHost): Promise<void> {
  const path = ownFile(config.cluster, ENCRYPTION_FLAG);
  if (path && !(await host.stat(path))) throw missingKey(path);
  await refuseUnusedKey({ config, host });
}

/** Fails if this host has a key to Secrets, and the config leaves encryption out. */
export async function refuseUnusedKey({ config, host }: NodeOnHost): Promise<void> {
  if (argValue(config.cluster.apiServer.extraArgs, ENCRYPTION_FLAG) !== undefined) return;
  const unused = encryptionFile(config.cluster);
  if (!(await host.stat(unused).catch(() => undefined))) return;
  if ((await host.readText(unused).catch(() => undefined)) === plainEncryptionDocument()) return;
  throw new TkadmError({
    code: 'encryption-in-use',
    message: `Secrets are encrypted with the key in ${unused}, and an API server with this config could read none of them`,
    hint: 'Give a config whose TkadmConfiguration keeps hardening.encryptSecrets on. Only if no Secret is encrypted with that key, move the file away.',
  });
}

/** Writes the files that the API server's hardening flags name. The key is only required. */
export async function ensureHardeningFiles(context: NodeOnHost): Promise<void> {
  const { config, host } = context;
  await requireEncryptionKey(context);
  for (const file of await hardeningFiles(context)) await host.ensureFile(file);
  if (config.cluster.apiServer.extraVolumes?.some(({ name }) => name === AUDIT_MOUNT.name))
    await host.ensureDirectory({ path: AUDIT_MOUNT.hostPath, mode: 0o700 });
}

async function hardeningFiles({ config: { cluster, given }, host }: NodeOnHost): Promise<WantedFile[]> {
  const audit = ownFile(cluster, AUDIT_FLAG);
  const files = audit ? [{ path: audit, content: auditPolicy(), ...PRIVATE }] : [];
  const admission = ownFile(cluster, ADMISSION_FLAG);
  const { podSecurity } = resolveHardening(given.tkadm);
  if (podSecurity && admission === admissionFile(cluster, podSecurity))
    return [...files, { path: admission, content: admissionDocument(podSecurity), ...PRIVATE }];
  if (!admission || (await host.stat(admission))) return files;
  throw new TkadmError({
    code: 'missing-hardening-file',
    message: `The API server's flags name ${admission}, which is not here and which the hardening settings do not make`,
    hint: 'Copy it from another control plane, or run `tkadm apply --config FILE` there with the TkadmConfiguration.',
  });
}

function missingKey(path: string): TkadmError {
  return new TkadmError({
    code: 'missing-encryption-key',
    message: `${path}, the key to the cluster's Secrets, is not on this node`,
    hint: 'Copy it from another control plane or a backup: a new one would open nothing. Only for a new cluster, run the phase certs first.',
  });
}
