import type { V1CertificateSigningRequest, V1ConfigMap } from '@kubernetes/client-node';
import type { Gate } from '../../base/effects/gate.js';
import { messageOf, TkadmError } from '../../base/errors/error.js';
import { withDeadline } from '../../base/time/retry.js';
import { type SessionOptions, withSession } from '../../engine/session.js';
import { CSRS, collectionPath, objectPath, SERVING_SIGNER } from '../../model/objects/refs.js';
import { TKADM_DIRECTORY } from '../../model/paths.js';
import { adoptRecords } from '../../node/passwords/records.js';
import { CLAIM_SELECTOR } from '../../node/passwords/request.js';
import { requesterOf } from '../../node/serving/request.js';
import { readProtections } from '../../node/stored/protections.js';
import { type ApiClient, createApiClient } from '../../ports/cluster/client.js';
import { isKubeconfigPath, loadKubeConfig } from '../../ports/cluster/credentials.js';
import type { ClusterPort } from '../../ports/cluster/port.js';
import type { Selectors } from '../../ports/cluster/selectors.js';
import type { HostPort } from '../../ports/host/port.js';
import { decide, type Verdict } from './decide.js';
import { createServingJudge } from './serving.js';

export const APPROVER_KUBECONFIG = `${TKADM_DIRECTORY}/approver.conf`;
export const WATCHING = 'Watching for requests from nodes';
export const TRYING_AGAIN = 'Trying again';

const ALL_REQUESTS = `${collectionPath(CSRS)}?labelSelector=`;
const CLAIMS = ALL_REQUESTS + encodeURIComponent(CLAIM_SELECTOR);
const IDLE_SECONDS = 20;
/** For so long after a claim, its Node is looked for every second. */
const NODE_EXPECTED = 600_000;
const AFTER_FAILURE = 1_000;
const CALL_TIMEOUT = 5_000;

/** What {@link runApprover} takes. Its kubeconfig is by default the one that init and join write for it. */
export interface ApproverOptions extends Omit<SessionOptions, 'dryRun'> {
  /** Called once, when it has read all that it needs from the host: the moment to give up root. */
  readonly onLoaded?: () => void;
}

type Judge = (request: V1CertificateSigningRequest) => Promise<Verdict>;

interface Parts {
  readonly gate: Gate;
  readonly host: HostPort;
  readonly cluster: ClusterPort;
  /** Takes the first 403 as the answer. */
  readonly impatient: ClusterPort;
  readonly client: ApiClient;
}

/**
 * Approves each CSR that is signed with the password of the node that it names, and denies those that fail to be. With
 * `kubeletServingCertificates`, it also judges the requests for those. Verdicts are `info` events.
 * It outlasts any outage of the API, and returns once the signal aborts.
 */
export async function runApprover({ onLoaded, ...options }: ApproverOptions = {}): Promise<void> {
  await withSession({ ...options, dryRun: false }, async ({ gate, host, cluster }) => {
    const source = options.kubeconfig ?? APPROVER_KUBECONFIG;
    if (isKubeconfigPath(source) && !(await host.inputs.stat(source))) {
      const hint = 'On a control plane, `tkadm approver install` writes it and starts the service.';
      throw new TkadmError({ code: 'missing-kubeconfig', message: `There is no kubeconfig at ${source}`, hint });
    }
    const kubeconfig = await loadKubeConfig(source, host.inputs);
    const client = createApiClient({ kubeconfig, files: host, http: host.http });
    onLoaded?.();
    const connection = { kubeconfig, timeout: CALL_TIMEOUT };
    const impatient = cluster.using({ ...connection, grace: 0 });
    await serve({ gate, host, client, cluster: cluster.using(connection), impatient });
  });
}

async function serve(parts: Parts): Promise<void> {
  const { report, clock, signal } = parts.gate;
  let state: string | undefined;
  const announce = (message: string): void => {
    if (message !== state) report.info(message);
    state = message;
  };
  while (!signal.aborted) {
    try {
      const watch = await settleAll(parts);
      announce(WATCHING);
      await nextChange(parts, watch);
    } catch (error) {
      if (signal.aborted) return;
      announce(`${TRYING_AGAIN}: ${messageOf(error)}`);
      await clock.sleep(AFTER_FAILURE, signal).catch(() => {});
    }
  }
}

