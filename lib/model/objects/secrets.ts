// Keeps the values of Secrets out of what is shown.

import type { KubernetesObject } from '@kubernetes/client-node';
import { HIDDEN } from '../../base/effects/redact.js';
import { isRecord } from '../../base/yaml/value.js';

/** Where `kubectl apply` keeps a copy of the whole object, a Secret's values included. */
export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

/** A shorter value would be found inside ordinary words. */
const SHORTEST_HIDDEN = 4;

/** A Secret's values in base64, by key, from both `data` and `stringData`. Any other object has none. */
export function secretValues(object: unknown): Record<string, string> {
  if (!isRecord(object) || object.kind !== 'Secret') return {};
  const entriesOf = (values: unknown): [string, string][] =>
    Object.entries(isRecord(values) ? values : {}).map(([key, value]) => [key, `${value ?? ''}`]);
  const encoded = entriesOf(object.stringData).map(([key, text]) => [key, Buffer.from(text).toString('base64')]);
  return Object.fromEntries([...entriesOf(object.data), ...encoded]);
}

export function withHiddenValues(object: KubernetesObject): KubernetesObject {
  if (object.kind !== 'Secret') return object;
  const shown: KubernetesObject & Record<string, unknown> = { ...object };
  for (const field of ['data', 'stringData']) {
    const values = shown[field];
    if (isRecord(values)) shown[field] = Object.fromEntries(Object.keys(values).map((key) => [key, HIDDEN]));
  }
  const annotations = object.metadata?.annotations;
  if (annotations?.[LAST_APPLIED])
    shown.metadata = { ...object.metadata, annotations: { ...annotations, [LAST_APPLIED]: HIDDEN } };
  return shown;
}

/** An API server's message without the values of the Secret that it is about, which admission may quote. */
export function withoutValuesOf(object: unknown, message: string): string {
  return Object.values(secretValues(object))
    .flatMap((encoded) => {
      const text = Buffer.from(encoded, 'base64').toString().trim();
      return [encoded, text, JSON.stringify(text).slice(1, -1)];
    })
    .filter((value) => value.length >= SHORTEST_HIDDEN)
    .sort((a, b) => b.length - a.length)
    .reduce((rest, value) => rest.replaceAll(value, HIDDEN), message);
}
