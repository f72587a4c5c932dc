import type { V1Secret } from '@kubernetes/client-node';
import { together } from '../lib/base/effects/together.js';
import { codeOf, TkadmError } from '../lib/base/errors/error.js';
import { definePhase, type Phase, type PhaseContext } from '../lib/engine/phase.js';
import { issueToken, tokenSecret } from '../lib/model/bootstrap/token.js';
import {
  SHARED_CROSS_SIGNED,
  SHARED_SECRET,
  type SharedFile,
  seal,
  sharedFiles,
  unseal,
} from '../lib/model/catalogs/shared.js';
import { BOOTSTRAPPERS_GROUP, group, readAccess } from '../lib/model/objects/rbac.js';
import { generateCertificateKey } from '../lib/model/pki/certificate-key.js';
import { readState } from '../lib/node/store/state.js';
import { readClusterConfiguration } from '../lib/node/stored/cluster-config.js';

/** It can be used for nothing. When it expires it is deleted, and takes the Secret that it owns with it. */
const TIMER = { ttl: '2h', description: 'Proxy for managing TTL for the kubeadm-certs secret', usages: [], groups: [] };

/** Stores the certificates and keys that control planes share in the cluster, encrypted, for two hours. */
export const uploadCerts: Phase = definePhase({
  name: 'upload-certs',
  summary: 'Store the shared certificates in the cluster, encrypted',
  needs: 'keys',
  usesCluster: ({ options }) => options.uploadCerts === true,
  when: (context) => (context.options.uploadCerts ? isDue(context) : 'the option `uploadCerts` was not given'),
  async run(context): Promise<void> {
    const { config, cluster, clock, outputs } = context;
    const key = config.node.certificateKey ?? generateCertificateKey();
    const files = await filesToShare(context);
    const all = await Promise.all(files.map(async (file) => [file.name, await sealedFile(context, file, key)]));
    // kubeadm wants an entry for each file that it knows, even an empty one.
    const entries = all.filter(([name, content]) => content || name !== SHARED_CROSS_SIGNED);

    const rights = readAccess('kubeadm:kubeadm-certs', SHARED_SECRET, [group(BOOTSTRAPPERS_GROUP)]);
    const [{ metadata: { name: owner = '', uid = '' } = {} }] = await together([
      cluster.ensure(tokenSecret(issueToken(TIMER, clock.now())), { policy: 'create' }),
      ...rights.map((object) => cluster.ensure(object)),
    ]);
    const { apiVersion, kind, name, namespace } = SHARED_SECRET;
    const ownerReferences = [{ apiVersion, kind, name: owner, uid, controller: true, blockOwnerDeletion: true }];
    const metadata = { name, namespace, ownerReferences };
    const secret: V1Secret = { apiVersion, kind, metadata, type: 'Opaque', data: Object.fromEntries(entries) };
    await cluster.ensure(secret, { policy: 'replace' });
    outputs.certificateKey = key;
  },
});

/** A finished init uploads again only for a given key that would not work, since it goes on to print that key. */
async function isDue({ config, history, host, cluster }: PhaseContext): Promise<true | string> {
  if (history !== 'finished') return true;
  const key = config.node.certificateKey;
  if (key === undefined) return !(await readState(host))?.phases.includes(uploadCerts.name) || 'done in an earlier run';
  const sealed = (await cluster.get<V1Secret>(SHARED_SECRET))?.data?.['ca.crt'] ?? '';
  return !unseal(Buffer.from(sealed, 'base64'), key) || 'they are there already, under this key';
}

/** The stored config says where the files are when the phase is run without one. */
async function filesToShare({ config, cluster }: PhaseContext): Promise<SharedFile[]> {
  const { given } = config;
  const stored = await readClusterConfiguration(cluster).catch((error) => {
    if (codeOf(error) !== 'config-absent') throw error;
    return config.cluster;
  });
  return sharedFiles({
    certificatesDir: (given.cluster?.certificatesDir ? config.cluster : stored).certificatesDir,
    etcd: (given.cluster?.etcd?.external ? config.cluster : stored).etcd,
    apiServer: (given.tkadm?.hardening ? config.cluster : stored).apiServer,
  });
}

async function sealedFile({ host }: PhaseContext, { path, isOptional }: SharedFile, key: string): Promise<string> {
  const content = path ? await host.readFile(path) : undefined;
  if (content) return seal(content, key).toString('base64');
  if (isOptional) return '';
  const message = `There is no ${path} to upload`;
  throw new TkadmError({ code: 'missing-certificate', message, hint: 'Run this on a control plane that has it.' });
}
