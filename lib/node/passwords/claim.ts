import type { V1CertificateSigningRequest } from '@kubernetes/client-node';
import { TkadmError } from '../../base/errors/error.js';
import { dumpYaml } from '../../base/yaml/dump.js';
import type { PhaseContext } from '../../engine/phase.js';
import { keyAlgorithm } from '../../model/config/derived.js';
import { presenting } from '../../model/kubeconfig/client.js';
import { documentOf, type KubeconfigEntry, type KubeconfigUser } from '../../model/kubeconfig/document.js';
import { refOf } from '../../model/objects/refs.js';
import { generateKey } from '../../model/pki/keys.js';
import { registeredName } from '../kubelet/certificate.js';
import { ensurePassword, PASSWORD_FILE, verifierOf } from './password.js';
import { NAMESPACE, recordClaim, recordRef } from './records.js';
import { claimRequest, NAME_TAKEN } from './request.js';

type NodeAndCluster = Pick<PhaseContext, 'config' | 'host' | 'cluster'>;

/**
 * Trades a token and this host's password for a short-lived certificate in the node's name. A kubelet that starts
 * with that asks for its own as a node does, and so is approved. A dry run gets the token back.
 */
export async function claimNodeName(context: NodeAndCluster, entry: KubeconfigEntry): Promise<KubeconfigUser> {
  const { config, host } = context;
  const { name: nodeName, timeouts } = config.node;
  const cluster = context.cluster.using({ kubeconfig: dumpYaml(documentOf(entry)) });
  const [password, key] = await Promise.all([ensurePassword(host), generateKey(keyAlgorithm(config.cluster))]);
  const ref = refOf(await cluster.ensure(claimRequest({ nodeName, key, password }), { policy: 'create' }));
  await cluster.waitFor<V1CertificateSigningRequest>(ref, {
    what: `the approval of the name ${nodeName}`,
    timeout: timeouts.tlsBootstrap,
    hint: 'On a control plane, read `journalctl -u tkadm-approver`, or run `tkadm approver install`.',
    until: (request) => unlessRefused(request, nodeName) || `no approver has answered the CSR ${ref.name}`,
  });
  let user = entry.user;
  await cluster.waitFor<V1CertificateSigningRequest>(ref, {
    what: `the signing of the CSR ${ref.name}`,
    timeout: timeouts.tlsBootstrap,
    hint: "Check that the controller manager runs and has the CA's key, or that your external signer does.",
    until(request): true | string {
      unlessRefused(request, nodeName);
      const pem = Buffer.from(request?.status?.certificate ?? '', 'base64');
      if (pem.length === 0) return 'it is approved, but nobody has signed it';
      // All of it, since a signer may add the chain.
      user = { ...presenting(key), 'client-certificate-data': pem.toString('base64') };
      return true;
    },
  });
  return user;
}

/** Whether it is approved. */
function unlessRefused(request: V1CertificateSigningRequest | undefined, nodeName: string): boolean {
  const conditions = request?.status?.conditions ?? [];
  const refusal = conditions.find(({ type }) => type === 'Denied' || type === 'Failed');
  if (!refusal) return conditions.length > 0;
  const message = `The cluster refused this node a certificate: ${refusal.message || refusal.reason}`;
  if (refusal.reason !== NAME_TAKEN)
    throw new TkadmError({ code: 'csr-denied', message, hint: 'Mend that, and run the same command again.' });
  throw new TkadmError({
    code: 'node-name-taken',
    message,
    hint: `Choose another name with the config field \`nodeRegistration.name\`, or put back that host's ${PASSWORD_FILE}. To free the name, run \`kubectl delete node ${nodeName}\` and \`kubectl -n ${NAMESPACE} delete configmap ${nodeName}\`.`,
  });
}

/** Gives a control plane's name to this host's password, with an administrator's rights and whoever held it before. */
export async function registerPassword(
  { host, cluster }: Omit<NodeAndCluster, 'config'>,
  name?: string,
): Promise<void> {
  const nodeName = name ?? (await registeredName(host));
  if (nodeName === undefined) return;
  const claim = { nodeName, verifier: verifierOf(await ensurePassword(host)) };
  if (await recordClaim(cluster, claim)) return;
  await cluster.remove(recordRef(nodeName));
  await recordClaim(cluster, claim);
}
