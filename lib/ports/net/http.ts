import { once } from 'node:events';
import http, { type IncomingHttpHeaders, type IncomingMessage } from 'node:http';
import type { Duplex } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import createDebug from 'debug';
import { type Environment, proxyFor } from '../../base/addresses/proxy.js';
import { type Connect, dial, type Route, type TlsSettings } from './dial.js';

const debug = createDebug('tkadm:http');

/** A request to send from a host. */
export interface HttpRequest {
  readonly url: string;
  readonly method?: string;
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: string | Uint8Array;
  readonly tls?: TlsSettings;
  /** A proxy's URL, or false for none. By default the host's proxy variables decide. */
  readonly proxy?: string | false;
  readonly signal?: AbortSignal;
}

/** An answer, of any status. */
export interface HttpResponse<Body = Buffer> {
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  readonly body: Body;
}

/** HTTP with connections kept alive. It does not retry, and any status is an answer. */
export interface HttpClient {
  request(request: HttpRequest): Promise<HttpResponse>;
  /** The proxy that the host's variables choose for a URL. */
  proxyFor(url: string): Promise<string | undefined>;
  /** Returns with the headers, for bodies that are large or never end. */
  stream(request: HttpRequest): Promise<HttpResponse<AsyncIterable<Buffer>>>;
}

export interface HttpClientOptions {
  readonly connect: Connect;
  readonly env: () => Promise<Environment>;
  readonly signal: AbortSignal;
  readonly onClose: (close: () => void) => void;
}

/** Far above any API object, and keeps a server that is not yet trusted from filling the memory. */
const LARGEST_BODY = 64 * 1024 * 1024;

/** To one server. A TLS handshake costs both ends as much as several requests. */
const MOST_CONNECTIONS = 8;

/** Node's connection pool, over connections that the host opens. */
class Pool extends http.Agent {
  readonly #open: () => Promise<Duplex>;

  constructor(open: () => Promise<Duplex>) {
    super({ keepAlive: true, maxSockets: MOST_CONNECTIONS });
    this.#open = open;
  }

  override createConnection(_options: unknown, done?: (error: Error | null, socket: Duplex) => void): undefined {
    const settle = done as (error: unknown, socket?: Duplex) => void;
    this.#open().then((socket) => settle(null, socket), settle);
    return undefined;
  }

  // A caller's host may hand over plain streams, which lack a socket's keep-alive and ref methods.
  override keepSocketAlive(): boolean {
    return true;
  }

  // Node's own also takes off the error listener that an idle socket is given.
  override reuseSocket(socket: Duplex, request: http.ClientRequest): void {
    super.reuseSocket('ref' in socket ? socket : Object.assign(socket, { ref: (): void => {} }), request);
  }
}

export function createHttpClient({ connect, env, signal: runSignal, onClose }: HttpClientOptions): HttpClient {
  const pools = new Map<string, Pool>();
  const closed = new AbortController();
  onClose(() => {
    closed.abort();
    for (const pool of pools.values()) pool.destroy();
  });

  function poolFor(route: Route): Pool {
    const key = JSON.stringify([route.url.origin, route.proxy, route.tls]);
    const pool = pools.get(key) ?? new Pool(() => dial(connect, route, closed.signal));
    pools.set(key, pool);
    return pool;
  }

  async function stream(request: HttpRequest): Promise<HttpResponse<IncomingMessage>> {
    const { method = 'GET', body, tls, signal = runSignal } = request;
    const url = new URL(request.url);
    const proxy = request.proxy === false ? undefined : (request.proxy ?? proxyFor(url, await env()));
    const length = body === undefined ? {} : { 'content-length': Buffer.byteLength(body) };
    const outgoing = http.request({
      agent: poolFor({ url, proxy, tls }),
      method,
      path: url.pathname + url.search,
      headers: { host: url.host, 'user-agent': 'tkadm', ...length, ...request.headers },
      signal,
    });
    // Errors after the headers reach the caller through the body.
    outgoing.on('error', () => {}).end(body);
    const [response] = (await once(outgoing, 'response', { signal })) as [IncomingMessage];
    debug('%s %s%s: %d', method, url.origin, url.pathname, response.statusCode);
    return { status: response.statusCode ?? 0, headers: response.headers, body: response };
  }

  return {
    stream,
    proxyFor: async (url) => proxyFor(new URL(url), await env()),
    async request(request): Promise<HttpResponse> {
      const response = await stream(request);
      return { ...response, body: await buffer(limited(response.body)) };
    },
  };
}

async function* limited(body: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let size = 0;
  for await (const chunk of body) {
    size += chunk.length;
    if (size > LARGEST_BODY) throw new Error(`the answer is larger than ${LARGEST_BODY / 2 ** 20} MiB`);
    yield chunk;
  }
}
