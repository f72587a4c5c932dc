import type { V1CertificateSigningRequest, V1SelfSubjectAccessReview } from '@kubernetes/client-node';
import { TkadmError } from '../../base/errors/error.js';
import { stopwatch } from '../../base/time/clock.js';
import { NotYet } from '../../base/time/retry.js';
import type { PhaseContext } from '../../engine/phase.js';
import { CSRS, KUBELET_SIGNER } from '../../model/objects/refs.js';
import { kubeconfigPath } from '../../model/paths.js';
import type { ClusterPort } from '../../ports/cluster/port.js';
import { kubeletProbe } from '../diagnosis/health.js';
import { watchKubelet } from '../diagnosis/kubelet.js';
import { hasValidCertificate } from '../kubelet/certificate.js';

/** Most certificates arrive sooner, so the cluster is asked why not only after this long, and this often. */
const INQUIRY_INTERVAL = 2_000;
const SHORTEST_COSTLY_PAUSE = 1_600;

/**
 * Waits until the kubelet has traded its bootstrap credentials for a certificate, and says why it has not.
 * @returns whether it ran without one for so long that starting it again would register it sooner
 */
export async function waitForCertificate(context: PhaseContext): Promise<boolean> {
  const { config, host, clock } = context;
  const cluster = context.cluster.using({ kubeconfig: kubeconfigPath('bootstrap-kubelet'), timeout: 1_000 });
  // With node passwords it starts with a certificate in its own name, and what others ask in that name is not its own.
  const asksAsNode = config.given.tkadm?.nodePasswords === true;
  const checkKubelet = watchKubelet(context);
  const askKubelet = await kubeletProbe(host);
  const waited = stopwatch(clock);
  let startUp: number | undefined;
  let sinceInquiry = stopwatch(clock);
  let obstacle = new NotYet('the kubelet has not got it yet');

  await host.waitFor({
    what: "the kubelet's certificate",
    timeout: config.node.timeouts.tlsBootstrap,
    hint: 'Read `journalctl -u kubelet`, and run the same command again.',
    async check(signal): Promise<true> {
      if (await hasValidCertificate(context)) return true;
      if (startUp === undefined && (await askKubelet(signal)) === true) startUp = waited();
      const trouble = await checkKubelet();
      if (trouble) throw new NotYet(trouble);
      if (sinceInquiry() < INQUIRY_INTERVAL) throw obstacle;
      obstacle = (await inquire(cluster, config.node.name, asksAsNode).catch(unlessDenied)) ?? obstacle;
      sinceInquiry = stopwatch(clock);
      throw obstacle;
    },
  });
  // The kubelet doubles its pause between tries to register. A restart pays off only if it is quicker than that pause.
  return startUp !== undefined && waited() - startUp > Math.max(SHORTEST_COSTLY_PAUSE, 3 * startUp);
}

/** The inquiry only explains the delay, so its errors are ignored, except for a denied CSR. */
function unlessDenied(error: unknown): undefined {
  if (error instanceof TkadmError && error.code === 'csr-denied') throw error;
  return undefined;
}

async function inquire(cluster: ClusterPort, nodeName: string, asksAsNode: boolean): Promise<NotYet | undefined> {
  const fieldSelector = `spec.signerName=${KUBELET_SIGNER}`;
  const request = (await cluster.list<V1CertificateSigningRequest>({ ...CSRS, fieldSelector }))
    .filter((candidate) => isFor(candidate, nodeName) && !candidate.status?.certificate)
    .filter(({ spec }) => !asksAsNode || spec.username === `system:node:${nodeName}`)
    .sort((a, b) => `${a.metadata?.creationTimestamp}`.localeCompare(`${b.metadata?.creationTimestamp}`))
    .at(-1);
  if (!request) return undefined;
  const name = request.metadata?.name;
  const conditions = request.status?.conditions ?? [];
  const refusal = conditions.find(({ type }) => type === 'Denied' || type === 'Failed');
  if (refusal) {
    const message = `The cluster refused the kubelet's CSR ${name}: ${refusal.message || refusal.reason}`;
    throw new TkadmError({
      code: 'csr-denied',
      message,
      hint: `Once that is mended, run \`kubectl delete csr ${name}\` and the same command again.`,
    });
  }
  if (conditions.length > 0) {
    const hint = "Check that the controller manager runs and has the CA's key, or that your external signer does.";
    return new NotYet(`the CSR ${name} is approved, but nobody has signed it`, { code: 'csr-pending', hint });
  }
  const hint = `Run \`kubectl certificate approve ${name}\` as an administrator, or check that the controller manager runs.`;
  return (await isApprovedAutomatically(cluster, asksAsNode ? 'selfnodeclient' : 'nodeclient'))
    ? new NotYet(`the CSR ${name} is pending`, { code: 'csr-pending', hint })
    : new NotYet(`nobody approves the CSR ${name}, since these credentials are not approved automatically`, {
        code: 'csr-not-approved',
        hint: `Run \`kubectl certificate approve ${name}\` as an administrator.`,
      });
}

/** The subject's name is in the request's DER as plain text, after its length. */
function isFor({ spec }: V1CertificateSigningRequest, nodeName: string): boolean {
  const der = Buffer.from(
    Buffer.from(spec.request, 'base64')
      .toString()
      .replace(/-----[^-]+-----/g, ''),
    'base64',
  );
  const commonName = Buffer.from(`system:node:${nodeName}`);
  return der.includes(Buffer.concat([Buffer.of(commonName.length), commonName]));
}

async function isApprovedAutomatically(cluster: ClusterPort, subresource: string): Promise<boolean> {
  const resourceAttributes = {
    group: 'certificates.k8s.io',
    resource: 'certificatesigningrequests',
    subresource,
    verb: 'create',
  };
  const question = {
    apiVersion: 'authorization.k8s.io/v1',
    kind: 'SelfSubjectAccessReview',
    spec: { resourceAttributes },
  };
  return (await cluster.review<V1SelfSubjectAccessReview>(question)).status?.allowed ?? false;
}
