import type { KubernetesObject } from '@kubernetes/client-node';
import { isRecord, valueAt } from '../../base/yaml/value.js';
import { builtInKind } from './built-in.js';
import { LAST_APPLIED, secretValues } from './secrets.js';

const SET_BY_SERVER = [
  'creationTimestamp',
  'deletionGracePeriodSeconds',
  'deletionTimestamp',
  'generation',
  'managedFields',
  'resourceVersion',
  'selfLink',
  'uid',
];

/** What generators write where a controller will put a CA. `Cg==` is a line break. */
const BLANK_CA_BUNDLES: readonly unknown[] = [null, '', 'Cg=='];

function remove(parent: unknown, field: string): void {
  if (isRecord(parent)) delete parent[field];
}

/** What a manifest asks for: the object without what the server and controllers fill in, in the form that is stored. */
export function intentOf(manifest: KubernetesObject): KubernetesObject {
  const object = JSON.parse(JSON.stringify(manifest)) as KubernetesObject & Record<string, unknown>;
  const kind = builtInKind(object);
  for (const field of SET_BY_SERVER) remove(object.metadata, field);
  remove(object.metadata?.annotations, LAST_APPLIED);
  for (const field of ['labels', 'annotations'] as const)
    if (Object.keys(object.metadata?.[field] ?? {}).length === 0) remove(object.metadata, field);
  // To a custom kind without the status subresource, it is a field like any other.
  if (kind) delete object.status;
  if (kind === 'ClusterRole' && object.aggregationRule) delete object.rules;
  if (kind === 'Secret' && object.stringData !== undefined) {
    // The server moves these to `data`, where a key that was removed from the file would stay.
    object.data = secretValues(object);
    delete object.stringData;
  }
  for (const config of kind ? clientConfigsOf(object) : [])
    if (isRecord(config) && BLANK_CA_BUNDLES.includes(config.caBundle)) delete config.caBundle;
  return object;
}

/** The places of a `caBundle` in a webhook configuration, a CustomResourceDefinition and an APIService. */
function clientConfigsOf({ webhooks, spec }: Record<string, unknown>): unknown[] {
  const ofWebhooks = (Array.isArray(webhooks) ? webhooks : []).map((webhook) => valueAt(webhook, ['clientConfig']));
  return [...ofWebhooks, valueAt(spec, ['conversion', 'webhook', 'clientConfig']), spec];
}
