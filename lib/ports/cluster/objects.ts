import { isDeepStrictEqual } from 'node:util';
import type { KubernetesObject } from '@kubernetes/client-node';
import type { Gate } from '../../base/effects/gate.js';
import { mergePatch } from '../../base/yaml/merge.js';
import { isSameKind, kindsDefinedBy } from '../../model/objects/definitions.js';
import {
  type Collection,
  collectionPath,
  describeRef,
  holds,
  type ObjectRef,
  objectPath,
  showChange,
} from '../../model/objects/refs.js';
import type { ApiClient, ApiRequest } from './client.js';
import { unlessAbsent } from './failures.js';
import { collect, objectsOf } from './pages.js';
import type { WritePolicy } from './port.js';
import { type Rehearsal, withRehearsed } from './rehearsal.js';
import type { Selectors } from './selectors.js';

/** Single attempts at reading and writing objects whose plural and namespace are settled. They honour a dry run. */
export interface Objects {
  read<T extends KubernetesObject>(ref: ObjectRef, signal: AbortSignal): Promise<T | undefined>;
  list<T extends KubernetesObject>(query: Collection & Selectors, signal: AbortSignal): Promise<T[]>;
  /** Reports a change and makes it with `perform`. A dry run remembers `after` instead. */
  write<T extends KubernetesObject>(
    ref: ObjectRef,
    before: T | undefined,
    after: T,
    perform: () => Promise<T>,
  ): Promise<T>;
  /** Whether this run has written the kind's CustomResourceDefinition, or would have. */
  hasDefined(type: Collection): boolean;
  ensure<T extends KubernetesObject>(ref: ObjectRef, object: T, policy: WritePolicy, signal: AbortSignal): Promise<T>;
  update<T extends KubernetesObject>(ref: ObjectRef, edit: (current: T) => object, signal: AbortSignal): Promise<void>;
  updateQuietly<T extends KubernetesObject>(
    ref: ObjectRef,
    edit: (current: T) => object,
    signal: AbortSignal,
  ): Promise<void>;
  remove(
    ref: ObjectRef,
    how: { readonly atOnce?: boolean; readonly uid?: string },
    signal: AbortSignal,
  ): Promise<boolean>;
}

export function createObjects(client: ApiClient, gate: Gate, rehearsal: Rehearsal): Objects {
  const isImagined = gate.dryRun && rehearsal.isEmpty;
  const defined: Collection[] = [];
  const send = <T>(request: ApiRequest): Promise<T> =>
    client.call<T>({ ...request, path: `${request.path}?fieldManager=tkadm` });

  async function read<T>(ref: ObjectRef, signal: AbortSignal): Promise<T | undefined> {
    const path = objectPath(ref);
    if (isImagined || rehearsal.objects.has(path)) return rehearsal.objects.get(path) as T | undefined;
    return unlessAbsent(client.call<T>({ path, signal }));
  }

  async function write<T extends KubernetesObject>(
    ref: ObjectRef,
    before: T | undefined,
    after: T,
    perform: () => Promise<T>,
  ): Promise<T> {
    let result = after;
    const action = before ? 'update' : 'create';
    await gate.change(
      { port: 'cluster', action, target: describeRef(ref), texts: () => showChange(before, after) },
      async () => {
        result = await perform();
        return result.metadata?.resourceVersion !== before?.metadata?.resourceVersion;
      },
    );
    if (gate.dryRun) rehearsal.objects.set(objectPath(ref), after);
    defined.push(...kindsDefinedBy(after));
    return result;
  }

  function sendPatch<T extends KubernetesObject>(
    ref: ObjectRef,
    live: T,
    fields: object,
    signal: AbortSignal,
  ): Promise<T> {
    return send({ method: 'PATCH', path: objectPath(ref), body: withVersionOf(live, fields), signal });
  }

  async function patch<T extends KubernetesObject>(
    ref: ObjectRef,
    live: T,
    fields: object,
    signal: AbortSignal,
  ): Promise<T> {
    if (holds(live, fields)) return live;
    return write(ref, live, mergePatch(live, fields) as T, () => sendPatch(ref, live, fields, signal));
  }

  return {
    read,
    write,
    hasDefined: (type) => defined.some((kind) => isSameKind(kind, type)),
    async list<T extends KubernetesObject>(query: Collection & Selectors, signal: AbortSignal): Promise<T[]> {
      const { apiVersion, kind } = query;
      const listing = isImagined
        ? undefined
        : collect(objectsOf(query, (request) => client.list<T>({ ...request, signal })));
      // In a dry run, the kind may be one that the run would have added.
      const list = await (listing && gate.dryRun ? unlessAbsent(listing) : listing);
      const live = (list ?? []).map((item) => ({ ...item, apiVersion, kind }));
      return gate.dryRun ? (withRehearsed(live, query, rehearsal.objects) as T[]) : live;
    },
    async ensure<T extends KubernetesObject>(
      ref: ObjectRef,
      object: T,
      policy: WritePolicy,
      signal: AbortSignal,
    ): Promise<T> {
      // Reading first matters: admission runs before "already exists", and a dead webhook would refuse the create.
      const live = await read<T>(ref, signal);
      if (!live)
        return write(ref, live, object, () =>
          send({ method: 'POST', path: collectionPath(ref), body: object, signal }),
        );
      if (policy === 'create') return live;
      if (policy === 'own') return patch(ref, live, object, signal);
      const whole = JSON.parse(
        JSON.stringify({ ...object, metadata: mergePatch(live.metadata, object.metadata) }),
      ) as T;
      if (isDeepStrictEqual(whole, live)) return live;
      return write(ref, live, whole, () => send({ method: 'PUT', path: objectPath(ref), body: whole, signal }));
    },
    async update<T extends KubernetesObject>(
      ref: ObjectRef,
      edit: (current: T) => object,
      signal: AbortSignal,
    ): Promise<void> {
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
    },
    async updateQuietly<T extends KubernetesObject>(
      ref: ObjectRef,
      edit: (current: T) => object,
      signal: AbortSignal,
    ): Promise<void> {
      if (gate.dryRun) return;
      const live = await client.call<T>({ path: objectPath(ref), signal });
      const fields = edit(live);
      if (!holds(live, fields)) await sendPatch(ref, live, fields, signal);
    },
    async remove(ref, { atOnce, uid }, signal): Promise<boolean> {
      const live = await read<KubernetesObject>(ref, signal);
      if (!live || (uid !== undefined && live.metadata?.uid !== uid)) return false;
      const body = {
        propagationPolicy: 'Background',
        gracePeriodSeconds: atOnce ? 0 : undefined,
        preconditions: uid && { uid },
      };
      await gate.change({ port: 'cluster', action: 'delete', target: describeRef(ref) }, () =>
        unlessAbsent(client.call({ method: 'DELETE', path: objectPath(ref), body, signal })),
      );
      if (gate.dryRun) rehearsal.objects.set(objectPath(ref), undefined);
      return true;
    },
  };
}

/** With the version in it, the server refuses a write that was made from an outdated object. */
export function withVersionOf(live: KubernetesObject | undefined, fields: KubernetesObject): KubernetesObject {
  return { ...fields, metadata: { ...fields.metadata, resourceVersion: live?.metadata?.resourceVersion } };
}
