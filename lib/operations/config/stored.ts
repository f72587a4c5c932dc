// What a cluster stores, as the short documents that would make it.

import { isDeepStrictEqual } from 'node:util';
import { kubeProxyConfig } from '../../../componentconfigs/kube-proxy.js';
import { kubeletConfig } from '../../../componentconfigs/kubelet.js';
import { isRecord, type RawDocument, valueAt } from '../../base/yaml/value.js';
import type { PhaseContext } from '../../engine/phase.js';
import { compact, completeCluster } from '../../model/config/cluster-defaults.js';
import type { Config, Protections } from '../../model/config/config.js';
import type { ResolvedCluster } from '../../model/config/resolved.js';
import { withoutHardening } from '../../model/hardening/flags.js';
import { verifyingKubelets } from '../../model/hardening/kubelet-ca.js';
import { DOCUMENT_TYPES } from '../../model/schema/documents.js';
import { withoutDefaults } from '../../node/desired/chosen.js';
import { differingKeys } from '../../node/desired/meaning.js';

type Context = Pick<PhaseContext, 'config' | 'cluster' | 'report'>;

const TAG_FIELDS = ['etcd.local.imageTag', 'dns.imageTag'];

/** The documents without their defaults, given the stored config in the context. Applying them changes none of it. */
export async function storedDocuments(
  context: Context,
  protections: Protections,
): Promise<Pick<Config, 'cluster' | 'kubelet' | 'kubeProxy'>> {
  const { cluster: stored } = context.config;
  const { kubernetesVersion, clusterName } = stored;
  for (const field of TAG_FIELDS) {
    const tag = valueAt(stored, field.split('.'));
    const hint = 'To let it follow the release, take it out of the file and of the ConfigMap kubeadm-config.';
    if (tag) context.report.warn(`The cluster's config sets ${field} to ${tag}, which upgrades keep`, { hint });
  }
  const chosen = beyond(withoutProtections(stored, protections), completeCluster({}, stored));
  return compact({
    cluster: { ...Object(chosen), kubernetesVersion, clusterName },
    kubelet: await componentDocument(context, 'kubelet'),
    kubeProxy: stored.proxy.disabled ? undefined : await componentDocument(context, 'kubeProxy'),
  });
}

/** The config without the flags that these settings have given it. */
export function withoutProtections(stored: ResolvedCluster, protections: Protections): ResolvedCluster {
  const plain = withoutHardening(stored, protections);
  return protections.kubeletServingCertificates ? verifyingKubelets(plain, false) : plain;
}

function beyond(value: unknown, usual: unknown): unknown {
  if (isDeepStrictEqual(value, usual)) return undefined;
  if (!isRecord(value)) return value;
  const fields = Object.entries(value)
    .map(([key, field]) => [key, beyond(field, valueAt(usual, [key]))])
    .filter(([, field]) => field !== undefined);
  return fields.length > 0 ? Object.fromEntries(fields) : undefined;
}

async function componentDocument(context: Context, name: 'kubelet' | 'kubeProxy'): Promise<RawDocument | undefined> {
  const handler = name === 'kubelet' ? kubeletConfig : kubeProxyConfig;
  const made = (given?: RawDocument): RawDocument => handler.resolve({ ...context.config, given: { [name]: given } });
  const stored = await handler.read(context);
  if (stored.status !== 'found') return undefined;
  const chosen = withoutDefaults(stored.config, made());
  if (Object.keys(chosen).length === 0) return undefined;
  // No document can say that a default is to stay unset.
  const gained = differingKeys(stored.config, made(chosen));
  if (gained.length === 0) return chosen;
  context.report.warn(
    `The file has no ${DOCUMENT_TYPES[name].kind}, since applying one would also set ${gained.join(', ')}`,
    { hint: 'The stored one stays as it is. If you add one to the file, read the preview.' },
  );
  return undefined;
}
