import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import http, { type IncomingMessage } from 'node:http';
import { isIP, type Socket } from 'node:net';
import querystring from 'node:querystring';
import type { Duplex } from 'node:stream';
import tls from 'node:tls';
import { messageOf } from '../../base/errors/error.js';
import { withDeadline } from '../../base/time/retry.js';

export type Connect = (address: { host: string; port: number }, signal: AbortSignal) => Promise<Duplex>;

/** Keys and certificates are PEM. */
export interface TlsSettings {
  /** Without it, Node's list of public CAs is trusted. */
  readonly ca?: string;
  readonly cert?: string;
  readonly key?: string;
  /** The name to expect in the server's certificate, if not the URL's. */
  readonly serverName?: string;
  /** Accepts any server. */
  readonly insecure?: boolean;
}

export interface Route {
  readonly url: URL;
  readonly proxy?: string;
  readonly tls?: TlsSettings;
  /** Asks the server for HTTP/2 in the TLS handshake. */
  readonly http2?: boolean;
}

/** The proxy, not the server behind it, is what failed. */
export class ProxyFailure extends Error {
  readonly code: string = 'EPROXY';
}

/** For one attempt, which callers repeat. kubeadm gives a whole request as long. */
const DIAL_TIMEOUT = 10_000;
const contexts = new WeakMap<TlsSettings, tls.SecureContext>();

/** Opens a connection to a URL's server: through a proxy's tunnel if there is one, and with TLS for https. */
export function dial(connect: Connect, route: Route, signal: AbortSignal): Promise<Duplex> {
  const { url, proxy } = route;
  return withDeadline(signal, DIAL_TIMEOUT, async (deadline) => {
    const socket = await (proxy ? tunnel(connect, new URL(proxy), url, deadline) : connect(addressOf(url), deadline));
    return url.protocol === 'https:' ? secure(socket, route, deadline) : socket;
  });
}

export function addressOf(url: URL): { host: string; port: number } {
  return {
    host: url.hostname.replace(/^\[|\]$/g, ''),
    port: Number(url.port || (url.protocol === 'https:' ? 443 : 80)),
  };
}

/** A URL's user and password as a header's value. A `%` that starts no escape stands for itself. */
export function basicLogin({ username, password }: URL): string {
  return `Basic ${Buffer.from(querystring.unescape(`${username}:${password}`)).toString('base64')}`;
}

async function tunnel(connect: Connect, proxy: URL, url: URL, signal: AbortSignal): Promise<Duplex> {
  const path = `${url.hostname}:${addressOf(url).port}`;
  const headers = proxy.username ? { 'proxy-authorization': basicLogin(proxy) } : {};
  let socket: Duplex | undefined;
  try {
    if (!/^https?:$/.test(proxy.protocol)) throw new Error('only http and https proxies are supported');
    const opened = await dial(connect, { url: proxy }, signal);
    socket = opened;
    const request = http.request({
      method: 'CONNECT',
      path,
      headers: { host: path, ...headers },
      createConnection: () => opened,
    });
    const [response] = (await once(request.on('error', () => {}).end(), 'connect', { signal })) as [IncomingMessage];
    if (response.statusCode !== 200) throw new Error(`it answered ${response.statusCode} ${response.statusMessage}`);
    return opened;
  } catch (cause) {
    socket?.destroy();
    throw new ProxyFailure(`the proxy ${proxy.host} did not connect to ${path}: ${messageOf(cause)}`, { cause });
  }
}

/** A pool dials with one settings object, so its keys are parsed once rather than for each connection. */
function contextOf(settings: TlsSettings): tls.SecureContext {
  // Without a list Node loads all its root CAs, which takes longer than any request and is of no use unverified.
  const { ca = settings.insecure ? [] : undefined, cert, key } = settings;
  // As in Go, a trusted CA need not be a root.
  const context = contexts.get(settings) ?? tls.createSecureContext({ ca, cert, key, allowPartialTrustChain: true });
  contexts.set(settings, context);
  return context;
}

async function secure(socket: Duplex, { url, tls: settings = {}, http2 }: Route, signal: AbortSignal): Promise<Duplex> {
  const name = settings.serverName ?? addressOf(url).host;
  try {
    const secured = tls.connect({
      socket: socket as Socket,
      servername: isIP(name) ? undefined : name,
      ALPNProtocols: http2 ? ['h2'] : undefined,
      rejectUnauthorized: !settings.insecure,
      checkServerIdentity: (_host, certificate) => checkIdentity(name, certificate),
      secureContext: contextOf(settings),
    });
    await once(
      secured.on('error', () => {}),
      'secureConnect',
      { signal },
    );
    return secured;
  } catch (error) {
    socket.destroy();
    throw error;
  }
}

/** Node's own check compares IPv6 addresses differently from release to release; OpenSSL's does not. */
function checkIdentity(name: string, certificate: tls.PeerCertificate): Error | undefined {
  const mismatch = tls.checkServerIdentity(name, certificate);
  return mismatch && isIP(name) && new X509Certificate(certificate.raw).checkIP(name) ? undefined : mismatch;
}
