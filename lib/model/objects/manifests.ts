// From the text of a manifest to the objects in it.

import { basename } from 'node:path';
import type { KubernetesObject } from '@kubernetes/client-node';
import type { Problem } from '../../base/errors/error.js';
import { INEXACT_INTEGER, inexactIntegers } from '../../base/yaml/integers.js';
import { parseYamlDocuments, YAML_LIMITS, type YamlDocument } from '../../base/yaml/parse.js';
import { type FieldPath, formatPath, isRecord } from '../../base/yaml/value.js';
import { builtInKind } from './built-in.js';
import { identityOf, isDefinition } from './definitions.js';
import { describeRef, refOf } from './refs.js';

/** An object, and where it was written. */
export interface Manifest {
  readonly object: KubernetesObject;
  /** `file:line:column`. */
  readonly location: string;
}

/** What a file holds. */
export interface ParsedManifests {
  readonly manifests: Manifest[];
  readonly errors: Problem[];
  readonly warnings: Problem[];
  /** It has no document at all. A `List` without items is one. */
  readonly isEmpty: boolean;
}

/** An operator's CRDs come as one file of many megabytes. */
const LIMITS = { ...YAML_LIMITS, size: 64 * 2 ** 20, items: 3_000_000, expandedSize: 128 * 2 ** 20 };
const API_VERSION = /^([a-z\d][a-z\d.-]*\/)?[a-z\d][a-z\d-]*$/;
const BASE64 = /^[A-Za-z\d+/]*={0,2}$/;
const QUOTE_IT = 'Put quotes around the value.';

export const KUSTOMIZATION_FILE = /^(kustomization\.ya?ml|Kustomization)$/;

