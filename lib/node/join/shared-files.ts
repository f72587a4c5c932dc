// The certificates and keys that all control planes share, as a joining one gets them.

import type { V1Secret } from '@kubernetes/client-node';
import { codeOf, TkadmError } from '../../base/errors/error.js';
import { dumpYaml } from '../../base/yaml/dump.js';
import type { PhaseContext } from '../../engine/phase.js';
import { baseOf, CLUSTER_CA } from '../../model/catalogs/certificates.js';
import {
  modeOfShared,
  SHARED_ENCRYPTION_KEY,
  SHARED_SECRET,
  type SharedFile,
  sharedFiles,
  unseal,
} from '../../model/catalogs/shared.js';
import type { Config } from '../../model/config/config.js';
import { documentOf } from '../../model/kubeconfig/document.js';
import { caPins, matchesPins } from '../../model/pki/pins.js';
import { hasEtcdNodes } from '../../model/plan/nodes.js';
import { unsealAll } from '../../model/plan/sealing.js';
import { missingSharedFiles } from '../credentials/authority.js';
import { discoveredCa, joinSettings, otherCa } from './settings.js';

const UPLOAD_AGAIN =
  'Run `tkadm init phase upload-certs --upload-certs` on a control plane, and join with the key that it prints.';

export async function writeSharedFiles({ host }: PhaseContext, contents: ReadonlyMap<string, string>): Promise<void> {
  for (const [path, content] of contents) {
    const mode = modeOfShared(content);
    await host.ensureFile({ path, content, mode, policy: 'create', secret: true });
  }
}

/**
 * The shared files as they are to be on this node, by path: those on its disk, and those that its certificate key
 * opens. It writes nothing, and fails if any is missing or is another cluster's.
 */
export async function gatherSharedFiles(context: PhaseContext): Promise<Map<string, string>> {
  const { config, host, history } = context;
  // With a plan's own etcd nodes, a control plane has etcd's CA and issues its own client certificate.
  const etcd = hasEtcdNodes(config.given) ? {} : config.cluster.etcd;
  const files = sharedFiles({ ...config.cluster, etcd }).filter(({ path }) => path);
  const own = await Promise.all(files.map(({ path }) => host.readText(path)));
  // The Secret may have expired since an earlier run fetched it.
  const isFetched = history !== 'none' && files.every(({ isOptional }, index) => isOptional || own[index]);
  const { certificateKey } = config.node;
  const uploaded = certificateKey === undefined || isFetched ? undefined : await download(context, certificateKey);

  const contents = new Map<string, string>();
  for (const [index, file] of files.entries()) {
    const [mine, theirs] = [own[index], uploaded?.get(file.name)];
    if (mine !== undefined && theirs !== undefined && !agree(config.given, file, mine, theirs))
      throw otherCa(file.path);
    const content = mine ?? theirs;
    if (content !== undefined) contents.set(file.path, content);
  }
  const missing = files.filter(({ path, isOptional }) => !isOptional && !contents.has(path));
  if (missing.length > 0) throw missingSharedFiles(missing.map(({ path }) => path));
  const caPath = `${baseOf(CLUSTER_CA, config.cluster)}.crt`;
  if (!matchesPins(contents.get(caPath) ?? '', caPins(discoveredCa(context)))) throw otherCa(caPath);
  return contents;
}

/** Whether a file on this host may stay, in the place of the one that came for it. */
export function agree({ plan }: Config, { name, mayDiffer }: SharedFile, mine: string, theirs: string): boolean {
  // The cluster may have got another key to its Secrets since the plan was made.
  if (plan?.sealed && name === SHARED_ENCRYPTION_KEY) return true;
  if (mayDiffer || mine.trim() === theirs.trim()) return true;
  return name.endsWith('.crt') && matchesPins(mine, caPins(theirs));
}

async function download(context: PhaseContext, certificateKey: string): Promise<Map<string, string>> {
  if (context.config.given.plan?.sealed) return unsealAll(context.config.given, certificateKey);
  const kubeconfig = dumpYaml(documentOf(joinSettings(context).discovered));
  // Where nothing was ever uploaded, the right to read the Secret is missing too.
  const secret = await context.cluster
    .using({ kubeconfig })
    .get<V1Secret>(SHARED_SECRET)
    .catch((error) => {
      if (codeOf(error) !== 'forbidden') throw error;
    });
  if (!secret) {
    const message =
      'The cluster holds no certificates for this token: they were never uploaded, or have expired, as they do after two hours';
    throw new TkadmError({ code: 'certificates-not-uploaded', message, hint: UPLOAD_AGAIN });
  }
  const opened = new Map<string, string>();
  for (const [name, value] of Object.entries(secret.data ?? {})) {
    if (!value) continue;
    const content = unseal(Buffer.from(value, 'base64'), certificateKey);
    if (!content) {
      const message =
        'The certificate key does not open the uploaded certificates: it is mistyped, or from an earlier upload';
      throw new TkadmError({ code: 'wrong-certificate-key', message, hint: UPLOAD_AGAIN });
    }
    opened.set(name, content.toString());
  }
  return opened;
}
