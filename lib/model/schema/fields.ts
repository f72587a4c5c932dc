import * as z from 'zod/mini';
import { tryParseDuration } from '../../base/time/duration.js';

export const KUBEADM_GROUP = 'kubeadm.k8s.io';
export const CURRENT_API_VERSION = `${KUBEADM_GROUP}/v1beta4` as const;

// Fields share these instances, which keeps the schemas cheap to build at start-up.
const requiredText = z.string();
export const text = z.optional(requiredText);
export const texts = z.optional(z.array(requiredText));
export const flag = z.optional(z.boolean());
export const integer = z.optional(z.int());
export const duration = z.optional(z.string().check(z.refine((value) => tryParseDuration(value) !== undefined)));
/** A file may give it as a number too, which is read as its text. */
export const quantity = z.optional(requiredText);
export const timestamp = z.optional(z.iso.datetime({ offset: true }));
export const gates = z.optional(z.record(requiredText, z.boolean()));
export const pullPolicy = z.optional(z.enum(['Always', 'IfNotPresent', 'Never']));

/** An optional mapping that has these fields and no others. */
export function section<Shape extends z.core.$ZodLooseShape>(
  shape: Shape,
): z.ZodMiniOptional<z.ZodMiniObject<Shape, z.core.$strict>> {
  return z.optional(z.strictObject(shape));
}

/** An optional list of mappings that have these fields and no others. */
export function listOf<Shape extends z.core.$ZodLooseShape>(
  shape: Shape,
): z.ZodMiniOptional<z.ZodMiniArray<z.ZodMiniObject<Shape, z.core.$strict>>> {
  return z.optional(z.array(z.strictObject(shape)));
}

/** The two fields that name a document. A program may leave them out. */
export function header<const Version extends string, const Kind extends string>(
  apiVersion: Version,
  kind: Kind,
): { apiVersion: z.ZodMiniOptional<z.ZodMiniLiteral<Version>>; kind: z.ZodMiniOptional<z.ZodMiniLiteral<Kind>> } {
  return { apiVersion: z.optional(z.literal(apiVersion)), kind: z.optional(z.literal(kind)) };
}

export const args = listOf({ name: requiredText, value: text });
/** How flags were written before v1beta4. */
export const argMap = z.optional(z.record(requiredText, requiredText));

const keySelector = section({ name: text, key: requiredText, optional: flag });

export const envs = listOf({
  name: requiredText,
  value: text,
  valueFrom: section({
    fieldRef: section({ apiVersion: text, fieldPath: requiredText }),
    resourceFieldRef: section({ containerName: text, resource: requiredText, divisor: quantity }),
    configMapKeyRef: keySelector,
    secretKeyRef: keySelector,
    fileKeyRef: section({ volumeName: requiredText, path: requiredText, key: requiredText, optional: flag }),
  }),
});

export const volumes = listOf({
  name: requiredText,
  hostPath: requiredText,
  mountPath: requiredText,
  readOnly: flag,
  pathType: z.optional(
    z.enum(['DirectoryOrCreate', 'Directory', 'FileOrCreate', 'File', 'Socket', 'CharDevice', 'BlockDevice']),
  ),
});

export const taints = listOf({
  key: requiredText,
  value: text,
  effect: z.enum(['NoSchedule', 'PreferNoSchedule', 'NoExecute']),
  timeAdded: timestamp,
});

/** A patch that is written in a config file. */
export const inlinePatch = z.strictObject({
  target: requiredText,
  type: z.optional(z.enum(['strategic', 'merge', 'json'])),
  patch: text,
  extraArgs: args,
  withoutArgs: texts,
  imageName: text,
});
