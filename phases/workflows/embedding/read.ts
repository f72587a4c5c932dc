// Picks CRDs and webhook configurations out of an operator's files, as envtest does. `readManifests` will not do for
// that: it goes into subfolders, and refuses the kustomizations and patches that are kept there.

import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { KubernetesObject } from '@kubernetes/client-node';
import { TkadmError } from '../../../lib/base/errors/error.js';
import { parseYamlDocuments, YAML_LIMITS } from '../../../lib/base/yaml/parse.js';
import { decodeText } from '../../../lib/base/yaml/text.js';
import { isRecord, valueAt } from '../../../lib/base/yaml/value.js';
import { intentOf } from '../../../lib/model/objects/intent.js';
import type { Manifest } from '../../../lib/model/objects/manifests.js';
import type { FileReader } from '../../../lib/ports/host/files.js';
import { WEBHOOK_KINDS } from './webhooks.js';

type Paths = string | URL | readonly (string | URL)[];

const KINDS = { crds: ['CustomResourceDefinition'], webhooks: WEBHOOK_KINDS } as const;
/** Generated CRDs can be many megabytes long. */
const LIMITS = { ...YAML_LIMITS, size: 2 ** 26, items: 3_000_000, expandedSize: 2 ** 27 };

/** The objects that one of the two options names. Of those with the same name, the last counts. */
export async function readOption(
  files: FileReader,
  option: keyof typeof KINDS,
  paths: Paths = [],
): Promise<Manifest[]> {
  const byName = new Map<string, Manifest>();
  for (const given of [paths].flat()) {
    const path = given instanceof URL ? fileURLToPath(given) : resolve(given);
    const found: Manifest[] = [];
    for (const file of await filesAt(files, path)) found.push(...(await readObjects(files, file, option)));
    const wanted = found.filter(({ object }) => isWanted(object, KINDS[option]));
    if (wanted.length === 0) {
      throw new TkadmError({
        code: 'invalid-usage',
        message: `There is no ${KINDS[option].join(' or ')} in ${path}`,
        hint: `Correct \`${option}\`. In a folder only .yaml, .yml and .json files count, and subfolders are not read.`,
      });
    }
    for (const { object, location } of wanted)
      byName.set(`${object.kind}/${object.metadata?.name}`, { object: intentOf(object), location });
  }
  return [...byName.values()];
}

async function filesAt(files: FileReader, path: string): Promise<string[]> {
  const names = await files.list(path);
  return names?.filter((name) => /^[^.#~].*\.(ya?ml|json)$/i.test(name)).map((name) => join(path, name)) ?? [path];
}

async function readObjects(files: FileReader, file: string, option: string): Promise<Manifest[]> {
  const bytes = await files.readFile(file);
  if (!bytes) {
    const hint = `Correct \`${option}\`. A relative path starts at the current directory.`;
    throw new TkadmError({ code: 'unreadable-file', message: `There is no file or folder at ${file}`, hint });
  }
  return parseYamlDocuments(decodeText(bytes), file, LIMITS).flatMap(({ value, positions, repeatedKeys }) => {
    const joined = repeatedKeys.find(({ path }) => path === 'kind');
    if (joined) {
      const hint = 'Put a line with --- between two objects.';
      throw new TkadmError({ code: 'invalid-object', message: `${joined.location}: one document has two kinds`, hint });
    }
    const items = valueAt(value, ['items']);
    const objects: unknown[] = Array.isArray(items) ? items : [value];
    return objects.filter(isRecord).map((object) => ({ object, location: positions.get('') ?? file }));
  });
}

/** What has neither a group, names nor webhooks is a patch for kustomize. */
function isWanted(object: KubernetesObject, kinds: readonly string[]): boolean {
  const isWhole = [['spec', 'group'], ['spec', 'names'], ['webhooks']].some((path) => valueAt(object, path));
  return kinds.includes(`${object.kind}`) && isWhole;
}
