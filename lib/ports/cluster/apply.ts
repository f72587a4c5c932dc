// One attempt at a server-side apply.

import { isDeepStrictEqual } from 'node:util';
import type { KubernetesObject } from '@kubernetes/client-node';
import type { Gate } from '../../base/effects/gate.js';
import { messageOf, TkadmError } from '../../base/errors/error.js';
import { NotYet } from '../../base/time/retry.js';
import { valueAt } from '../../base/yaml/value.js';
import { builtInScope } from '../../model/objects/built-in.js';
import {
  appliedBy,
  autoscalerOf,
  estimate,
  isUpToDate,
  takeOver,
  withoutYielded,
} from '../../model/objects/ownership.js';
import { describeRef, type ObjectRef, objectPath } from '../../model/objects/refs.js';
import type { ApiClient } from './client.js';
import { ApiError } from './failures.js';
import { type Objects, withVersionOf } from './objects.js';
import { Unsettled } from './persistence.js';
import type { Rehearsal } from './rehearsal.js';

interface Applying {
  readonly client: ApiClient;
  readonly gate: Gate;
  readonly rehearsal: Rehearsal;
  readonly objects: Objects;
  readonly ref: ObjectRef;
  readonly manager: string;
  readonly signal: AbortSignal;
}

/** Controllers give a new namespace its default account, and finish deleting an old one, in their own time. */
const PASSING = /error looking up service account \S+\/default:|because it is being terminated|is terminating/;
const NO_RIGHT = /forbidden: User |attempting to grant/;
const WEBHOOK_FAILURE = /failed calling webhook|does not support dry run/;

export async function applyObject(
  applying: Applying,
  object: KubernetesObject,
  live: KubernetesObject | undefined,
): Promise<KubernetesObject> {
  const { gate, objects, ref, manager } = applying;
  if (live?.metadata?.deletionTimestamp) {
    if (gate.dryRun) return objects.write(ref, undefined, object, async () => object);
    const hint = `Wait until it is gone. Its finalizers are: ${live.metadata.finalizers?.join(', ') ?? 'none'}.`;
    throw new NotYet('it is still being deleted', { hint });
  }
  const wanted = live ? withoutYielded(object, live, manager) : object;
  const replicas = valueAt(object, ['spec', 'replicas']);
  if (live && autoscalerOf(live) && replicas !== undefined && replicas !== valueAt(live, ['spec', 'replicas'])) {
    const message = `The replicas of ${describeRef(ref)} are left to ${autoscalerOf(live)}, which has scaled it`;
    gate.report.info(message, { topic: 'left-alone' });
  }
  return converge(applying, wanted, live).catch((error: unknown) => {
    if (!(error instanceof ApiError)) throw error;
    if (PASSING.test(error.reason)) throw new NotYet(error.reason, { code: 'api-refused' });
    // A CustomResourceDefinition's new schema takes a moment to reach the server's handlers.
    if ([422, 500].includes(error.status) && objects.hasDefined(ref)) throw new Unsettled(error);
    // The status is that of missing rights, whose hint would mislead.
    if (error.status !== 403 || NO_RIGHT.test(error.reason)) throw error;
    const hint = 'Change the object so that admission accepts it.';
    throw new TkadmError({ code: 'api-refused', message: error.message, hint });
  });
}

async function converge(
  applying: Applying,
  wanted: KubernetesObject,
  live: KubernetesObject | undefined,
): Promise<KubernetesObject> {
  const { client, gate, objects, ref, manager, signal } = applying;
  const managedFields = live?.metadata?.uid ? takeOver(live, manager) : undefined;
  const takesOver = managedFields !== undefined;
  // Even the server's dry run passes through admission, so a dead webhook would fail a run that has nothing to do.
  if (live && !takesOver && isUpToDate(wanted, live, manager)) return live;
  let after = wanted;
  if (gate.dryRun) after = await preview(applying, wanted, live, takesOver);
  else if (live && !takesOver) after = await send(applying, withVersionOf(live, wanted), { dryRun: 'All' });
  if (live && !takesOver && isDeepStrictEqual(substanceOf(live, manager), substanceOf(after, manager))) return live;

  return objects.write(ref, live, after, async () => {
    const path = `${objectPath(ref)}?${new URLSearchParams({ fieldManager: manager })}`;
    const body = withVersionOf(live, { metadata: { managedFields } });
    const current = takesOver ? await client.call<KubernetesObject>({ method: 'PATCH', path, body, signal }) : live;
    return send(applying, withVersionOf(current, wanted));
  });
}

