// Learns a kind's plural and scope: from a table if it is built in, and otherwise from the API server's discovery.

import type { V1APIGroupList, V1APIResource, V1APIResourceList } from '@kubernetes/client-node';
import type { Gate } from '../../base/effects/gate.js';
import { codeOf, TkadmError } from '../../base/errors/error.js';
import { nearest } from '../../base/errors/nearest.js';
import { builtInScope } from '../../model/objects/built-in.js';
import { groupOf, isSameKind, kindsDefinedBy, type ServedKind } from '../../model/objects/definitions.js';
import { type Collection, versionPath } from '../../model/objects/refs.js';
import type { ApiClient } from './client.js';
import { ApiError, unlessAbsent } from './failures.js';
import { Unsettled } from './persistence.js';
import type { Rehearsal } from './rehearsal.js';

export const UNKNOWN_KIND_HINT = 'Check the apiVersion and the kind, and install its CustomResourceDefinition first.';

/** Single attempts at finding kinds. */
export interface Kinds {
  /** Nothing if the kind is not served. */
  find(type: Collection, signal: AbortSignal): Promise<ServedKind | undefined>;
  /** Fails if the kind is not served, unless a dry run has left out steps that may add it. */
  require(type: Collection, signal: AbortSignal): Promise<ServedKind>;
  /** Does work that needs the kind. A dry run only warns if it is not served. */
  within<T>(type: Collection, signal: AbortSignal, work: (kind: ServedKind) => Promise<T>): Promise<T>;
  /** With the kind's plural, and with a namespace just if the kind has them. */
  place<R extends Collection>(ref: R, kind: ServedKind): Promise<R>;
  stored(group: string | undefined, signal: AbortSignal): Promise<ServedKind[]>;
  /** The kind in the other versions that are served. */
  otherVersions(type: Collection, signal: AbortSignal): Promise<ServedKind[]>;
}

