import type { KubernetesObject } from '@kubernetes/client-node';
import type { Gate } from '../../base/effects/gate.js';
import { type Attempts, NotYet } from '../../base/time/retry.js';
import type { ServedKind } from '../../model/objects/definitions.js';
import {
  type Collection,
  collectionPath,
  describeRef,
  type ObjectRef,
  objectPath,
  refOf,
} from '../../model/objects/refs.js';
import type { FileReader } from '../host/files.js';
import type { HostPort } from '../host/port.js';
import type { HttpResponse } from '../net/http.js';
import { applyObject } from './apply.js';
import { type ApiRequest, createApiClient } from './client.js';
import type { KubeconfigSource } from './credentials.js';
import { type Eviction, evictPod, type PodIdentity } from './eviction.js';
import { unlessAbsent } from './failures.js';
import { createKinds, UNKNOWN_KIND_HINT } from './kinds.js';
import { createObjects } from './objects.js';
import { type ListQuery, objectsOf, type Row, rowsOf } from './pages.js';
import { createPersistence, SHORT_PATIENCE } from './persistence.js';
import type { Rehearsal } from './rehearsal.js';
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

/**
 * The API, as a phase sees it. Calls are retried; writes happen only on a difference, and honour a dry run.
 * A kind that the cluster does not serve is the error `unknown-kind`, after a few seconds for a new CRD to take effect.
 */
export interface ClusterPort {
  /** Nothing on a 404, or if the kind is not served. A 403 is the error `forbidden`. */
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
  /** @internal Server-side apply as `manager`, which takes kubectl's place and wins conflicts. It returns the result. */
  apply(object: KubernetesObject, manager: string): Promise<KubernetesObject>;
  /** @internal `get`, which turns to another version of the kind if the cluster does not serve this one. */
  getInAnyVersion(ref: ObjectRef): Promise<KubernetesObject | undefined>;
  /** @internal `update` for bookkeeping. It is not reported, and a dry run leaves it out. */
  updateQuietly<T extends KubernetesObject>(ref: ObjectRef, edit: (current: T) => object): Promise<void>;
  /** @internal Asks once that a pod be evicted. Only a request that gets no answer from the API is repeated. */
  evict(pod: PodIdentity): Promise<Eviction>;
  /** @internal With the plural and the namespace that requests would use. `kind` is for one that is not served yet. */
  locate<R extends Collection>(ref: R, kind?: ServedKind): Promise<R>;
  /** @internal The kinds that can be listed and deleted, each in its preferred version. Of all groups by default. */
  storedKinds(group?: string): Promise<ServedKind[]>;
  /** @internal The objects of a list of any length, fetched a page at a time. A dry run's own writes are not among them. */
  each<T extends KubernetesObject>(query: ListQuery & { readonly isMetadataOnly?: boolean }): AsyncIterable<T>;
  /** @internal The same as the rows of a table, which are a small part of the objects' size. */
  rows(query: ListQuery): AsyncIterable<Row>;
  /** @internal Has the API server store an object again as it is, if it is not stored as a new one would be. It is not reported. */
  rewrite(ref: ObjectRef): Promise<void>;
  /** The cluster through other credentials or another address. Only the timeout carries over. */
  using(connection: ClusterConnection): ClusterPort;
}

export interface ClusterPortOptions {
  readonly host: HostPort;
  readonly gate: Gate;
  readonly connection: ClusterConnection;
  readonly rehearsal: Rehearsal;
}

const DEFAULT_TIMEOUT = 60_000;

