import { isDeepStrictEqual } from 'node:util';
import type { KubernetesObject } from '@kubernetes/client-node';
import type { Gate } from '../../base/effects/gate.js';
import { codeOf } from '../../base/errors/error.js';
import { stopwatch } from '../../base/time/clock.js';
import { type Attempts, NotYet } from '../../base/time/retry.js';
import { mergePatch } from '../../base/yaml/merge.js';
import {
  type Collection,
  collectionPath,
  describeRef,
  holds,
  type ObjectRef,
  objectPath,
  refOf,
  showObject,
} from '../../model/objects/refs.js';
import type { FileReader } from '../host/files.js';
import type { HostPort } from '../host/port.js';
import type { HttpResponse } from '../net/http.js';
import { type ApiRequest, createApiClient } from './client.js';
import { type KubeconfigSource, preloadClient } from './credentials.js';
import { ApiError } from './failures.js';
import { isSelected, type Selectors } from './selectors.js';
import { standInFor } from './stand-in.js';
import { followObject } from './watch.js';

/**
 * How an object that exists is treated. `create` keeps it. `own` patches the fields that you give and leaves the rest.
 * `replace` makes all of it but its metadata as you give it, so it suits kinds that the server adds no defaults to.
 */
export type WritePolicy = 'create' | 'own' | 'replace';

/** How to reach a cluster. */
export interface ClusterConnection {
  readonly kubeconfig: KubeconfigSource;
  /** A URL to use in place of the kubeconfig's. */
  readonly server?: string;
  /** False goes to the server directly, whatever the host's proxy variables say. */
  readonly proxy?: false;
  /** How long each call is retried, in milliseconds. */
  readonly timeout?: number;
  /**
   * How long a 401 or 403 is retried, in milliseconds: new credentials and new rights take a moment to reach an
   * API server. 350 by default, and for a 401 never less.
   */
  readonly grace?: number;
  /** @internal An attempt that is under way at the timeout may finish, so that a short one tells "down" from "slow". */
  readonly awaitsAnswer?: boolean;
  /** Where the kubeconfig is read from, if not the host's own files. */
  readonly files?: FileReader;
}

/** The API, as a phase sees it. Calls are retried; writes happen only on a difference, and honour a dry run. */
export interface ClusterPort {
  /** Nothing on a 404. A 403 is the error `forbidden`. */
  get<T extends KubernetesObject>(ref: ObjectRef): Promise<T | undefined>;
  /** In a dry run, it includes what the run would have written so far. */
  list<T extends KubernetesObject>(
    query: Collection & { readonly labelSelector?: string; readonly fieldSelector?: string },
  ): Promise<T[]>;
  /** Makes an object exist, and returns it as the server has it. The policy is `own` by default. */
  ensure<T extends KubernetesObject>(
    object: T,
    options?: { readonly policy?: WritePolicy; readonly plural?: string },
  ): Promise<T>;
  /** Applies the merge patch that `edit` makes from the current object, and starts over if that changed meanwhile. */
  update<T extends KubernetesObject>(ref: ObjectRef, edit: (current: T) => object): Promise<void>;
  /** Returns whether it was there. `atOnce` does not wait for a pod's kubelet to confirm. `uid` spares any other of that name. */
  remove(ref: ObjectRef, options?: { readonly atOnce?: boolean; readonly uid?: string }): Promise<boolean>;
  /** Watches an object until `until` returns true, rather than why not. A dry run only reports that it would. */
  waitFor<T extends KubernetesObject>(
    ref: ObjectRef,
    wait: Attempts & { until(object: T | undefined): true | string },
  ): Promise<void>;
  /** Asks a question that is put as an object, such as a SelfSubjectAccessReview. Nothing is stored. */
  review<T extends KubernetesObject>(question: T & { readonly apiVersion: string; readonly kind: string }): Promise<T>;
  /** One GET of any path, such as `/readyz`, with no retry. Any status is an answer. */
  probe(path: string, signal?: AbortSignal): Promise<HttpResponse>;
  /**
   * @internal One attempt at a request for tkadm's notes on a run in progress. It is not reported, and a dry run must
   * not make it. `server` names another API server of this cluster.
   */
  note<T>(request: ApiRequest, server?: string): Promise<T>;
  /** The cluster through other credentials or another address. Only the timeout carries over. */
  using(connection: ClusterConnection): ClusterPort;
}

export interface ClusterPortOptions {
  readonly host: HostPort;
  readonly gate: Gate;
  readonly connection: ClusterConnection;
  /** What a dry run has written, by path. `isEmpty` stands for a cluster that the run would itself have started. */
  readonly rehearsal: { readonly objects: Map<string, KubernetesObject | undefined>; readonly isEmpty: boolean };
}

