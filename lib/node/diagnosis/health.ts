import type { V1Pod } from '@kubernetes/client-node';
import { joinHostPort } from '../../base/addresses/address.js';
import type { PhaseContext } from '../../engine/phase.js';
import { mainContainer } from '../../model/objects/containers.js';
import type { Health } from '../../ports/executor/health.js';
import { FIRST_PROBE_TIMEOUT, healthProbe } from '../../ports/executor/health.js';
import type { HostPort } from '../../ports/host/port.js';
import { readKubeletFile } from '../kubelet/files.js';

export interface ProbeOptions {
  /** The deadline of the first request, in milliseconds. */
  readonly within?: number;
  /** What to ask an API server, in place of its manifest's path. */
  readonly apiPath?: string;
}

/** Runs the HTTP probe in a static pod's manifest, so that ports from flags and patches are followed. */
export function podProbe(
  { host, cluster }: Pick<PhaseContext, 'host' | 'cluster'>,
  pod: V1Pod,
  kubeconfig: string,
  { within = FIRST_PROBE_TIMEOUT, apiPath }: ProbeOptions = {},
): (signal: AbortSignal) => Promise<Health> {
  const container = mainContainer(pod);
  // The scheduler's readiness waits for its caches' back-off. No later phase needs that, so its liveness is used.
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
      api?.probe(apiPath ?? path, signal) ??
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
