import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import type { TLSSocket } from 'node:tls';
import type { ExecutionContext } from 'ava';
import { withSession } from '../../../lib/engine/session.js';
import type { Clock, SessionOptions } from '../../../lib/index.js';
import { clusterInfo } from '../../../lib/model/bootstrap/cluster-info.js';
import type { Discovery } from '../../../lib/model/config/resolved.js';
import { createAuthority, issueCertificate } from '../../../lib/model/pki/issue.js';
import { encodeKey, generateKey } from '../../../lib/model/pki/keys.js';
import { caPins } from '../../../lib/model/pki/pins.js';
import { discover } from '../../../lib/node/discovery/discover.js';

export const TOKEN = 'abcdef.0123456789abcdef';
export const HOUR = 3_600_000;

export async function authority(name = 'kubernetes') {
  const key = await generateKey('ECDSA-P256');
  const certificate = createAuthority(name, { key, now: new Date(), lifetime: 24 * HOUR });
  const pem = certificate.toString();
  return { key, certificate, pem, data: btoa(pem), pin: caPins(pem)[0] ?? '' };
}

export type Authority = Awaited<ReturnType<typeof authority>>;

export interface Reply {
  status?: number;
  headers?: Record<string, string>;
  body?: unknown;
}

/** HTTPS on loopback, with a certificate from `ca`. Its clock, and so its certificate, is `ahead` of ours. */
export async function httpsServer(
  t: ExecutionContext,
  ca: Authority,
  reply: (request: IncomingMessage, number: number) => Reply,
  ahead = 0,
) {
  const key = await generateKey('ECDSA-P256');
  const now = new Date(Date.now() + ahead);
  const identity = { commonName: 'server', addresses: ['127.0.0.1'], usages: ['server'] } as const;
  const cert = issueCertificate(identity, ca, { key, now, lifetime: HOUR }).toString();
  const requests: { url?: string; authorization?: string; hasCertificate: boolean; headers: string }[] = [];
  const options = { cert, key: encodeKey(key), requestCert: true, rejectUnauthorized: false };
  const server = createServer(options, (request, response) => {
    const number = requests.push({
      url: request.url,
      authorization: request.headers.authorization,
      hasCertificate: (request.socket as TLSSocket).getPeerX509Certificate() !== undefined,
      headers: request.rawHeaders.join(' '),
    });
    const { status = 200, headers, body = { kind: 'Status' } } = reply(request, number);
    response.writeHead(status, { date: now.toUTCString(), ...headers });
    response.end(typeof body === 'string' ? body : JSON.stringify(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => server.close().closeAllConnections());
  const endpoint = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { endpoint, url: `https://${endpoint}`, requests };
}

/** An answer that holds `cluster-info`, signed for these tokens. */
export function published(caData: string, tokens = [TOKEN], server = 'https://api.test:6443'): Reply {
  const signers = tokens.map((token) => ({ token, usages: ['signing'], groups: [] }));
  return { body: clusterInfo({ server, 'certificate-authority-data': caData }, signers) };
}

/** A clock that only moves when it is slept on. */
export function skippingClock(): Clock & { elapsed(): number } {
  const start = Date.now();
  let elapsed = 0;
  return {
    now: () => new Date(start + elapsed),
    elapsed: () => elapsed,
    async sleep(milliseconds) {
      elapsed += milliseconds;
    },
  };
}

export function discovered(
  discovery: Discovery,
  { timeout = 60_000, ...options }: SessionOptions & { timeout?: number } = {},
) {
  return withSession({ clock: skippingClock(), ...options }, (session) => discover(session, discovery, timeout));
}
