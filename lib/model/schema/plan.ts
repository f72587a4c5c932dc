import * as z from 'zod/mini';
import { header, integer, text, timestamp } from './fields.js';

const plannedNode = z.strictObject({
  name: z.string(),
  address: z.string(),
  role: z.enum(['control-plane', 'etcd', 'worker']),
});

/** One node's part of a plan. It is a kind of its own since, unlike a TkadmConfiguration, it is never uploaded. */
export const planSchema = z.strictObject({
  ...header('tkadm/v1alpha1', 'NodePlan'),
  formatVersion: integer,
  thisNode: text,
  nodes: z.optional(z.array(plannedNode)),
  foundBefore: timestamp,
  sealed: z.optional(z.record(z.string(), z.string())),
});