export function createClusterPort(options: ClusterPortOptions): ClusterPort {
  const { host, gate, connection, rehearsal } = options;
  const { kubeconfig, server, proxy, files = host, timeout = DEFAULT_TIMEOUT } = connection;
  const client = createApiClient({
    kubeconfig,
    server,
    proxy,
    files,
    http: host.http,
    standInFor: (refused) => standInFor(host, gate.clock, refused),
  });
  const persist = createPersistence(client, gate, connection);
  const kinds = createKinds(client, gate, rehearsal);
  const objects = createObjects(client, gate, rehearsal);
  const about = (subject: string): Attempts => ({ what: `the API server (${subject})`, timeout });

  /** Retries work on an object whose kind must be served. */
  function at<T>(ref: ObjectRef, work: (located: ObjectRef, signal: AbortSignal) => Promise<T>): Promise<T> {
    return persist(about(describeRef(ref)), (signal) =>
      kinds.within(ref, signal, async (kind) => work(await kinds.place(ref, kind), signal)),
    );
  }

  /** The same, but an object of a kind that is not served is simply not there. */
  function ifServed<T>(
    ref: ObjectRef,
    work: (located: ObjectRef, signal: AbortSignal) => Promise<T>,
  ): Promise<T | undefined> {
    return persist(about(describeRef(ref)), async (signal) => {
      const kind = await kinds.find(ref, signal);
      return kind && work(await kinds.place(ref, kind), signal);
    });
  }

  async function readInAnyVersion(ref: ObjectRef, signal: AbortSignal): Promise<KubernetesObject | undefined> {
    const kind = await kinds.find(ref, signal);
    const live = kind && (await objects.read(await kinds.place(ref, kind), signal));
    if (live) return live;
    for (const other of await kinds.otherVersions(ref, signal)) {
      const moved = await objects.read(await kinds.place({ ...ref, apiVersion: other.apiVersion }, other), signal);
      if (moved) return moved;
    }
    return undefined;
  }

  return {
    getInAnyVersion: (ref) => persist(about(describeRef(ref)), (signal) => readInAnyVersion(ref, signal)),
    get: <T extends KubernetesObject>(ref: ObjectRef) => ifServed(ref, objects.read<T>),
    list: (query) =>
      persist(about(`the ${query.kind} list`), (signal) =>
        kinds.within(query, signal, ({ plural, namespaced }) =>
          objects.list({ ...query, plural, namespace: namespaced ? query.namespace : undefined }, signal),
        ),
      ),
    ensure: (object, { policy = 'own', plural } = {}) =>
      at({ ...refOf(object), plural }, (ref, signal) => objects.ensure(ref, placed(object, ref), policy, signal)),
    apply: (object, manager) =>
      at(refOf(object), async (ref, signal) => {
        // A dry run has not added the version that a CRD in the same files brings.
        const live = await (gate.dryRun ? readInAnyVersion : objects.read)(ref, signal);
        return applyObject({ client, gate, rehearsal, objects, ref, manager, signal }, placed(object, ref), live);
      }),
    update: (ref, edit) => at(ref, (located, signal) => objects.update(located, edit, signal)),
    updateQuietly: (ref, edit) => at(ref, (located, signal) => objects.updateQuietly(located, edit, signal)),
    remove: async (ref, how = {}) =>
      (await ifServed(ref, (located, signal) => objects.remove(located, how, signal))) ?? false,
    evict: (pod) =>
      persist(about(`Pod ${pod.namespace}/${pod.name}`), (signal) =>
        evictPod({ client, gate, rehearsal, signal }, pod),
      ),
    async waitFor(ref, { until, ...attempts }): Promise<void> {
      if (gate.dryRun) return gate.report.info(`Would wait for ${attempts.what}`, { topic: 'would-wait' });
      let follow: ((signal: AbortSignal) => Promise<void>) | undefined;
      await persist({ interval: 250, ...attempts }, async (signal) => {
        const kind = await kinds.find(ref, signal);
        if (kind) follow ??= followObject(client, await kinds.place(ref, kind), until, attempts.hint);
        if (follow) return follow(signal);
        if (until(undefined) === true) return;
        // An operator may add the kind at any time, so the wait lasts as long as its caller says.
        const reason = `the cluster does not serve ${ref.kind} in ${ref.apiVersion}`;
        throw new NotYet(reason, { code: 'unknown-kind', hint: UNKNOWN_KIND_HINT });
      });
    },
    locate: (ref, kind) =>
      persist(about(`the kind ${ref.kind}`), async (signal) =>
        kinds.place(ref, kind ?? (await kinds.require(ref, signal))),
      ),
    storedKinds: (group) =>
      persist({ ...about('its kinds'), timeout: SHORT_PATIENCE }, (signal) => kinds.stored(group, signal)),
    each: <T extends KubernetesObject>(query: ListQuery) =>
      objectsOf(query, (request) =>
        persist(about(`the ${query.kind} list`), (signal) => client.list<T>({ ...request, signal })),
      ),
    rows: (query) =>
      rowsOf(query, (request) =>
        persist(about(`the ${query.kind} list`), (signal) => client.call({ ...request, signal })),
      ),
    async rewrite(ref): Promise<void> {
      if (gate.dryRun) return;
      await persist(about(describeRef(ref)), (signal) =>
        unlessAbsent(client.call({ method: 'PATCH', path: objectPath(ref), body: {}, signal })),
      );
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

/** The object in the namespace that it is sent to. */
function placed<T extends KubernetesObject>(object: T, { namespace }: ObjectRef): T {
  const { namespace: given, ...metadata } = object.metadata ?? {};
  return { ...object, metadata: namespace ? { ...metadata, namespace } : metadata };
}
