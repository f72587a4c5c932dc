// Every record that tkadm keeps on a node. Reset and backup learn of them here.
// To the store, a record of format 1 is one that names its cluster's CA. So a new record starts at format 2.

import * as z from 'zod/mini';
import { isRecord } from '../../base/yaml/value.js';
import { COMPONENT_NAMES } from '../../model/components/catalog.js';
import type { FoundDefaults } from '../../model/documents/resolve.js';
import { PATCH_TYPES } from '../../model/patches/patch.js';
import { TKADM_DIRECTORY } from '../../model/paths.js';
import { parseKey } from '../../model/pki/keys.js';
import { SUBJECTS } from '../../model/rotation/rotation.js';
import type { RecordFormat } from '../../ports/host/records.js';

export interface NodeRecord {
  readonly path: string;
  /** A record that `tkadm reset` removes also stops counting after `kubeadm reset`, which leaves the file. */
  readonly reset: 'remove' | 'keep';
  /** Restore puts back what is saved as `replace`, and only reads a `reference`. */
  readonly backup: 'replace' | 'reference' | 'omit';
}

const text = (): z.ZodMiniOptional<z.ZodMiniString> => z.optional(z.string());
const flag = (): z.ZodMiniOptional<z.ZodMiniBoolean> => z.optional(z.boolean());
const texts = (): z.ZodMiniRecord<z.ZodMiniString, z.ZodMiniString> => z.record(z.string(), z.string());

export const STATE = {
  path: `${TKADM_DIRECTORY}/state.json`,
  reset: 'remove',
  backup: 'reference',
  formatVersion: 2,
  hint: 'Put back a good copy, or move it away: tkadm then treats this node as one that kubeadm made.',
  schema: () =>
    z.object({
      workflow: z.enum(['init', 'join', 'restore']),
      status: z.enum(['unfinished', 'finished']),
      found: z.custom<FoundDefaults>(isRecord),
      settings: z.record(z.string(), z.string()),
      discovery: text(),
      restore: z.optional(z.object({ archive: z.string(), aside: z.string() })),
      phases: z.array(z.string()),
      ca: z.optional(z.object({ path: z.string(), pins: z.array(z.string()) })),
    }),
} as const;

export const PATCHES = {
  path: `${TKADM_DIRECTORY}/patches.json`,
  reset: 'remove',
  backup: 'replace',
  formatVersion: 2,
  schema: () =>
    z.object({
      patches: z.array(
        z.object({
          target: z.string(),
          type: z.enum([...PATCH_TYPES, 'container']),
          body: z.unknown(),
          location: z.string(),
        }),
      ),
    }),
} as const;

export const JOURNAL = {
  path: `${TKADM_DIRECTORY}/rollout.json`,
  reset: 'remove',
  backup: 'omit',
  formatVersion: 2,
  schema: () =>
    z.object({
      steps: z.array(
        z.object({
          name: z.string(),
          files: z.array(
            z.object({ path: z.string(), before: text(), after: text(), mode: z.number(), secret: flag() }),
          ),
          isOneWay: flag(),
          oldContainers: z.array(z.string()),
          oldPod: text(),
          unreadable: z.optional(z.array(z.string())),
        }),
      ),
      failure: text(),
      request: text(),
    }),
} as const;

export const PASSWORD = {
  path: `${TKADM_DIRECTORY}/node-password.json`,
  reset: 'keep',
  backup: 'omit',
  formatVersion: 1,
  hint: "Put back a good copy. Or move it away, and free this node's name with `kubectl delete node NAME`.",
  schema: () => z.object({ privateKey: z.string().check(z.refine(isPrivateKey)) }),
} as const;

/** The archive that a backup is writing. */
export const BACKUP_DRAFT = {
  path: `${TKADM_DIRECTORY}/backup-draft.json`,
  reset: 'remove',
  backup: 'omit',
  formatVersion: 2,
  schema: () => z.object({ file: z.string() }),
} as const;

/** What the running approver was started with. It is only compared, never parsed. */
export const APPROVER_START = {
  path: `${TKADM_DIRECTORY}/approver-started.json`,
  reset: 'remove',
  backup: 'omit',
} as const;

/** On each control plane during a rotation. It holds the old keys and the new. */
export const ROTATION = {
  path: `${TKADM_DIRECTORY}/rotation.json`,
  reset: 'remove',
  backup: 'replace',
  formatVersion: 2,
  hint: 'Move it away. The next `tkadm cluster rotate` copies it from another control plane.',
  schema: () =>
    z.object({
      subject: z.enum(SUBJECTS),
      stage: z.string(),
      isAborting: z.boolean(),
      begunAt: z.string(),
      sequence: z.number(),
      times: texts(),
      untouched: z.array(z.string()),
      validityPeriod: z.string(),
      material: z.object({ old: texts(), new: texts() }),
    }),
} as const;

/** The programs that have yet to read what a rotation has written. */
export const RESTARTS_DUE = {
  path: `${TKADM_DIRECTORY}/restarts-due.json`,
  reset: 'remove',
  backup: 'omit',
  formatVersion: 2,
  schema: () => z.object({ programs: z.array(z.string()) }),
} as const;

/** How the renewal timer's last run went. */
export const RENEWAL = {
  path: `${TKADM_DIRECTORY}/renewal.json`,
  reset: 'remove',
  backup: 'omit',
  formatVersion: 2,
  schema: () => z.object({ checkedAt: z.string(), renewedAt: text(), failure: text(), hint: text() }),
} as const;

/** What was last wanted in one component's manifest, or for `kubelet` in its config. */
export function writtenRecord(name: string): NodeRecord & RecordFormat<{ document: object }> {
  return {
    path: `${TKADM_DIRECTORY}/written-${name}.json`,
    reset: 'remove',
    backup: 'omit',
    formatVersion: 2,
    schema: () => z.object({ document: z.custom<object>(isRecord) }),
  };
}

// These two are config files, with the format version of the planned file that they come from.
export const PLAN = { path: `${TKADM_DIRECTORY}/plan.yaml`, reset: 'remove', backup: 'replace' } as const;
export const DEFERRED = { path: `${TKADM_DIRECTORY}/deferred-join.yaml`, reset: 'remove', backup: 'omit' } as const;

/** The state comes last, so that a reset which is killed still finds it. */
export const RECORDS: readonly NodeRecord[] = [
  ...[...COMPONENT_NAMES, 'kubelet'].map(writtenRecord),
  PATCHES,
  JOURNAL,
  PASSWORD,
  BACKUP_DRAFT,
  APPROVER_START,
  ROTATION,
  RESTARTS_DUE,
  RENEWAL,
  PLAN,
  DEFERRED,
  STATE,
];

function isPrivateKey(pem: string): boolean {
  try {
    return Boolean(parseKey(pem, PASSWORD.path));
  } catch {
    return false;
  }
}
