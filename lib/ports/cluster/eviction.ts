// One request to the Eviction API.

import type { Gate } from '../../base/effects/gate.js';
import { describeRef, objectPath } from '../../model/objects/refs.js';
import type { ApiClient } from './client.js';
import { apiFailure, reasonIn } from './failures.js';
import type { Rehearsal } from './rehearsal.js';

/** One pod, and no later one of the same name. */
export interface PodIdentity {
  readonly namespace: string;
  readonly name: string;
  readonly uid: string | undefined;
}

/** What came of asking. A pod that was gone already counts as `accepted`, and a dry run gives `rehearsed`. */
export type Eviction =
  { readonly outcome: 'accepted' | 'rehearsed' } | { readonly outcome: 'refused'; readonly reason: string };

interface Evicting {
  readonly client: ApiClient;
  readonly gate: Gate;
  readonly rehearsal: Rehearsal;
  readonly signal: AbortSignal;
}

export async function evictPod(
  { client, gate, rehearsal, signal }: Evicting,
  { namespace, name, uid }: PodIdentity,
): Promise<Eviction> {
  const ref = { apiVersion: 'v1', kind: 'Pod', namespace, name };
  const path = `${objectPath(ref)}/eviction`;
  const body = {
    apiVersion: 'policy/v1',
    kind: 'Eviction',
    metadata: { namespace, name },
    deleteOptions: { preconditions: { uid } },
  };
  let eviction: Eviction = { outcome: gate.dryRun ? 'rehearsed' : 'accepted' };
  await gate.change({ port: 'cluster', action: 'delete', target: describeRef(ref) }, async () => {
    const response = await client.send({ method: 'POST', path, body, signal });
    if (response.status < 300) return true;
    const reason = reasonIn(response.body);
    const isFromApi = /"kind":\s*"Status"/.test(response.body.toString());
    // Admission and a namespace's deletion answer 403 too, but not about the user.
    if (!isFromApi || response.status === 401 || /forbidden: User /.test(reason))
      throw apiFailure(response, `POST ${path}`);
    const isGone = response.status === 404 || /Precondition failed: UID|the UID in the precondition/.test(reason);
    if (!isGone) eviction = { outcome: 'refused', reason };
    return false;
  });
  if (gate.dryRun) rehearsal.objects.set(objectPath(ref), undefined);
  return eviction;
}