export function createKinds(client: ApiClient, gate: Gate, rehearsal: Rehearsal): Kinds {
  const isImagined = gate.dryRun && rehearsal.isEmpty;
  const discovered = new Map<string, V1APIResource[]>();
  const asGiven = ({ apiVersion, kind, plural, namespace }: Collection): ServedKind => ({
    apiVersion,
    kind,
    plural,
    namespaced: Boolean(namespace),
  });
  const served = (apiVersion: string, { kind, name, namespaced }: V1APIResource): ServedKind => ({
    apiVersion,
    kind,
    plural: name,
    namespaced,
  });

  async function discover(apiVersion: string, signal: AbortSignal): Promise<V1APIResource[]> {
    const list = await unlessAbsent(client.call<V1APIResourceList>({ path: versionPath(apiVersion), signal }));
    // A subresource, such as redis/status, has its parent's kind.
    const resources = (list?.resources ?? []).filter(({ name }) => !name.includes('/'));
    discovered.set(apiVersion, resources);
    return resources;
  }

  async function find(type: Collection, signal: AbortSignal): Promise<ServedKind | undefined> {
    const { apiVersion, kind, plural } = type;
    const scope = builtInScope(type);
    if (scope) return { ...asGiven(type), namespaced: scope === 'namespaced' };
    const rehearsed = [...rehearsal.objects.values()].flatMap(kindsDefinedBy).find((one) => isSameKind(one, type));
    if (rehearsed) return { ...rehearsed, plural: plural ?? rehearsed.plural };
    if (isImagined) return asGiven(type);
    const fits = (resource: V1APIResource): boolean => (plural ? resource.name === plural : resource.kind === kind);
    const resource = discovered.get(apiVersion)?.find(fits) ?? (await discover(apiVersion, signal)).find(fits);
    if (resource) return served(apiVersion, resource);
    const isAssumed = [...rehearsal.objects.values()].some(
      (one) => one?.apiVersion === apiVersion && one.kind === kind,
    );
    return plural || isAssumed ? asGiven(type) : undefined;
  }

  async function inEachVersion(group: string | undefined, signal: AbortSignal): Promise<ServedKind[]> {
    if (isImagined) return [];
    const { groups = [] } = await client.call<V1APIGroupList>({ path: '/apis', signal });
    // A group lists its preferred version first.
    const versions = ['v1', ...groups.flatMap((one) => one.versions.map(({ groupVersion }) => groupVersion))];
    const lists = versions
      .filter((apiVersion) => group === undefined || groupOf(apiVersion) === group)
      .map(async (apiVersion) =>
        (await discover(apiVersion, signal))
          .filter(({ verbs }) => verbs?.includes('list') && verbs.includes('delete'))
          .map((resource) => served(apiVersion, resource)),
      );
    return (await Promise.all(lists)).flat();
  }

  async function stored(group: string | undefined, signal: AbortSignal): Promise<ServedKind[]> {
    const all = await inEachVersion(group, signal);
    const keys = all.map(({ apiVersion, kind }) => `${groupOf(apiVersion)}/${kind}`);
    return all.filter((_, index) => keys.indexOf(keys[index] ?? '') === index);
  }

  async function unknown({ apiVersion, kind }: Collection, signal: AbortSignal): Promise<Unsettled> {
    // These only improve the hint, so a failure to list them is not the error to report.
    const siblings = await stored(groupOf(apiVersion), signal).catch(() => []);
    const names = siblings.map((sibling) => sibling.kind);
    const name = names.includes(kind) ? kind : nearest(kind, names);
    const likely = siblings.find((sibling) => sibling.kind === name && !isSameKind(sibling, { apiVersion, kind }));
    const hint = likely ? `It serves ${likely.kind} in ${likely.apiVersion}. ${UNKNOWN_KIND_HINT}` : UNKNOWN_KIND_HINT;
    const message = `The cluster does not serve the kind ${kind} in ${apiVersion}`;
    return new Unsettled(new TkadmError({ code: 'unknown-kind', message, hint }));
  }

  async function findOrAssume(type: Collection, mayAssume: boolean, signal: AbortSignal): Promise<ServedKind> {
    const kind = await find(type, signal);
    if (kind) return kind;
    const obstacle = await unknown(type, signal);
    if (!mayAssume) throw obstacle;
    gate.report.warn(`${obstacle.message}, so a real run fails unless an earlier step adds it`, obstacle);
    return asGiven(type);
  }

  return {
    find,
    stored,
    async otherVersions(type, signal): Promise<ServedKind[]> {
      const all = builtInScope(type) ? [] : await inEachVersion(groupOf(type.apiVersion), signal);
      return all.filter(({ apiVersion, kind }) => kind === type.kind && apiVersion !== type.apiVersion);
    },
    require: (type, signal) => findOrAssume(type, gate.dryRun && rehearsal.objects.size > 0, signal),
    async within<T>(type: Collection, signal: AbortSignal, work: (kind: ServedKind) => Promise<T>): Promise<T> {
      const kind = await findOrAssume(type, gate.dryRun, signal);
      return work(kind).catch(async (error: unknown) => {
        // Discovery may be ahead of this API server, or behind a deletion.
        const isNoRoute = error instanceof ApiError && error.status === 404 && !/" not found/.test(error.reason);
        if (!isNoRoute || builtInScope(type)) throw error;
        discovered.delete(type.apiVersion);
        throw await unknown(type, signal);
      });
    },
    async place<R extends Collection>(ref: R, { plural, namespaced }: ServedKind): Promise<R> {
      if (!namespaced || ref.namespace) return { ...ref, plural, namespace: namespaced ? ref.namespace : undefined };
      const namespace = await client.namespace().catch((error: unknown) => {
        if (isImagined && codeOf(error) === 'missing-kubeconfig') return 'default';
        throw error;
      });
      return { ...ref, plural, namespace };
    },
  };
}