export function parseManifests(text: string, file: string): ParsedManifests {
  // JSON objects may simply follow each other, as jq prints them.
  const separated = /^\s*\{/.test(text) ? text.replace(/(\}[ \t\r]*\n\s*)(?<=\n)\{/g, '$1--- {') : text;
  const documents = parseYamlDocuments(separated, file, LIMITS);
  const parsed: ParsedManifests = { manifests: [], errors: [], warnings: [], isEmpty: documents.length === 0 };
  for (const document of documents) readDocument(document, file, parsed);
  return parsed;
}

function readDocument({ value, positions, repeatedKeys }: YamlDocument, file: string, into: ParsedManifests): void {
  const locate = (path: FieldPath): string =>
    positions.get(formatPath(path)) ?? (path.length > 0 ? locate(path.slice(0, -1)) : file);

  function collect(item: unknown, path: FieldPath): void {
    if (isRecord(item) && isList(item)) {
      // The items of a typed list, as the API serves it, do not name their kind.
      const type = item.kind === 'List' ? {} : { apiVersion: item.apiVersion, kind: `${item.kind}`.slice(0, -4) };
      for (const [index, inner] of (Array.isArray(item.items) ? item.items : []).entries())
        if (inner !== null) collect(isRecord(inner) ? { ...type, ...inner } : inner, [...path, 'items', index]);
      return;
    }
    const faults = faultsOf(item, file);
    into.errors.push(...faults.map(({ at, ...problem }) => ({ ...problem, location: locate([...path, ...at]) })));
    if (faults.length === 0) into.manifests.push({ object: item as KubernetesObject, location: locate(path) });
  }

  const joined = repeatedKeys.find(({ path }) => ['apiVersion', 'kind', 'metadata'].includes(path));
  if (joined) {
    const hint = 'Put a line with --- between two objects.';
    into.errors.push({ location: joined.location, message: `one document has ${joined.path} twice`, hint });
    return;
  }
  for (const { path, location } of repeatedKeys)
    into.warnings.push({ location, message: `${path} is given twice, and the last one counts`, hint: 'Remove one.' });
  collect(value, []);
}

/** A custom kind may end in List too, but its objects have names. */
function isList({ kind, items, metadata }: Record<string, unknown>): boolean {
  if (typeof kind !== 'string' || !kind.endsWith('List') || !(items === null || Array.isArray(items))) return false;
  return kind === 'List' || !(isRecord(metadata) && metadata.name);
}

interface Fault extends Problem {
  readonly at: FieldPath;
}

function faultsOf(object: unknown, file: string): Fault[] {
  if (!isRecord(object)) {
    const hint = 'Give each object a document of its own, or put them in the items of a List.';
    return [{ at: [], message: 'this is not a Kubernetes object', hint }];
  }
  const { apiVersion, kind } = object;
  if (apiVersion ? `${apiVersion}`.startsWith('kustomize.config.k8s.io/') : KUSTOMIZATION_FILE.test(basename(file))) {
    const hint = 'Save the output of `kubectl kustomize` in a file, and give that file in `files`.';
    return [{ at: [], message: 'this is a kustomization, which tkadm does not build', hint }];
  }
  if (typeof apiVersion !== 'string' || typeof kind !== 'string' || !kind) {
    const hint = 'Add it. If the file is no manifest, keep it out of `files` and their folders.';
    return [{ at: [], message: `the object has no ${typeof apiVersion === 'string' ? 'kind' : 'apiVersion'}`, hint }];
  }
  if (!API_VERSION.test(apiVersion))
    return [{ at: ['apiVersion'], message: 'apiVersion is malformed', hint: 'Write it as in v1 or apps/v1.' }];
  if (kind === 'List') return [{ at: ['items'], message: 'the List has no list of items', hint: 'Give it `items`.' }];
  const metadata = isRecord(object.metadata) ? object.metadata : {};
  // The bounds in a schema are floats to the server too.
  const inexact = isDefinition({ apiVersion, kind }) ? [] : inexactIntegers(object);
  return [
    ...nameFaults(metadata, kind),
    ...['labels', 'annotations'].flatMap((field) => textFaults(metadata[field], ['metadata', field])),
    ...dataFaults(object, builtInKind({ apiVersion, kind })),
    ...inexact.map((at) => ({ at, message: `${formatPath(at)} ${INEXACT_INTEGER}`, hint: QUOTE_IT })),
  ];
}

function nameFaults(metadata: Record<string, unknown>, kind: string): Fault[] {
  if ((metadata.name ?? '') === '') {
    const hint = metadata.generateName ? 'A second run could not find it by generateName. Name it.' : 'Name it.';
    return [{ at: ['metadata'], message: `the ${kind} has no metadata.name`, hint }];
  }
  const { name, namespace } = metadata;
  const unusable = Object.entries({ name, namespace }).filter(([, value]) => /^\.\.?$|[/%]/.test(`${value}`));
  return [
    ...textFaults({ name, namespace }, ['metadata']),
    ...unusable.map(([field]) => ({
      at: ['metadata', field],
      message: `metadata.${field} is not a valid name`,
      hint: 'A name has no / or %, and is more than dots.',
    })),
  ];
}

/** The server would quote a Secret's value in its own refusal. */
function dataFaults(object: Record<string, unknown>, kind: string | undefined): Fault[] {
  if (kind !== 'Secret' && kind !== 'ConfigMap') return [];
  const faults = ['data', 'stringData'].flatMap((field) => textFaults(object[field], [field]));
  if (faults.length > 0 || kind !== 'Secret') return faults;
  return Object.entries(object.data ?? {}).flatMap(([key, value]) => {
    const encoded = `${value ?? ''}`.replace(/[\r\n]/g, '');
    if (encoded.length % 4 === 0 && BASE64.test(encoded)) return [];
    return [{ at: ['data', key], message: `data.${key} is not base64`, hint: 'Encode it, or move it to stringData.' }];
  });
}

function textFaults(values: unknown, path: FieldPath): Fault[] {
  if (!isRecord(values ?? {}))
    return [{ at: path, message: `${formatPath(path)} is not a map`, hint: 'Write it as lines of `key: value`.' }];
  return Object.entries(values ?? {})
    .filter(([, value]) => typeof (value ?? '') !== 'string')
    .map(([key]) => ({ at: [...path, key], message: `${formatPath([...path, key])} is not a string`, hint: QUOTE_IT }));
}

/** A problem for each object that an earlier manifest has given already, in whichever version. */
export function duplicatesIn(manifests: readonly Manifest[]): Problem[] {
  const first = new Map<string, string>();
  return manifests.flatMap(({ object, location }) => {
    const ref = refOf(object);
    const earlier = first.get(identityOf(ref));
    if (earlier) return [{ location, message: `${describeRef(ref)} is also at ${earlier}`, hint: 'Remove one.' }];
    first.set(identityOf(ref), location);
    return [];
  });
}
