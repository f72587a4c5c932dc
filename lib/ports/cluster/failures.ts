import { codeOf, messageOf, TkadmError } from '../../base/errors/error.js';
import { NotYet } from '../../base/time/retry.js';
import { isRecord } from '../../base/yaml/value.js';
import { withoutValuesOf } from '../../model/objects/secrets.js';
import type { HttpResponse } from '../net/http.js';

/** The API server's refusal of a request. */
export class ApiError extends TkadmError {
  /** The HTTP status. */
  readonly status: number;
  /** @internal The server's own words. */
  readonly reason: string;

  constructor(status: number, request: string, reason: string) {
    const [code, hint] = REFUSALS[status] ?? [
      'api-refused',
      'Mend what the API server names, and run the same command again.',
    ];
    super({ code, message: `The API server refused ${request} (${status}): ${reason}`, hint });
    this.status = status;
    this.reason = reason;
  }
}

const REFUSALS: Readonly<Record<number, readonly [string, string]>> = {
  401: ['unauthorized', 'The credentials are wrong, have expired, or belong to another cluster.'],
  403: ['forbidden', 'Use credentials with the right to do this, such as /etc/kubernetes/admin.conf.'],
  404: ['not-found', 'Check the name, and that the kubeconfig points at the right cluster.'],
};

/** Server-side apply answers 500 to a field that the schema lacks, and 409 to one that another manager owns. */
const FINAL = /^(failed to create typed patch object|Apply failed with \d+ conflict)/;

/** Why a status is no success: for now, or for good. */
export function failureOf({ status, headers, body }: HttpResponse, request: string, sent?: unknown): NotYet | ApiError {
  const reason = reasonIn(body);
  const shown = withoutValuesOf(sent, reason);
  const isPassing = (status >= 500 || [408, 409, 429].includes(status)) && !FINAL.test(reason);
  // The system namespaces appear a moment after the API server starts to answer.
  const isTooEarly = status === 404 && /^namespaces "(default|kube-system|kube-public)" not found/.test(reason);
  if (!isPassing && !isTooEarly) return new ApiError(status, request, shown);
  const hint = /failed calling webhook/.test(reason)
    ? 'An admission webhook is down. Bring it back or delete its configuration, and run the same command again.'
    : "Look at the API server's log, and run the same command again.";
  return new NotYet(`it answered ${status}: ${shown}`, {
    after: retryAfter(headers['retry-after']),
    code: 'api-unavailable',
    hint,
  });
}

/** Likewise, but a 403 or 404 counts only from an API server: one from a proxy in between says nothing of the object. */
export function apiFailure(response: HttpResponse, request: string, sent?: unknown): NotYet | ApiError {
  const { status, headers, body } = response;
  const isFromApi = headers['audit-id'] !== undefined || /"kind":\s*"Status"/.test(body.toString());
  if (isFromApi || (status !== 403 && status !== 404)) return failureOf(response, request, sent);
  return notTheApi(`an API server's (${status}: ${reasonIn(body)})`);
}

/** A success that no API server would give, as from a load balancer's placeholder. */
export function notTheApi(expected: string): NotYet {
  const hint = 'Check that the address is an API server.';
  return new NotYet(`its answer is not ${expected}`, { code: 'api-unavailable', hint });
}

/** The server's own words in a refusal. */
export function reasonIn(body: Buffer): string {
  try {
    const status: unknown = JSON.parse(body.toString());
    if (isRecord(status) && typeof status.message === 'string') return status.message;
  } catch {
    // A proxy or a health endpoint answers in plain text.
  }
  return body.toString('utf8', 0, 300).replace(/\s+/g, ' ').trim() || 'no reason given';
}

function retryAfter(header: string | undefined): number {
  if (!header) return 0;
  return Math.max(0, (/^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now()) || 0);
}

const UNTRUSTED = /^(UNABLE_TO_|SELF_SIGNED_|DEPTH_ZERO_|CERT_SIGNATURE_|INVALID_CA|ERR_TLS_CERT_ALTNAME)/;

/** Why no answer came. A server that cannot be trusted fails at once; one that is not there may yet appear. */
export function connectionFailure(cause: unknown, server: string): NotYet | TkadmError {
  if (cause instanceof TkadmError) return cause;
  const code = codeOf(cause) ?? '';
  const reason = messageOf(cause);
  if (code === 'CERT_NOT_YET_VALID' || code === 'CERT_HAS_EXPIRED') {
    const hint = "Check this host's clock. If it is right, run `tkadm certs check-expiration` on the control plane.";
    return new TkadmError({
      code: 'certificate-time',
      message: `Cannot trust ${server} at ${new Date().toISOString()}: ${reason}`,
      hint,
      cause,
    });
  }
  if (UNTRUSTED.test(code)) {
    const hint = code.includes('ALTNAME')
      ? 'Use a name that the certificate has, or add this one to apiServer.certSANs.'
      : 'The server belongs to another cluster, or something in between answers in its place.';
    return new TkadmError({ code: 'untrusted-server', message: `Cannot trust ${server}: ${reason}`, hint, cause });
  }
  if (/^ERR_OSSL_(PEM|X509|ASN1|UNSUPPORTED)/.test(code)) {
    const message = `The certificate or key for ${server} cannot be used: ${reason}`;
    return new TkadmError({
      code: 'invalid-kubeconfig',
      message,
      hint: 'Put a good copy of the kubeconfig in its place.',
      cause,
    });
  }
  if (code === 'EPROXY') {
    return new NotYet(reason, {
      code: 'proxy-failed',
      hint: `If ${new URL(server).hostname} needs no proxy, add it to NO_PROXY.`,
      cause,
    });
  }
  const hint = `Check the address, that the API server runs, and that no firewall blocks ${new URL(server).host}.`;
  return new NotYet(`cannot reach ${server}: ${reason}`, { code: 'api-unreachable', hint, cause });
}

/** Nothing in place of a 404. */
export function unlessAbsent<T>(call: Promise<T>): Promise<T | undefined> {
  return call.catch((error: unknown) => {
    if (error instanceof ApiError && error.status === 404) return undefined;
    throw error;
  });
}
