// Which encryption configuration the cluster uses, for a node that brings its own and cannot fetch it.

import { createHash } from 'node:crypto';
import type { V1ConfigMap } from '@kubernetes/client-node';
import type { PhaseContext } from '../../engine/phase.js';
import { ENCRYPTION_FLAG, ownFile } from '../../model/hardening/flags.js';
import { configMapRef, type ObjectRef } from '../../model/objects/refs.js';

/** Neither nodes nor tokens may read it. */
export const KEY_RECORD: ObjectRef = configMapRef('tkadm-encryption');
export const KEY_RECORD_ENTRY = 'sha256';

/** Of the whole file: a node with only some of its keys could read only some Secrets. */
export function keyDigest(document: string): string {
  return createHash('sha256').update(document).digest('hex');
}

/** Tells the cluster which file this control plane encrypts with, if it has one of tkadm's. */
export async function recordEncryptionKey(context: Pick<PhaseContext, 'config' | 'host' | 'cluster'>): Promise<void> {
  const path = ownFile(context.config.cluster, ENCRYPTION_FLAG);
  const document = path && (await context.host.readText(path));
  if (!document) return;
  const { name, namespace } = KEY_RECORD;
  const data = { formatVersion: '1', [KEY_RECORD_ENTRY]: keyDigest(document) };
  await context.cluster.ensure<V1ConfigMap>({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name, namespace },
    data,
  });
}
