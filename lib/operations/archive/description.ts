// backup.json, the first file of an archive. A later format may add to it, but must still read this one.

import { posix } from 'node:path';
import * as z from 'zod/mini';
import { valueAt } from '../../base/yaml/value.js';
import { invalidArchive, newerArchive } from './errors.js';

export const FORMAT_VERSION = 1;

const fileSchema = z.object({
  path: z.string().check(z.refine(isPlainPath)),
  mode: z.int().check(z.minimum(0), z.maximum(0o777)),
  /** `replace` is put back. `create` is put back where the host has none. `reference` is what other files are made from. */
  use: z.enum(['replace', 'create', 'reference']),
});

const descriptionSchema = z.object({
  formatVersion: z.literal(FORMAT_VERSION),
  createdAt: z.iso.datetime(),
  /** The ClusterConfiguration, as YAML. */
  cluster: z.string(),
  node: z.object({
    name: z.string(),
    advertiseAddress: z.string(),
    bindPort: z.int(),
    criSocket: z.optional(z.string()),
    taints: z.array(z.object({ key: z.string(), value: z.optional(z.string()), effect: z.string() })),
  }),
  etcd: z.object({
    /** As it was just before the snapshot. */
    revision: z.string().check(z.regex(/^\d{1,19}$/)),
    members: z.array(z.object({ name: z.string(), peerUrls: z.array(z.url()) })),
  }),
  files: z.array(fileSchema),
});

/** What an archive says of itself. */
export type Description = z.infer<typeof descriptionSchema>;

/** A file of the node, under the path that it had there. */
export type SavedFile = z.infer<typeof fileSchema> & { readonly content: Buffer };

/** Absolute, with no `..` or other detour, and nothing that a list of checksums would have to escape. */
export function isPlainPath(path: string): boolean {
  return path !== '/' && posix.resolve('/', path) === path && !/[\p{Cc}\\]/u.test(path);
}

export function parseDescription(file: string, text: string): Description {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    throw invalidArchive(file, 'is damaged: its backup.json is not JSON');
  }
  const version = valueAt(value, ['formatVersion']);
  if (typeof version === 'number' && version > FORMAT_VERSION) throw newerArchive(file, version, FORMAT_VERSION);
  const { data, error } = descriptionSchema.safeParse(value);
  if (data) return data;
  throw invalidArchive(file, `is damaged: its backup.json has a wrong ${error.issues[0]?.path.join('.') || 'shape'}`);
}
