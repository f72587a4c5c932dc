import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { ExecutionContext } from 'ava';
import { scratchFolder } from './scratch.js';

/** A scratch folder with these files. */
export async function folderWith(t: ExecutionContext, files: Record<string, string | Uint8Array>): Promise<string> {
  const folder = await scratchFolder(t);
  for (const [name, content] of Object.entries(files)) {
    await mkdir(dirname(join(folder, name)), { recursive: true });
    await writeFile(join(folder, name), content);
  }
  return folder;
}

/** A file with each object on one line: the first on line 2, the second on line 4, and so on. */
export const documents = (...objects: object[]) => objects.map((object) => `---\n${JSON.stringify(object)}\n`).join('');

/** An object, named as `name` or `namespace/name`. */
export function object(
  apiVersion: string,
  kind: string,
  path: string,
  { metadata = {}, ...fields }: Record<string, unknown> = {},
) {
  const [name, namespace] = path.split('/').reverse();
  return { apiVersion, kind, metadata: { name, namespace, ...(metadata as object) }, ...fields };
}

export const core = (kind: string, path: string, fields = {}) => object('v1', kind, path, fields);

/** A CustomResourceDefinition whose objects take any `spec`, or just these fields. The last version is stored. */
export function definition(
  group: string,
  kind: string,
  plural: string,
  {
    scope = 'Namespaced',
    versions = ['v1'],
    properties,
  }: { scope?: string; versions?: string[]; properties?: object } = {},
) {
  const spec = { type: 'object', ...(properties ? { properties } : { 'x-kubernetes-preserve-unknown-fields': true }) };
  const schema = { openAPIV3Schema: { type: 'object', properties: { spec } } };
  return object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', `${plural}.${group}`, {
    spec: {
      group,
      scope,
      names: { kind, plural },
      versions: versions.map((name) => ({ name, served: true, storage: name === versions.at(-1), schema })),
    },
  });
}

export function deployment(path: string, container = {}, spec = {}) {
  const labels = { app: 'web' };
  const containers = [{ name: 'web', image: 'web:1', ...container }];
  const template = { metadata: { labels, creationTimestamp: null }, spec: { containers } };
  return object('apps/v1', 'Deployment', path, {
    spec: { selector: { matchLabels: labels }, template, ...spec },
    status: {},
  });
}

/** A clock whose pauses take no time. */
export function hurriedClock() {
  let skipped = 0;
  const sleep = async (milliseconds: number) => {
    skipped += milliseconds;
  };
  return { now: () => new Date(Date.now() + skipped), sleep };
}
