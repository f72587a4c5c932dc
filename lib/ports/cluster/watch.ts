import type { KubernetesObject, V1Status } from '@kubernetes/client-node';
import { NotYet } from '../../base/time/retry.js';
import { collectionPath, type ObjectRef } from '../../model/objects/refs.js';
import type { ApiClient } from './client.js';
import { ApiError } from './failures.js';

type WatchEvent<T> =
  | { readonly type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK'; readonly object: T }
  | { readonly type: 'ERROR'; readonly object: V1Status };

/** Short, so that a connection that died in silence costs little, and a long wait is reported soon. */
const WATCH_SECONDS = 12;

/**
 * Makes an attempt, for the retry loop, that follows one object until `until` is true. Each attempt takes up the
 * watch where the last one left it, and lists again if the server has forgotten that version.
 */
export function followObject<T extends KubernetesObject>(
  client: ApiClient,
  ref: ObjectRef,
  until: (object: T | undefined) => true | string,
  hint?: string,
): (signal: AbortSignal) => Promise<void> {
  // A node's credentials may list and watch only with their own name selected.
  const path = `${collectionPath(ref)}?fieldSelector=${encodeURIComponent(`metadata.name=${ref.name}`)}`;
  let version: string | undefined;
  let answer: true | string = 'it has not been read yet';

  async function watch(signal: AbortSignal): Promise<void> {
    const query = `watch=true&allowWatchBookmarks=true&timeoutSeconds=${WATCH_SECONDS}&resourceVersion=${version}`;
    const stillOpen = AbortSignal.timeout((WATCH_SECONDS + 5) * 1000);
    for await (const line of client.lines({ path: `${path}&${query}`, signal: AbortSignal.any([signal, stillOpen]) })) {
      const event = line as WatchEvent<T>;
      if (event.type === 'ERROR') {
        if (event.object.code === 410) version = undefined;
        return;
      }
      version = event.object.metadata?.resourceVersion;
      if (event.type !== 'BOOKMARK') answer = until(event.type === 'DELETED' ? undefined : event.object);
      if (answer === true) return;
    }
  }

  return async (signal) => {
    if (version === undefined) {
      const list = await client.list<T>({ path, signal });
      version = list.metadata?.resourceVersion;
      answer = until(list.items[0]);
    } else {
      await watch(signal).catch((error: unknown) => {
        if (!(error instanceof ApiError && error.status === 410)) throw error;
        version = undefined;
      });
    }
    if (answer !== true) throw new NotYet(answer, { hint });
  };
}
