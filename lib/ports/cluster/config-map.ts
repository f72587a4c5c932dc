import type { V1ConfigMap } from '@kubernetes/client-node';
import { TkadmError } from '../../base/errors/error.js';
import { describeRef, type ObjectRef } from '../../model/objects/refs.js';
import { ApiError } from './failures.js';
import type { ClusterPort } from './port.js';

/** What came of asking for one key of a ConfigMap. A 403 says nothing about whether it exists. */
export type ConfigMapEntry =
  | { readonly status: 'found'; readonly text: string; readonly configMap: V1ConfigMap }
  | { readonly status: 'absent' }
  | { readonly status: 'forbidden' };

/** Reads one key of a ConfigMap. Only a 404 or a 403 counts as not having it; a missing key is an error. */
export async function readEntry(cluster: ClusterPort, ref: ObjectRef, key: string): Promise<ConfigMapEntry> {
  let configMap: V1ConfigMap | undefined;
  try {
    configMap = await cluster.get<V1ConfigMap>(ref);
  } catch (error) {
    if (error instanceof ApiError && error.status === 403) return { status: 'forbidden' };
    throw error;
  }
  if (!configMap) return { status: 'absent' };
  const text = configMap.data?.[key];
  if (text !== undefined) return { status: 'found', text, configMap };
  const keys = Object.keys(configMap.data ?? {}).join(', ') || 'none';
  throw new TkadmError({
    code: 'config-key-missing',
    message: `The ${describeRef(ref)} has no key "${key}" (its keys: ${keys})`,
    hint: `Put the key back with \`kubectl --namespace ${ref.namespace} edit configmap ${ref.name}\`.`,
  });
}

/** The error for a ConfigMap that must be readable. `remedy` is the command that writes it and its Role. */
export function unavailable(ref: ObjectRef, status: 'absent' | 'forbidden', remedy?: string): TkadmError {
  const rewrite = remedy
    ? `\`${remedy}\` on a control plane writes it and its Role.`
    : 'Create it and a Role that may read it.';
  return status === 'absent'
    ? new TkadmError({ code: 'config-absent', message: `The cluster has no ${describeRef(ref)} (404)`, hint: rewrite })
    : new TkadmError({
        code: 'config-forbidden',
        message: `These credentials may not read the ${describeRef(ref)} (403)`,
        hint: `A join token must be in the group system:bootstrappers:kubeadm:default-node-token. If it is: ${rewrite}`,
      });
}
