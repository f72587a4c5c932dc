import { X509Certificate } from 'node:crypto';
import type { PhaseContext } from '../../engine/phase.js';
import { argValue } from '../../model/config/derived.js';
import type { ResolvedConfig, ResolvedNode } from '../../model/config/resolved.js';
import { currentEntry } from '../../model/kubeconfig/document.js';
import { KUBELET_DIRECTORY, kubeconfigPath } from '../../model/paths.js';
import { expiryOf } from '../../model/pki/verify.js';
import { embedFiles, readKubeconfig } from '../../ports/files/kubeconfigs.js';
import type { HostPort } from '../../ports/host/port.js';
/** The certificate that the kubelet shows the API server. */
export async function kubeletCertificate(host: HostPort): Promise<X509Certificate | undefined> {
  const path = kubeconfigPath('kubelet');
  const document = await readKubeconfig(host, path);
  const certificate =
    document && (await embedFiles(currentEntry(document, path), host, path)).user['client-certificate-data'];
  return certificate ? new X509Certificate(Buffer.from(certificate, 'base64')) : undefined;
}

/** The Node's name, from the kubelet's certificate: it need not be the hostname. */
export async function registeredName(host: HostPort): Promise<string | undefined> {
  return /^CN=system:node:(.+)$/m.exec((await kubeletCertificate(host))?.subject ?? '')?.[1];
}

/** Whether kubelet.conf has a certificate that has not expired. The kubelet writes that file in more than one step. */
export async function hasValidCertificate({ host, clock }: Pick<PhaseContext, 'host' | 'clock'>): Promise<boolean> {
  const certificate = await kubeletCertificate(host).catch(() => undefined);
  return certificate !== undefined && expiryOf(certificate) > clock.now();
}

/** Where the kubelet keeps the client certificate that it rotates. */
export function rotatedCertificatePath({ node }: { node: Pick<ResolvedConfig['node'], 'kubeletExtraArgs'> }): string {
  return `${argValue(node.kubeletExtraArgs, 'cert-dir') ?? `${KUBELET_DIRECTORY}/pki`}/kubelet-client-current.pem`;
}

/** The certificate that the kubelet keeps for itself, unless that file is missing or damaged. */
export function rotatedCertificate(
  host: HostPort,
  node: Pick<ResolvedNode, 'kubeletExtraArgs'>,
): Promise<X509Certificate | undefined> {
  return host
    .readFile(rotatedCertificatePath({ node }))
    .then((pem) => pem && new X509Certificate(pem))
    .catch(() => undefined);
}
