import { buffer } from 'node:stream/consumers';
import type { KubernetesListObject, KubernetesObject } from '@kubernetes/client-node';
import { withDeadline } from '../../base/time/retry.js';
import { dumpJson } from '../../base/yaml/json.js';
import { isRecord } from '../../base/yaml/value.js';
import type { FileReader } from '../host/files.js';
import type { HttpClient, HttpRequest, HttpResponse } from '../net/http.js';
import { credentialsOf, type KubeconfigSource, loadKubeConfig, namespaceOf } from './credentials.js';
import { apiFailure, connectionFailure, notTheApi } from './failures.js';
import type { KubeconfigObject } from './kubeconfig-object.js';
import type { ClientPair } from './stand-in.js';

export interface ApiRequest {
  readonly method?: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  readonly path: string;
  readonly body?: unknown;
  /** Makes a PATCH a server-side apply, and not a merge patch. */
  readonly isApply?: boolean;
  /** Asks for a list in a smaller form. */
  readonly form?: 'PartialObjectMetadataList' | 'Table';
  readonly signal: AbortSignal;
}

/**
 * Single attempts at the API, in plain JSON so that no field is lost. A failure that may pass is a `NotYet`.
 */
export interface ApiClient {
  /** Any status is an answer. */
  send(request: ApiRequest): Promise<HttpResponse>;
  /** The body of a success. */
  call<T>(request: ApiRequest): Promise<T>;
  /** The body of a success that must be a list. */
  list<T extends KubernetesObject>(request: ApiRequest): Promise<KubernetesListObject<T>>;
  /** The values of a stream of JSON lines. */
  lines(request: ApiRequest): AsyncGenerator<unknown>;
  /** The namespace of the kubeconfig's context, or `default`. */
  namespace(): Promise<string>;
}

export interface ApiClientOptions {
  readonly kubeconfig: KubeconfigSource;
  readonly server?: string;
  readonly proxy?: false;
  readonly files: FileReader;
  readonly http: HttpClient;
  /** Gives other credentials, if there are any, once these turn out to lack a right. */
  standInFor?(refused: ClientPair): Promise<ClientPair | undefined>;
}

/** Longer than an admission webhook's default 10 s, so that its failure is heard. */
const REQUEST_TIMEOUT = 15_000;

export function createApiClient({ kubeconfig, server, proxy, files, http, standInFor }: ApiClientOptions): ApiClient {
  let loaded: KubeconfigObject | undefined;
  let standIn: Promise<ClientPair | undefined> | undefined;

  async function load(): Promise<KubeconfigObject> {
    loaded ??= await loadKubeConfig(kubeconfig, files);
    return loaded;
  }

  async function toHttp(request: ApiRequest): Promise<HttpRequest> {
    const { method = 'GET', path, body, isApply, form, signal } = request;
    const { url, headers, ...transport } = await credentialsOf(await load(), server);
    const patchType = isApply ? 'application/apply-patch+yaml' : 'application/merge-patch+json';
    const type = method === 'PATCH' ? patchType : 'application/json';
    const accept = form ? `application/json;as=${form};g=meta.k8s.io;v=v1` : 'application/json, */*';
    const allHeaders = { ...headers, accept, 'content-type': type };
    return {
      ...transport,
      tls: { ...transport.tls, ...(await standIn) },
      proxy: proxy ?? transport.proxy,
      url: url + path,
      method,
      headers: allHeaders,
      body: body === undefined ? undefined : dumpJson(body),
      signal,
    };
  }

  async function send(request: ApiRequest): Promise<HttpResponse> {
    const wasOwn = standIn === undefined;
    const outgoing = await toHttp(request);
    const response = await withDeadline(request.signal, REQUEST_TIMEOUT, (signal) =>
      http.request({ ...outgoing, signal }),
    ).catch((error: unknown) => {
      throw connectionFailure(error, new URL(outgoing.url).origin);
    });
    // Admission answers with a 403 too, but not about the user.
    if (!wasOwn || response.status !== 403 || !/forbidden: User /.test(`${response.body}`)) return response;
    // Whatever keeps this host from having other credentials, the refusal is the answer.
    standIn ??= standInFor?.(outgoing.tls ?? {}).catch(() => undefined);
    return (await standIn) ? send(request) : response;
  }

  async function call<T>(request: ApiRequest): Promise<T> {
    const response = await send(request);
    if (response.status >= 300) throw apiFailure(response, describe(request), request.body);
    return parse(response.body.toString()) as T;
  }

  return {
    send,
    call,
    namespace: async () => namespaceOf(await load()),
    async list<T extends KubernetesObject>(request: ApiRequest): Promise<KubernetesListObject<T>> {
      const list = await call<KubernetesListObject<T>>(request);
      // An empty list of metadata has null for its items.
      if (request.form && list.items === null) return { ...list, items: [] };
      if (!Array.isArray(list.items)) throw notTheApi('a list');
      return list;
    },
    async *lines(request): AsyncGenerator<unknown> {
      const outgoing = await toHttp(request);
      let refusal: HttpResponse | undefined;
      try {
        const response = await http.stream(outgoing);
        if (response.status >= 300) refusal = { ...response, body: await buffer(response.body) };
        else for await (const line of splitLines(response.body)) yield parse(line);
      } catch (error) {
        throw connectionFailure(error, new URL(outgoing.url).origin);
      }
      if (refusal) throw apiFailure(refusal, describe(request));
    },
  };
}

function describe({ method = 'GET', path }: ApiRequest): string {
  return `${method} ${decodeURIComponent(path.replace(/\?.*/, ''))}`;
}

function parse(text: string): unknown {
  try {
    const value: unknown = JSON.parse(text);
    if (isRecord(value)) return value;
  } catch {
    // Told below, without the text.
  }
  throw notTheApi('a JSON object');
}

async function* splitLines(chunks: AsyncIterable<Buffer>): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  let rest = '';
  for await (const chunk of chunks) {
    const lines = (rest + decoder.decode(chunk, { stream: true })).split('\n');
    rest = lines.pop() ?? '';
    yield* lines.filter(Boolean);
  }
}
