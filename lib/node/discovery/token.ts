import { codeOf, messageOf, TkadmError } from '../../base/errors/error.js';
import { formatDuration } from '../../base/time/duration.js';
import { NotYet } from '../../base/time/retry.js';
import type { Ports } from '../../engine/session.js';
import { isSignedBy, signatureKey } from '../../model/bootstrap/cluster-info.js';
import { parseToken } from '../../model/bootstrap/token.js';
import type { Discovery } from '../../model/config/resolved.js';
import { currentEntry, type KubeconfigCluster, parseKubeconfig } from '../../model/kubeconfig/document.js';
import { caPins, matchesPins } from '../../model/pki/pins.js';
import type { TlsSettings } from '../../ports/net/dial.js';
import { clusterInfoFetcher, type FetchedInfo } from './fetch.js';

type TokenDiscovery = NonNullable<Discovery['bootstrapToken']>;

/** In a cluster this young, the controller manager may not have signed anything yet. */
const SIGNER_START = 120_000;
const NOTABLE_SKEW = 120_000;

/** Finds the cluster's address and CA, and trusts them only by the token's signature and the pin. Sends no credential. */
export function discoverByToken(
  context: Ports,
  discovery: TokenDiscovery,
  timeout: number,
): Promise<KubeconfigCluster> {
  const server = `https://${discovery.apiServerEndpoint}`;
  const fetchInfo = clusterInfoFetcher(context.host, server);
  return context.retry({ what: `the cluster at ${server}`, timeout, interval: 500 }, (signal) =>
    attempt(context, discovery, server, (tls) => fetchInfo(tls, signal)),
  );
}

async function attempt(
  context: Ports,
  discovery: TokenDiscovery,
  server: string,
  fetchInfo: (tls: TlsSettings) => Promise<FetchedInfo>,
): Promise<KubeconfigCluster> {
  const { clock, report } = context;
  const first = await fetchInfo({ insecure: true });
  const kubeconfig = `${first.data.kubeconfig ?? ''}`;
  const source = `in cluster-info at ${server}`;
  const { cluster } = currentEntry(parseKubeconfig(kubeconfig, source), source);
  const ca = Buffer.from(`${cluster['certificate-authority-data'] ?? ''}`, 'base64').toString();
  // Both the pin and the signature must match. The pin is checked first, so that a wrong one fails at once.
  checkPin(ca, discovery, server);
  checkSignature(first, kubeconfig, discovery.token);

  const skew = clock.now().getTime() - first.serverTime;
  const skewed = `This host's clock is ${formatDuration(Math.round(Math.abs(skew || 0) / 1000) * 1000)} ${skew > 0 ? 'ahead of' : 'behind'} the API server's`;
  const hint = 'Set both clocks right, with NTP if you can.';
  const second = await fetchInfo({ ca }).catch((cause: unknown) => {
    if (codeOf(cause) !== 'certificate-time' || !(Math.abs(skew) > NOTABLE_SKEW)) throw cause;
    // A machine that has just booted may be about to get its time from NTP.
    throw new NotYet(`${skewed}. ${messageOf(cause)}`, { code: 'clock-skew', hint, cause });
  });
  if (second.data.kubeconfig !== kubeconfig) {
    const message = `${server} gave one cluster-info before its certificate was checked, and another after`;
    throw new TkadmError({
      code: 'untrusted-server',
      message,
      hint: 'Something may be intercepting the connection. Find out before you join.',
    });
  }
  if (Math.abs(skew) > NOTABLE_SKEW) report.warn(skewed, { hint });
  return { server: cluster.server, 'certificate-authority-data': cluster['certificate-authority-data'] };
}

function checkPin(ca: string, { caCertHashes }: TokenDiscovery, server: string): void {
  if (caCertHashes.length === 0 || matchesPins(ca, caCertHashes)) return;
  throw new TkadmError({
    code: 'ca-pin-mismatch',
    message: `The CA of the cluster at ${server} has the pin ${caPins(ca).join(', ')}, and the config field \`caCertHashes\` gives another`,
    hint: 'Do not copy the pin from this message. Get the command from `tkadm token create --print-join-command` on a control plane.',
  });
}

function checkSignature({ data, age }: FetchedInfo, kubeconfig: string, token: string): void {
  const { id } = parseToken(token);
  const signature = data[signatureKey(token)];
  const hint = 'Get a new command from `tkadm token create --print-join-command` on a control plane.';
  if (typeof signature === 'string') {
    if (isSignedBy(kubeconfig, signature, token)) return;
    throw new TkadmError({
      code: 'wrong-token-secret',
      message: `The cluster knows the token ID ${id}, but with another secret after the dot`,
      hint,
    });
  }
  const isSignerStarting = age < SIGNER_START && Object.keys(data).every((key) => !key.startsWith('jws-'));
  throw isSignerStarting
    ? new NotYet(`the cluster has not signed for the token ID ${id} yet`, { code: 'token-not-signed', hint })
    : new NotYet(`the cluster does not know the token ID ${id}: it has expired, was deleted, or never existed`, {
        code: 'unknown-token',
        hint,
      });
}