/** Applies without force first, since only the conflict tells whose values are about to be replaced. */
async function send(
  { client, gate, ref, manager, signal }: Applying,
  body: KubernetesObject,
  options: { readonly dryRun?: 'All' } = {},
): Promise<KubernetesObject> {
  const attempt = (force: boolean): Promise<KubernetesObject> => {
    const query = new URLSearchParams({
      fieldManager: manager,
      fieldValidation: 'Strict',
      force: `${force}`,
      ...options,
    });
    return client.call({ method: 'PATCH', isApply: true, path: `${objectPath(ref)}?${query}`, body, signal });
  };
  return attempt(false).catch((error: unknown) => {
    if (!(error instanceof ApiError && error.status === 409)) throw error;
    const conflicts = error.reason.replace(/^Apply failed with \d+ conflicts?: /, '').replace(/\n(- )?/g, ' ');
    gate.report.warn(`The manifest of ${describeRef(ref)} overrides what another manager set: ${conflicts}`, {
      hint: 'To leave a field to that manager, remove it from the manifest.',
    });
    return attempt(true);
  });
}

/** What a real run would leave: the server's own answer where it can give one, and otherwise an estimate. */
async function preview(
  applying: Applying,
  wanted: KubernetesObject,
  live: KubernetesObject | undefined,
  takesOver: boolean,
): Promise<KubernetesObject> {
  const { client, gate, rehearsal, objects, ref, manager, signal } = applying;
  const estimated = live ? estimate(wanted, live, manager) : wanted;
  const written = [...rehearsal.objects.values()];
  if (rehearsal.isEmpty || rehearsal.objects.has(objectPath(ref))) return estimated;
  try {
    if (!takesOver) return await send(applying, withVersionOf(live, wanted), { dryRun: 'All' });
    // An apply cannot be tried with other managers than the stored ones. An update can, and adds the defaults.
    const path = `${objectPath(ref)}?dryRun=All&fieldValidation=Strict`;
    return await client.call({ method: 'PUT', path, body: estimated, signal });
  } catch (error) {
    const reason = error instanceof ApiError ? error.reason : messageOf(error);
    if ([WEBHOOK_FAILURE, PASSING, NO_RIGHT].some((pattern) => pattern.test(reason))) {
      gate.report.warn(`The API server could not check ${describeRef(ref)}, so its diff is an estimate: ${reason}`);
      return estimated;
    }
    if (!(error instanceof ApiError)) throw error;
    // The server has neither what this run would have written, nor the schema that it would have given the kind.
    const words = reason.split(/[\s"]+/);
    const lacksWritten =
      /(not|was) found/.test(reason) && written.some((one) => words.includes(one?.metadata?.name ?? '?'));
    const lacksKind = error.status === 404 && !builtInScope(ref) && !reason.startsWith('namespaces ');
    if (objects.hasDefined(ref) || lacksWritten || lacksKind) return estimated;
    throw error;
  }
}

/** The object, and which of its fields are the manager's, without what the server changes on any write. */
function substanceOf(object: KubernetesObject, manager: string): unknown {
  const { managedFields, resourceVersion, generation, ...metadata } = object.metadata ?? {};
  const { apiVersion, fieldsV1 } = appliedBy(object, manager) ?? {};
  return [{ ...object, metadata }, apiVersion, fieldsV1];
}
