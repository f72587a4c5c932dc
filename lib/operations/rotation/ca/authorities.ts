// The CAs that a control plane has, and the ones that follow them.

import { X509Certificate } from 'node:crypto';
import { TkadmError } from '../../../base/errors/error.js';
import { parseDuration } from '../../../base/time/duration.js';
import type { Context } from '../../../engine/session.js';
import {
  AUTHORITIES,
  type AuthoritySpec,
  baseOf,
  CLUSTER_CA,
  CROSS_SIGNED,
  ETCD_CA,
} from '../../../model/catalogs/certificates.js';
import { podFlag } from '../../../model/components/pods.js';
import { SIGNING_CERTIFICATE_FLAG, SIGNING_KEY_FLAG, signerPath } from '../../../model/components/signer.js';
import { keyAlgorithm } from '../../../model/config/derived.js';
import { certificateBlocks } from '../../../model/pki/bundle.js';
import { createAuthority, crossSign, maySignAuthorities, type Signer } from '../../../model/pki/issue.js';
import { algorithmOf, encodeKey, generateKey, parseKey } from '../../../model/pki/keys.js';
import { namesIn } from '../../../model/pki/verify.js';
import type { Material } from '../../../model/rotation/rotation.js';
import { readBundle } from '../../../ports/files/pki.js';
import { existingAuthority } from '../../certificates/node.js';
import type { NodeContext } from '../procedure.js';

export const CROSS_SIGNED_FILE = `${CROSS_SIGNED.file}.crt`;
/** The names by which clients know the API server, one on each line. */
export const API_NAMES = 'api-names';
/** Each is one rotation that a pod can have slept through. */
const LONGEST_CHAIN = 3;

export async function presentAuthorities(node: NodeContext, hasEtcdNodes: boolean): Promise<Material> {
  const { config, report } = node;
  requireUsualSigner(node);
  const isEtcdOurs = config.cluster.etcd.local !== undefined || hasEtcdNodes;
  if (!isEtcdOurs)
    report.warn("etcd is external, so its CA and the API server's certificate for it stay as they are", {
      hint: 'If they may have leaked, replace them where etcd is managed.',
    });
  const material: Record<string, string> = {};
  for (const spec of AUTHORITIES.filter((spec) => spec !== ETCD_CA || isEtcdOurs)) {
    const { signer, path } = await existingAuthority(node, spec);
    if (!signer) {
      const message = `Nothing was changed: ${path} is an external CA, whose key tkadm does not have`;
      throw new TkadmError({ code: 'external-ca', message, hint: 'Replace it where its key is kept.' });
    }
    material[`${spec.file}.crt`] = signer.certificate.toString();
    material[`${spec.file}.key`] = encodeKey(signer.key);
  }
  return material;
}

function requireUsualSigner({ config: { cluster }, observed }: NodeContext): void {
  const base = baseOf(CLUSTER_CA, cluster);
  const usual = [`${base}.crt`, `${base}.key`, signerPath(CLUSTER_CA, cluster)];
  for (const flag of [SIGNING_CERTIFICATE_FLAG, SIGNING_KEY_FLAG]) {
    const path = podFlag(observed.manifests.get('kube-controller-manager'), flag);
    if (!path || usual.includes(path)) continue;
    throw new TkadmError({
      code: 'unsafe-change',
      message: `Nothing was changed: the controller manager signs with ${path}, which tkadm would not replace`,
      hint: `Take --${flag} out of its config and its manifest first.`,
    });
  }
}

export async function successorsOf({ config, host, clock, report }: Context, old: Material): Promise<Material> {
  const now = clock.now();
  const lifetime = parseDuration(config.cluster.caCertificateValidityPeriod);
  const [serving] = (await readBundle(host, baseOf({ file: 'apiserver' }, config.cluster))) ?? [];
  const names = serving ? namesIn(serving) : [];
  const material: Record<string, string> = { [API_NAMES]: names.join('\n') };
  for (const spec of AUTHORITIES.filter(({ file }) => old[`${file}.key`])) {
    const signer = signerIn(old, spec);
    const key = await generateKey(algorithmOf(signer.key) ?? keyAlgorithm(config.cluster));
    // Some clients take a certificate whose issuer has its own name for a root, and look no further.
    const name = `${spec.commonName}-${now.toISOString().replace(/\D/g, '').slice(0, 14)}`;
    material[`${spec.file}.crt`] = createAuthority(name, { key, now, lifetime }).toString();
    material[`${spec.file}.key`] = encodeKey(key);
    if (spec !== CLUSTER_CA) continue;
    const earlier = certificateBlocks((await host.readText(`${baseOf(CROSS_SIGNED, config.cluster)}.crt`)) ?? '');
    const chain = [crossSign(name, signer, { key, now, lifetime }).toString(), ...earlier.map(({ text }) => text)];
    material[CROSS_SIGNED_FILE] = chain.slice(0, LONGEST_CHAIN).join('');
    if (!maySignAuthorities(signer.certificate))
      report.warn("The cluster's CA may sign no other CA, so clients that trust only it will refuse the API server", {
        hint: 'Once this run has ended, restart the pods that call the API, and fetch your kubeconfig again.',
      });
  }
  return material;
}

export function signerIn(material: Material, { file }: AuthoritySpec): Signer {
  const [certificate = '', key = ''] = [material[`${file}.crt`], material[`${file}.key`]];
  return { certificate: new X509Certificate(certificate), key: parseKey(key, `${file}.key`) };
}
