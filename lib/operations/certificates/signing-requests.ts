import type { KeyObject } from 'node:crypto';
import { together } from '../../base/effects/together.js';
import { withSession } from '../../engine/session.js';
import { baseOf, isInUse, LEAVES } from '../../model/catalogs/certificates.js';
import { KUBECONFIGS, type KubeconfigSpec } from '../../model/catalogs/kubeconfigs.js';
import { controlPlaneUrl, keyAlgorithm } from '../../model/config/derived.js';
import { embeddedKey, presenting } from '../../model/kubeconfig/client.js';
import { invalidKubeconfig } from '../../model/kubeconfig/document.js';
import { kubeconfigPath } from '../../model/paths.js';
import type { Identity } from '../../model/pki/identity.js';
import { createKeySource, type KeySource } from '../../model/pki/key-source.js';
import { createSigningRequest } from '../../model/pki/request.js';
import { documentFor } from '../../node/credentials/kubeconfig.js';
import { readStored, writeKubeconfig } from '../../ports/files/kubeconfigs.js';
import { ensureKey } from '../../ports/files/pki.js';
import { type CertificateOptions, type NodeContext, nodeContext } from './node.js';

/**
 * Writes a key and a signing request for each certificate and kubeconfig of a control plane, for an external CA to
 * sign. Keys that exist are kept. It returns the paths of the requests.
 */
export function generateSigningRequests(
  options: CertificateOptions = {},
): Promise<{ readonly requests: readonly string[] }> {
  return withSession(options, async (session) => {
    await session.lock();
    const context = await nodeContext(session, options);
    const { config, host, report, signal } = context;
    const keys = createKeySource(keyAlgorithm(config.cluster), signal);

    async function writeRequest(base: string, identity: Identity, key: KeyObject): Promise<string> {
      const path = `${base}.csr`;
      await host.ensureFile({ path, content: createSigningRequest(identity, key), mode: 0o600, secret: true });
      return host.locate(path);
    }

    const requests = await together([
      ...LEAVES.filter(({ authority }) => isInUse(authority, config.cluster)).map(async (spec) => {
        const base = baseOf(spec, config.cluster);
        return writeRequest(base, spec.identity(config), await ensureKey(host, base, keys));
      }),
      ...KUBECONFIGS.map(async (spec) => {
        const path = kubeconfigPath(spec.name, options.kubeconfigDirectory);
        const key = await ensureKubeconfigKey(context, spec, path, keys);
        if (!key) report.info(`${path} needs no request, since the kubelet renews its own certificate`);
        return key && writeRequest(path, spec.identity(config), key);
      }),
    ]);
    return { requests: requests.filter((path) => path !== undefined) };
  });
}

async function ensureKubeconfigKey(
  { config, host }: NodeContext,
  spec: KubeconfigSpec,
  path: string,
  keys: KeySource,
): Promise<KeyObject | undefined> {
  const stored = await readStored(host, path);
  if (stored) {
    const key = embeddedKey(stored);
    if (key || spec.name === 'kubelet') return key;
    throw invalidKubeconfig(path, 'has no client key in it to make a request for');
  }
  const key = await keys.take();
  // As in kubeadm, a kubelet.conf made this way has the shared address, whatever the feature gates say.
  const server = spec.name === 'kubelet' ? controlPlaneUrl : spec.server;
  await writeKubeconfig(host, path, documentFor({ ...spec, server }, config, presenting(key)));
  return key;
}
