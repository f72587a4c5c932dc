import type { KubernetesObject } from '@kubernetes/client-node';
import { type Collection, objectPath } from '../../model/objects/refs.js';
import { isSelected, type Selectors } from './selectors.js';

/** What a dry run knows beyond the API server. */
export interface Rehearsal {
  /** What it has written or removed, by path. */
  readonly objects: Map<string, KubernetesObject | undefined>;
  /** The run would itself have started the cluster, so there is no server to ask. */
  readonly isEmpty: boolean;
}

/** A list as it would be after a dry run's writes, in the API server's order: by namespace and name. */
export function withRehearsed(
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
