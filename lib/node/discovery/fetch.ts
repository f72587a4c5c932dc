import { codeOf } from '../../base/errors/error.js';
import { growingDeadline, NotYet, withDeadline } from '../../base/time/retry.js';
import { isRecord, valueAt } from '../../base/yaml/value.js';
import { CLUSTER_INFO } from '../../model/bootstrap/cluster-info.js';
import { objectPath } from '../../model/objects/refs.js';
import { connectionFailure, failureOf } from '../../ports/cluster/failures.js';
import type { HostPort } from '../../ports/host/port.js';
import { addressOf, type TlsSettings } from '../../ports/net/dial.js';
import type { HttpResponse } from '../../ports/net/http.js';

/** `cluster-info` as a server gave it, not yet trusted. */
export interface FetchedInfo {
  readonly data: Readonly<Record<string, unknown>>;
  /** The server's time, and the ConfigMap's age by that clock, in milliseconds, if the server sends them. */
  readonly serverTime: number;
  readonly age: number;
}

const FIRST_ATTEMPT_TIMEOUT = 5_000;
/** The errors from a reachable host or load balancer whose API server is not up yet. */
const NOT_UP_YET = ['ECONNREFUSED', 'ECONNRESET', 'EPIPE'];

/** Makes anonymous requests for `cluster-info`. A failure that may pass is a {@link NotYet}, with a code for its kind. */
export function clusterInfoFetcher(
  host: HostPort,
  server: string,
): (tls: TlsSettings, signal: AbortSignal) => Promise<FetchedInfo> {
  const url = server + objectPath(CLUSTER_INFO);
  const inTime = growingDeadline(FIRST_ATTEMPT_TIMEOUT);
  return async (tls, signal) => {
    const response = await inTime(signal, (deadline) => host.http.request({ url, tls, signal: deadline })).catch(
      async (error: unknown) => {
        signal.throwIfAborted();
        throw await obstacleBehind(error, host, server, signal);
      },
    );
    return infoIn(response, server);
  };
}

function infoIn(response: HttpResponse, server: string): FetchedInfo {
  if (response.status !== 200) throw refusal(response, server);
  const configMap = parseJson(response.body);
  const data = valueAt(configMap, ['data']);
  if (!isRecord(data)) throw notAnApiServer(server, 'its answer is not a ConfigMap');
  const serverTime = Date.parse(response.headers.date ?? '');
  return { data, serverTime, age: serverTime - Date.parse(`${valueAt(configMap, ['metadata', 'creationTimestamp'])}`) };
}

async function obstacleBehind(error: unknown, host: HostPort, server: string, signal: AbortSignal): Promise<Error> {
  if (/^ERR_SSL_(WRONG_VERSION|PACKET_LENGTH)|^HPE_/.test(codeOf(error) ?? ''))
    return notAnApiServer(server, 'it does not speak HTTPS');
  const failure = connectionFailure(error, server);
  if (!(failure instanceof NotYet)) return failure;
  const { message, hint, cause } = failure;
  if (NOT_UP_YET.includes(codeOf(error) ?? ''))
    return new NotYet(`the API server is not up yet: ${message}`, { code: 'api-not-up', hint, cause });
  const proxy = await host.http.proxyFor(server);
  if (proxy === undefined) return failure;
  if (await isOpen(host, server, signal)) {
    const reason = `the proxy ${new URL(proxy).host} is in the way: ${server} answers directly, but not through it (${message})`;
    return new NotYet(reason, {
      code: 'proxy-failed',
      hint: `Add ${addressOf(new URL(server)).host} to NO_PROXY.`,
      cause,
    });
  }
  // A proxy says 502, 503 or 504 for a server that is not up yet.
  return /answered 50[234]/.test(message) ? new NotYet(message, { code: 'api-not-up', hint, cause }) : failure;
}

async function isOpen(host: HostPort, server: string, signal: AbortSignal): Promise<boolean> {
  try {
    (await withDeadline(signal, 1_000, (deadline) => host.connect(addressOf(new URL(server)), deadline))).destroy();
    return true;
  } catch {
    return false;
  }
}

function refusal(response: HttpResponse, server: string): Error {
  const failure = failureOf(response, 'an anonymous request for cluster-info');
  if (failure instanceof NotYet) return failure;
  if (valueAt(parseJson(response.body), ['kind']) !== 'Status')
    return notAnApiServer(server, `it answered ${response.status}`);
  if (response.status === 401) {
    const hint =
      'Token discovery needs anonymous requests. Allow them for this path, or join with the config field `discovery.file`.';
    return new NotYet(`${server} refuses anonymous requests (401)`, { code: 'anonymous-refused', hint });
  }
  const hint = 'If init has finished there, run `tkadm init phase bootstrap-token` on the control plane.';
  return new NotYet(`the cluster has not published cluster-info yet (${response.status})`, {
    code: 'api-not-up',
    hint,
  });
}

/** A load balancer may answer like this until it has an API server behind it. */
function notAnApiServer(server: string, why: string): NotYet {
  const hint = 'Check the address and the port, which is 6443 unless init was given another.';
  return new NotYet(`${server} is not a Kubernetes API server: ${why}`, { code: 'not-an-api-server', hint });
}

function parseJson(body: Buffer): unknown {
  try {
    return JSON.parse(body.toString());
  } catch {
    return undefined;
  }
}
