import { rootCertificates } from 'node:tls';
import { basicLogin } from '../net/dial.js';
import type { HttpRequest, HttpResponse } from '../net/http.js';
import type { HostPort } from './port.js';

const SYSTEM_BUNDLES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/ssl/cert.pem',
];
const MOST_REDIRECTS = 10;

/** GETs a URL, trusting what the host's own programs trust. It follows redirects, but never off https. */
export function download(host: HostPort, url: string, signal: AbortSignal): Promise<HttpResponse> {
  return follow(host, url, (request) => host.http.request({ ...request, signal }));
}

/** As {@link download}, for a body of any size. */
export function streamDownload(
  host: HostPort,
  url: string,
  signal: AbortSignal,
): Promise<HttpResponse<AsyncIterable<Buffer>>> {
  return follow(host, url, (request) => host.http.stream({ ...request, signal }));
}

async function follow<Body>(
  host: HostPort,
  url: string,
  get: (request: HttpRequest) => Promise<HttpResponse<Body>>,
): Promise<HttpResponse<Body>> {
  const tls = { ca: await trustedCertificates(host) };
  let next = url;
  for (let redirects = 0; ; redirects++) {
    const response = await get({ url: next, headers: loginOf(new URL(next)), tls });
    const location = response.status >= 300 && response.status < 400 ? response.headers.location : undefined;
    if (!location || redirects === MOST_REDIRECTS) return response;
    const target = new URL(location, next);
    if (target.protocol !== 'https:' && target.protocol !== new URL(next).protocol) return response;
    next = target.href;
  }
}

/** A redirect keeps the login only if it is relative, and so to the same server. */
function loginOf(url: URL): Record<string, string> {
  return url.username ? { authorization: basicLogin(url) } : {};
}

async function trustedCertificates(host: HostPort): Promise<string> {
  const { env } = await host.facts();
  for (const path of env.SSL_CERT_FILE ? [env.SSL_CERT_FILE] : SYSTEM_BUNDLES) {
    const bundle = await host.inputs.readText(path);
    if (bundle) return bundle;
  }
  return rootCertificates.join('\n');
}
