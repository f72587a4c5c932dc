import type { DocumentedComponent } from '../schema/component-docs/components.js';
import type { GoFields, GoType } from '../schema/go-types.js';

export type JsonSchema = Record<string, unknown>;

export const DURATION_PATTERN = '^[-+]?(0|((\\d+\\.?\\d*|\\.\\d+)(ns|us|µs|μs|ms|s|m|h))+)$';

const SCALARS = {
  text: { type: 'string' },
  flag: { type: 'boolean' },
  integer: { type: 'integer' },
  number: { type: 'number' },
  duration: { type: 'string', pattern: DURATION_PATTERN },
  interval: { type: ['string', 'integer'], pattern: DURATION_PATTERN },
  quantity: { type: ['string', 'number'] },
};

const orNull = (schema: JsonSchema): JsonSchema => ({ ...schema, type: [schema.type, 'null'].flat() });

/** The JSON Schema of each of the kubelet's or kube-proxy's fields. Any may be null, and unknown ones are allowed. */
export function componentProperties({ fields, docs }: DocumentedComponent): Record<string, JsonSchema> {
  function schemaOf(type: GoType, path: string): JsonSchema {
    if (typeof type === 'string') return SCALARS[type];
    if ('list' in type) return { type: 'array', items: schemaOf(type.list, path) };
    if ('map' in type) return { type: 'object', additionalProperties: orNull(schemaOf(type.map, path)) };
    return { type: 'object', properties: propertiesOf(type.fields, `${path}.`) };
  }

  function propertiesOf(known: GoFields, prefix: string): Record<string, JsonSchema> {
    return Object.fromEntries(
      Object.entries(known).map(([field, { type }]) => [
        field,
        { description: docs[prefix + field], ...orNull(schemaOf(type, prefix + field)) },
      ]),
    );
  }

  return propertiesOf(fields, '');
}
