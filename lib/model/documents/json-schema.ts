import * as z from 'zod/mini';
import { isRecord } from '../../base/yaml/value.js';
import { documentedComponent } from '../schema/component-docs/components.js';
import { DESCRIPTIONS } from '../schema/descriptions.js';
import { DOCUMENT_TYPES, type DocumentType } from '../schema/documents.js';
import { duration, KUBEADM_GROUP, quantity } from '../schema/fields.js';
import { legacySchemas } from '../schema/legacy.js';
import { componentProperties, DURATION_PATTERN, type JsonSchema } from './component-schema.js';

/** Adds descriptions, and lets an optional field be null, as it is in what kubeadm prints. */
function annotate(schema: unknown, name: string): void {
  if (!isRecord(schema)) return;
  annotate(schema.items, name);
  for (const [key, field] of Object.entries(isRecord(schema.properties) ? schema.properties : {})) {
    if (!isRecord(field)) continue;
    const description = DESCRIPTIONS[`${name}.${key}`] ?? DESCRIPTIONS[key];
    if (description) field.description = description;
    const required = Array.isArray(schema.required) && schema.required.includes(key);
    if (!required && !field.enum && !field.const) field.type = [field.type, 'null'].flat();
    annotate(field, key);
  }
}

function documentSchema({ schema, kind }: DocumentType): JsonSchema {
  const { $schema: _dialect, ...converted } = z.toJSONSchema(schema, {
    target: 'draft-7',
    override: ({ zodSchema, jsonSchema }) => {
      if (zodSchema === duration) jsonSchema.pattern = DURATION_PATTERN;
      if (zodSchema === quantity) Object.assign(jsonSchema, { type: ['string', 'number'] });
    },
  });
  const document = { title: kind, ...structuredClone(converted) };
  annotate(document, '');
  const component = documentedComponent(kind);
  return component
    ? { ...document, properties: { ...document.properties, ...componentProperties(component) } }
    : document;
}

/** A JSON Schema (draft 7) for one document of a config file, made from the schemas that tkadm checks with. */
export function configJsonSchema(): Record<string, unknown> {
  const legacy = legacySchemas('v1beta3');
  const types = [
    ...Object.values(DOCUMENT_TYPES),
    ...(['init', 'cluster', 'join'] as const).map((name) => ({
      kind: DOCUMENT_TYPES[name].kind,
      apiVersion: `${KUBEADM_GROUP}/v1beta3`,
      schema: legacy[name],
    })),
  ];
  const choices = (field: 'apiVersion' | 'kind'): JsonSchema => ({
    description: DESCRIPTIONS[field],
    enum: [...new Set(types.map((type) => type[field]))],
  });
  const required = ['apiVersion', 'kind'];
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: 'tkadm configuration',
    type: 'object',
    required,
    properties: { apiVersion: choices('apiVersion'), kind: choices('kind') },
    allOf: types.map((type) => ({
      if: { required, properties: { apiVersion: { const: type.apiVersion }, kind: { const: type.kind } } },
      // biome-ignore lint/suspicious/noThenProperty: a keyword of JSON Schema
      then: documentSchema(type),
    })),
  };
}
