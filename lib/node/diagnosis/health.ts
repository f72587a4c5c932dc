import type { V1Pod } from '@kubernetes/client-node';
import { joinHostPort } from '../../base/addresses/address.js';
import { messageOf, TkadmError } from '../../base/errors/error.js';
import { growingDeadline } from '../../base/time/retry.js';
import type { PhaseContext } from '../../engine/phase.js';
import type { HostPort } from '../../ports/host/port.js';
import type { HttpResponse } from '../../ports/net/http.js';
import { readKubeletFile } from '../kubelet/files.js';

const FIRST_PROBE_TIMEOUT = 3_000;

/** True for a 200, and otherwise why not. */
export type Health = true | string;

/** Asks a static pod what its manifest has the kubelet ask, so that ports from flags and patches are followed. */
export function podProbe(
  { host, cluster }: Pick<PhaseContext, 'host' | 'cluster'>,
  pod: V1Pod,
  kubeconfig: string,
  within: number = FIRST_PROBE_TIMEOUT,
): (signal: AbortSignal) => Promise<Health> {
  const [container] = pod.spec?.containers ?? [];
  // The scheduler is ready only once its caches have sat out their back-off, which nothing that follows needs.
  const readiness = pod.metadata?.name === 'kube-scheduler' ? undefined : container?.readinessProbe;
  const { httpGet } = readiness ?? container?.livenessProbe ?? {};
  const port = container?.ports?.find(({ name }) => name === httpGet?.port)?.containerPort ?? httpGet?.port;
  if (!httpGet || port === undefined) return async () => true;
  const address = { '0.0.0.0': '127.0.0.1', '::': '::1' }[httpGet.host ?? '0.0.0.0'] ?? httpGet.host ?? '';
  const server = `${httpGet.scheme === 'HTTPS' ? 'https' : 'http'}://${joinHostPort(address, port)}`;
  const path = httpGet.path ?? '/';
  // The API server is asked with credentials, since anonymous requests may be off. The others sign their own certificates.
  const api = pod.metadata?.name === 'kube-apiserver' ? cluster.using({ kubeconfig, server, proxy: false }) : undefined;
  return healthProbe(
    (signal) =>
      api?.probe(path, signal) ??
      host.http.request({ url: server + path, proxy: false, tls: { insecure: true }, signal }),
    within,
  );
}

/** Asks the kubelet, unless its health port is off. */
export async function kubeletProbe(
  host: HostPort,
  within: number = FIRST_PROBE_TIMEOUT,
): Promise<(signal: AbortSignal) => Promise<Health>> {
  const { healthzBindAddress: address, healthzPort: port = 10248 } = await readKubeletFile(host);
  const url = `http://${joinHostPort(typeof address === 'string' && !/^(0\.0\.0\.0|::|)$/.test(address) ? address : '127.0.0.1', `${port}`)}/healthz`;
  return port === 0
    ? async () => true
    : healthProbe((signal) => host.http.request({ url, proxy: false, signal }), within);
}

/** Makes health requests. Each has a deadline, which grows while the server is too slow for it. */
export function healthProbe(
  request: (signal: AbortSignal) => Promise<HttpResponse>,
  within: number = FIRST_PROBE_TIMEOUT,
): (signal: AbortSignal) => Promise<Health> {
  const inTime = growingDeadline(within);
  return async (signal) => {
    try {
      const { status, body } = await inTime(signal, request);
      const failing = [...body.toString().matchAll(/^\[-\](\S+)/gm)].map(([, check]) => check);
      return status === 200 || (failing.length > 0 ? `its check ${failing[0]} fails` : `it answers ${status}`);
    } catch (error) {
      // Bad credentials, or a server of another cluster on the port, will not mend.
      if (error instanceof TkadmError) throw error;
      return /ECONNREFUSED/.test(messageOf(error)) ? 'it does not listen yet' : messageOf(error);
    }
  };
}
