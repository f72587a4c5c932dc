import * as z from 'zod/mini';
import { args, header, inlinePatch, listOf, taints, text, texts } from './fields.js';

/** The hosts of a whole cluster. */
export const inventorySchema = z.strictObject({
  ...header('tkadm/v1alpha1', 'Inventory'),
  hosts: listOf({
    name: z.string(),
    role: z.enum(['control-plane', 'worker', 'etcd']),
    ssh: text,
    address: text,
    labels: z.optional(z.record(z.string(), z.string())),
    taints,
    kubeletExtraArgs: args,
    patches: z.optional(z.union([z.string(), z.array(inlinePatch)])),
  }),
  manifests: texts,
  programs: text,
});