const DEFAULT_TIMEOUT = 60_000;
const DEFAULT_GRACE = 350;

export function createClusterPort(options: ClusterPortOptions): ClusterPort {
  const { host, gate, connection, rehearsal } = options;
  const { kubeconfig, server, proxy, files = host, timeout = DEFAULT_TIMEOUT, grace = DEFAULT_GRACE } = connection;
  const client = createApiClient({
    kubeconfig,
    server,
    proxy,
    files,
    http: host.http,
    standInFor: (refused) => standInFor(host, gate.clock, refused),
  });
  const isImagined = gate.dryRun && rehearsal.isEmpty;

  async function persist<T>(attempts: Attempts, attempt: (signal: AbortSignal) => Promise<T>): Promise<T> {
    // On a slow host, loading the client would use up a short deadline that is meant for the server.
    await preloadClient();
    let sinceRefusal: (() => number) | undefined;
    let refusal: ApiError | undefined;
    async function patiently(signal: AbortSignal): Promise<T> {
      refusal = undefined;
      try {
        return await attempt(connection.awaitsAnswer ? gate.signal : signal);
      } catch (error) {
        if (!(error instanceof ApiError && (error.status === 401 || error.status === 403))) throw error;
        refusal = error;
        sinceRefusal ??= stopwatch(gate.clock);
        const patience = error.status === 401 ? Math.max(grace, DEFAULT_GRACE) : grace;
        const isEarly = sinceRefusal() < patience;
        const mayPass = isEarly || (error.status === 403 && grace > 0 && (await isStarting(signal)));
        // The grace starts anew after each sign of a start, since the server may get ready right after a refusal.
        if (!isEarly) sinceRefusal = undefined;
        throw mayPass ? new NotYet(error.message, { code: error.code, hint: error.hint }) : error;
      }
    }
    return gate.retry(attempts, patiently).catch((error: unknown) => {
      // A refusal is the answer, also when the deadline comes before the end of the grace.
      throw refusal && codeOf(error) === refusal.code ? refusal : error;
    });
  }
  /** An API server refuses everyone until it has read the cluster's roles, and is not ready for as long. */
  const isStarting = (signal: AbortSignal): Promise<boolean> =>
    client.send({ path: '/readyz', signal }).then(
      ({ status }) => status >= 500,
      () => false,
    );
  const about = (subject: string): Attempts => ({ what: `the API server (${subject})`, timeout });

  async function unlessAbsent<T>(request: ApiRequest): Promise<T | undefined> {
    try {
      return await client.call<T>(request);
    } catch (error) {
      if (error instanceof ApiError && error.status === 404) return undefined;
      throw error;
    }
  }

  async function read<T>(ref: ObjectRef, signal: AbortSignal): Promise<T | undefined> {
    const path = objectPath(ref);
    if (isImagined || rehearsal.objects.has(path)) return rehearsal.objects.get(path) as T | undefined;
    return unlessAbsent<T>({ path, signal });
  }

  async function write<T extends KubernetesObject>(
    ref: ObjectRef,
    before: T | undefined,
    after: T,
    request: ApiRequest,
  ): Promise<T> {
    let result = after;
    const texts = (): { before: string; after: string } => ({ before: showObject(before), after: showObject(after) });
    await gate.change(
      { port: 'cluster', action: before ? 'update' : 'create', target: describeRef(ref), texts },
      async () => {
        result = await client.call<T>({ ...request, path: `${request.path}?fieldManager=tkadm` });
        return result.metadata?.resourceVersion !== before?.metadata?.resourceVersion;
      },
    );
    if (gate.dryRun) rehearsal.objects.set(objectPath(ref), after);
    return result;
  }

  async function patch<T extends KubernetesObject>(
    ref: ObjectRef,
    live: T,
    fields: object,
    signal: AbortSignal,
  ): Promise<T> {
    if (holds(live, fields)) return live;
    const body = mergePatchWithVersion(fields, live);
    return write(ref, live, mergePatch(live, fields) as T, { method: 'PATCH', path: objectPath(ref), body, signal });
  }

  return {
    get: (ref) => persist(about(describeRef(ref)), (signal) => read(ref, signal)),
    list<T extends KubernetesObject>(query: Collection & Selectors): Promise<T[]> {
      const { apiVersion, kind, labelSelector = '', fieldSelector = '' } = query;
      const path = `${collectionPath(query)}?${new URLSearchParams({ labelSelector, fieldSelector })}`;
      return persist(about(`the list of ${kind}s`), async (signal) => {
        const items = isImagined ? [] : (await client.list<T>({ path, signal })).items;
        const live = items.map((item) => ({ ...item, apiVersion, kind }));
        return gate.dryRun ? (withRehearsed(live, query, rehearsal.objects) as T[]) : live;
      });
    },
    ensure<T extends KubernetesObject>(
      object: T,
      { policy = 'own', plural }: { policy?: WritePolicy; plural?: string } = {},
    ): Promise<T> {
      const ref = { ...refOf(object), plural };
      return persist(about(describeRef(ref)), async (signal) => {
        // Reading first matters: admission runs before "already exists", and a dead webhook would refuse the create.
        const live = await read<T>(ref, signal);
        if (!live)
          return write(ref, undefined, object, { method: 'POST', path: collectionPath(ref), body: object, signal });
        if (policy === 'create') return live;
        if (policy === 'own') return patch(ref, live, object, signal);
        const whole = JSON.parse(
          JSON.stringify({ ...object, metadata: mergePatch(live.metadata, object.metadata) }),
        ) as T;
        if (isDeepStrictEqual(whole, live)) return live;
        return write(ref, live, whole, { method: 'PUT', path: objectPath(ref), body: whole, signal });
      });
    },
    async update<T extends KubernetesObject>(ref: ObjectRef, edit: (current: T) => object): Promise<void> {
      await persist(about(describeRef(ref)), async (signal) => {
        // In a dry run, the object may be one that a kubelet or a controller would have made by now.
        const standIn = {
          apiVersion: ref.apiVersion,
          kind: ref.kind,
          metadata: { name: ref.name, namespace: ref.namespace },
        } as T;
        const live = gate.dryRun
          ? ((await read<T>(ref, signal)) ?? standIn)
          : await client.call<T>({ path: objectPath(ref), signal });
        await patch(ref, live, edit(live), signal);
      });
    },
    remove: (ref, { atOnce, uid } = {}) =>
      persist(about(describeRef(ref)), async (signal) => {
        const live = await read<KubernetesObject>(ref, signal);
        if (!live || (uid !== undefined && live.metadata?.uid !== uid)) return false;
        const request = {
          method: 'DELETE',
          path: objectPath(ref),
          body: {
            propagationPolicy: 'Background',
            gracePeriodSeconds: atOnce ? 0 : undefined,
            preconditions: uid && { uid },
          },
          signal,
        } as const;
        await gate.change({ port: 'cluster', action: 'delete', target: describeRef(ref) }, () => unlessAbsent(request));
        if (gate.dryRun) rehearsal.objects.set(objectPath(ref), undefined);
        return true;
      }),
    async waitFor(ref, { until, ...attempts }): Promise<void> {
      if (gate.dryRun) return gate.report.info(`Would wait for ${attempts.what}`, { topic: 'would-wait' });
      await persist({ interval: 250, ...attempts }, followObject(client, ref, until, attempts.hint));
    },
    review: (body) =>
      persist(about(body.kind), (signal) => client.call({ method: 'POST', path: collectionPath(body), body, signal })),
    probe: (path, signal = gate.signal) => client.send({ path, signal }),
    note: (request, other) =>
      (other ? createApiClient({ kubeconfig, server: other, proxy: false, files, http: host.http }) : client).call(
        request,
      ),
    using: (other) => createClusterPort({ host, gate, rehearsal, connection: { timeout, ...other } }),
  };
}

/** A list as it would be after a dry run's writes, in the API server's order: by namespace and name. */
function withRehearsed(
  live: readonly KubernetesObject[],
  query: Collection & Selectors,
  written: ReadonlyMap<string, KubernetesObject | undefined>,
): KubernetesObject[] {
  const pathOf = ({ metadata }: KubernetesObject): string =>
    objectPath({ ...query, namespace: query.namespace || metadata?.namespace, name: metadata?.name ?? '' });
  const keyOf = ({ metadata }: KubernetesObject): string => `${metadata?.namespace ?? ''}/${metadata?.name}`;
  const own = [...written].flatMap(([path, object]) =>
    object && path === pathOf(object) && isSelected(object, query) ? [object] : [],
  );
  return [...live.filter((object) => !written.has(pathOf(object))), ...own].sort((a, b) =>
    keyOf(a) < keyOf(b) ? -1 : 1,
  );
}

/** With the version in it, the server refuses a patch that was made from an outdated object. */
function mergePatchWithVersion(fields: KubernetesObject, live: KubernetesObject): KubernetesObject {
  return { ...fields, metadata: { ...fields.metadata, resourceVersion: live.metadata?.resourceVersion } };
}