/** What to watch, from where and for how long. */
interface Watch {
  readonly list: string;
  readonly version?: string;
  readonly seconds: number;
}

/** Settles every open request. */
async function settleAll(parts: Parts): Promise<Watch> {
  const { gate, host, cluster, impatient, client } = parts;
  // Only for its version, from before the requests are read, so that the watch misses none.
  const list = await client.list({ path: `${CLAIMS}&limit=1`, signal: gate.signal });
  // Only an approver of serving certificates may read the settings. After the list, a 403 is no server that starts.
  const { nodePasswords, kubeletServingCertificates } = await readProtections(impatient, { mayBeForbidden: true });
  const judgesClaims = nodePasswords || !kubeletServingCertificates;
  const failures: unknown[] = [];
  async function settleEach(requests: V1CertificateSigningRequest[], judge: Judge): Promise<void> {
    // One that cannot be settled must not hold up the others.
    for (const request of requests.sort((a, b) => createdAt(a) - createdAt(b)))
      await settle(parts, request, judge).catch((error) => failures.push(error));
  }
  if (judgesClaims)
    await settleEach(await openRequests(cluster, { labelSelector: CLAIM_SELECTOR }, isClaim), (request) =>
      decide(cluster, request),
    );
  if (kubeletServingCertificates) {
    // One that no node has made is for an administrator to judge.
    const requests = await openRequests(cluster, { fieldSelector: `spec.signerName=${SERVING_SIGNER}` }, requesterOf);
    await settleEach(requests, createServingJudge({ host, cluster, signal: gate.signal }));
  }
  const waiting = judgesClaims ? await adoptRecords(cluster) : [];
  if (failures.length > 0) throw failures[0];
  const isNodeNear = waiting.some((record) => gate.clock.now().getTime() - createdAt(record) < NODE_EXPECTED);
  return {
    list: kubeletServingCertificates ? ALL_REQUESTS : CLAIMS,
    version: list.metadata?.resourceVersion,
    seconds: isNodeNear ? 1 : IDLE_SECONDS,
  };
}

async function openRequests(
  cluster: ClusterPort,
  selectors: Selectors,
  isOurs: (request: V1CertificateSigningRequest) => unknown,
): Promise<V1CertificateSigningRequest[]> {
  const open: V1CertificateSigningRequest[] = [];
  for await (const request of cluster.each<V1CertificateSigningRequest>({ ...CSRS, ...selectors }))
    if (!request.status?.conditions?.length && isOurs(request)) open.push(request);
  return open;
}

function createdAt({ metadata }: V1CertificateSigningRequest | V1ConfigMap): number {
  return new Date(metadata?.creationTimestamp ?? 0).getTime();
}

/** What a node asks for itself is for the built-in approver. */
function isClaim({ spec }: V1CertificateSigningRequest): boolean {
  return !spec.username?.startsWith('system:node:');
}

async function settle({ gate, client }: Parts, request: V1CertificateSigningRequest, judge: Judge): Promise<void> {
  const name = request.metadata?.name ?? '';
  const verdict = await judge(request);
  // With its uid and version in it, the verdict can land only on the very object that was judged.
  const body = { ...request, ...CSRS, status: { conditions: [{ ...verdict, status: 'True' }] } };
  const path = `${objectPath({ ...CSRS, name })}/approval`;
  const { status } = await client.send({ method: 'PUT', path, body, signal: gate.signal });
  // Another approver was first, or the CSR is gone.
  if (status === 409 || status === 404) return;
  if (status >= 300) throw new Error(`the API server answered ${status} to the verdict on the CSR ${name}`);
  gate.report.info(`${verdict.type} the CSR ${name} of ${request.spec.username}: ${verdict.message}`);
}

async function nextChange({ gate, client }: Parts, { list, version, seconds }: Watch): Promise<void> {
  const path = `${list}&watch=true&timeoutSeconds=${seconds}&resourceVersion=${version}`;
  await withDeadline(gate.signal, seconds * 1000 + CALL_TIMEOUT, async (signal) => {
    for await (const _event of client.lines({ path, signal })) return;
  });
}
