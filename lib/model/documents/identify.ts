import type { Problem } from '../../base/errors/error.js';
import { nearest } from '../../base/errors/nearest.js';
import type { YamlDocument } from '../../base/yaml/parse.js';
import { isRecord } from '../../base/yaml/value.js';
import { quote } from '../config/report.js';
import { DOCUMENT_NAMES, DOCUMENT_TYPES, type DocumentName, type DocumentType } from '../schema/documents.js';
import { KUBEADM_GROUP } from '../schema/fields.js';
import { legacySchemas } from '../schema/legacy.js';

/** What a document of a file is. A `foreign` one is well formed, but of a kind that tkadm does not read. */
export type Identity =
  | { readonly name: DocumentName; readonly type: DocumentType; readonly value: Record<string, unknown> }
  | { readonly problem: Problem; readonly foreign?: boolean };

function legacyType(name: DocumentName, apiVersion: unknown): DocumentType | undefined {
  const version = (['v1beta3', 'v1beta2'] as const).find((old) => apiVersion === `${KUBEADM_GROUP}/${old}`);
  if (!version || (name !== 'cluster' && name !== 'init' && name !== 'join')) return undefined;
  return { kind: DOCUMENT_TYPES[name].kind, apiVersion: String(apiVersion), schema: legacySchemas(version)[name] };
}

/** Finds a document's schema from its `apiVersion` and `kind`. */
export function identify({ value, positions }: YamlDocument): Identity {
  const at = (subject: string, message: string, hint: string): Problem => ({
    location: positions.get(subject) ?? positions.get(''),
    ...(subject && { subject }),
    message,
    hint,
  });
  if (!isRecord(value)) {
    return { problem: at('', 'this document is not a mapping', 'A document starts with apiVersion and kind.') };
  }
  const kinds = Object.values(DOCUMENT_TYPES).map(({ kind }) => kind);
  const listing = `The kinds are: ${kinds.join(', ')}.`;
  if (typeof value.kind !== 'string') return { problem: at('kind', 'is missing', listing) };
  const name = DOCUMENT_NAMES.find((candidate) => DOCUMENT_TYPES[candidate].kind === value.kind);
  if (!name) {
    const guess = nearest(value.kind, kinds);
    const message = `${quote(value.kind)} is not a kind of document that tkadm reads`;
    return { problem: at('kind', message, guess ? `Did you mean ${guess}?` : listing), foreign: true };
  }
  const current = DOCUMENT_TYPES[name];
  const type = value.apiVersion === current.apiVersion ? current : legacyType(name, value.apiVersion);
  if (type) return { name, type, value };
  const message = value.apiVersion ? `${quote(value.apiVersion)} is not a version of ${current.kind}` : 'is missing';
  return { problem: at('apiVersion', message, `Write ${current.apiVersion}.`) };
}
