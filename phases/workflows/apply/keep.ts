// Without `prune`, a file only adds and changes. These put what it does not mention beneath it, and say what that is.

import { kubeProxyConfig } from '../../../componentconfigs/kube-proxy.js';
import { kubeletConfig } from '../../../componentconfigs/kubelet.js';
import type { Reporter } from '../../../lib/base/effects/events.js';
import type { PhaseContext } from '../../../lib/engine/phase.js';
import { completeCluster } from '../../../lib/model/config/cluster-defaults.js';
import type { ClusterConfiguration, Config, Protections } from '../../../lib/model/config/config.js';
import { overlaid, withItems } from '../../../lib/model/config/overlay.js';
import type { Arg, ResolvedCluster, ResolvedConfig } from '../../../lib/model/config/resolved.js';
import { DOCUMENT_TYPES } from '../../../lib/model/schema/documents.js';
import { unmentioned, withoutDefaults } from '../../../lib/node/desired/chosen.js';
import { withoutProtections } from '../../../lib/operations/config/stored.js';

export function keepCluster(
  report: Reporter,
  stored: ResolvedCluster,
  given: ClusterConfiguration,
  protections: Protections,
): ClusterConfiguration {
  const defaults = completeCluster({}, stored);
  reportKept(
    report,
    DOCUMENT_TYPES.cluster.kind,
    unmentioned(withoutProtections(stored, protections), given, defaults),
  );
  const { local, external } = given.etcd ?? {};
  // A cluster has one kind of etcd. A file that names the other is refused later, by the field's name.
  const isOtherEtcd = stored.etcd.local ? Boolean(external) : Object.keys(local ?? {}).length > 0;
  const merged = overlaid(stored, { ...given, etcd: stored.etcd.local ? { local } : { external } });
  return isOtherEtcd ? { ...merged, etcd: given.etcd } : merged;
}

export function keepProtections(report: Reporter, stored: Protections, given: Protections): Protections {
  if (given.hardening) reportKept(report, DOCUMENT_TYPES.tkadm.kind, unmentioned(stored, given));
  return overlaid(stored, given);
}

export function keepKubeletFlags(report: Reporter, present: readonly Arg[], given: readonly Arg[]): readonly Arg[] {
  const names = unmentioned({ kubeletExtraArgs: present }, { kubeletExtraArgs: given });
  reportKept(report, 'nodeRegistration', names);
  return withItems(present, given);
}

/** The given configs of the kubelet and kube-proxy, each over what was chosen in the stored one. */
export async function keepComponentConfigs(
  { cluster, report }: Pick<PhaseContext, 'cluster' | 'report'>,
  config: ResolvedConfig,
): Promise<Pick<Config, 'kubelet' | 'kubeProxy'>> {
  const kept = { kubelet: config.given.kubelet, kubeProxy: config.given.kubeProxy };
  for (const [name, handler] of [
    ['kubelet', kubeletConfig],
    ['kubeProxy', kubeProxyConfig],
  ] as const) {
    const given = kept[name];
    // The addon's own phase says so if kube-proxy's config cannot be read.
    const stored = given && (await handler.read({ cluster, report: { ...report, warn: () => {} } }));
    if (!given || stored?.status !== 'found') continue;
    const chosen = withoutDefaults(stored.config, handler.resolve({ ...config, given: {} }));
    reportKept(report, DOCUMENT_TYPES[name].kind, unmentioned(chosen, given));
    // Here an empty text can be a setting, as in resolvConf.
    kept[name] = overlaid(chosen, given, [null]);
  }
  return kept;
}

function reportKept(report: Reporter, where: string, names: readonly string[]): void {
  if (names.length > 0)
    report.info(`Keeping what the file does not mention in ${where}: ${names.join(', ')}`, { topic: 'kept' });
}
