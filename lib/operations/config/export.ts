import { kubeProxyConfig } from '../../../componentconfigs/kube-proxy.js';
import { kubeletConfig } from '../../../componentconfigs/kubelet.js';
import type { PhaseContext } from '../../engine/phase.js';
import { contextFor, type SessionOptions, withSession } from '../../engine/session.js';
import { baseOf, LEAVES } from '../../model/catalogs/certificates.js';
import { compact } from '../../model/config/cluster-defaults.js';
import type { Config, Protections } from '../../model/config/config.js';
import { overlaid } from '../../model/config/overlay.js';
import type { ResolvedCluster, ResolvedNode } from '../../model/config/resolved.js';
import { writtenPatch } from '../../model/documents/patches.js';
import { hardenCluster } from '../../model/hardening/flags.js';
import { verifiesKubelets, verifyingKubelets } from '../../model/hardening/kubelet-ca.js';
import { surplusNames } from '../../model/pki/verify.js';
import { type ComparedFile, compareManifests } from '../../node/changes/compare.js';
import { comparedKubelet, storedKubeletConfig } from '../../node/changes/kubelet.js';
import { openNode } from '../../node/changes/open.js';
import { withEditsAsFields } from '../../node/desired/as-config.js';
import { kubeletPatches, podPatches } from '../../node/desired/as-patches.js';
import { withoutDefaults } from '../../node/desired/chosen.js';
import { desiredNode, podIn } from '../../node/desired/desired.js';
import { documentOf } from '../../node/desired/fields.js';
import { REGISTRATION_FLAGS } from '../../node/kubelet/flags.js';
import type { ObservedNode } from '../../node/observe/observe.js';
import { readClusterConfiguration } from '../../node/stored/cluster-config.js';
import { readBundle } from '../../ports/files/pki.js';
import { storedProtections } from '../protections/follow.js';
import { withoutProtections } from './stored.js';

const SAN_FIELDS: Readonly<Record<string, readonly string[]>> = {
  apiserver: ['apiServer', 'certSANs'],
  'etcd-server': ['etcd', 'local', 'serverCertSANs'],
  'etcd-peer': ['etcd', 'local', 'peerCertSANs'],
};

/**
 * The config that describes this node's cluster as it runs. Edits that were made by hand become fields of the config,
 * or else patches in its TkadmConfiguration. `dumpConfig` gives its text. It changes nothing.
 */
export function exportConfig(
  options: Omit<SessionOptions, 'dryRun'> & Pick<PhaseContext['options'], 'kubeconfig'> = {},
): Promise<Config> {
  return withSession({ ...options, dryRun: true }, async (session) => {
    const opened = await openNode({ ...session, report: session.gate.report }, {});
    const context = contextFor(
      { ...session, cluster: opened.cluster },
      { cluster: opened.stored, node: opened.node, given: {} },
    );
    return describeNode(context, opened.observed, await storedProtections(session.host, opened));
  });
}

/** The same, for a node whose stored config is the one in the context. */
export async function describeNode(
  context: Pick<PhaseContext, 'config' | 'host' | 'cluster' | 'report'>,
  observed: ObservedNode,
  protections: Protections,
): Promise<Config> {
  const { config } = context;
  const { node, cluster: stored } = config;
  const isControlPlane = node.role === 'control-plane';
  const manifests = await compareManifests(context, { stored });
  warnOfFixedValues(context, [...manifests, await comparedKubelet(context)]);

  let cluster = withoutProtections(stored, protections);
  if (isControlPlane) {
    for (const { name, component } of desiredNode(config, observed).components) {
      const { differences = [] } = manifests.find((file) => file.name === name) ?? {};
      cluster = withEditsAsFields(cluster, node, component.configField ?? '', differences);
    }
    cluster = await withCertificateNames(context, cluster);
  }
  const storedKubelet = await storedKubeletConfig(context);
  const kubelet = withoutDefaults(storedKubelet, kubeletConfig.resolve(config));
  // Only a control plane applies the file's shared documents.
  const shared = isControlPlane ? kubeletConfig.resolve({ ...config, given: { kubelet } }) : storedKubelet;
  const hardened = hardenCluster(cluster, protections);
  const applied = {
    cluster: verifiesKubelets(stored) ? verifyingKubelets(hardened, true) : hardened,
    node,
    given: { kubelet: shared },
  };
  const made = desiredNode(applied, observed, { stored });
  const patches = [
    ...observed.patches,
    ...manifests.flatMap(({ name, present }) => podPatches(name, podIn(made, name), present)),
    ...(observed.kubelet.config.kind ? kubeletPatches(made.kubelet ?? {}, observed.kubelet.config) : []),
  ];
  const tkadm = { ...protections, ...compact({ patches: patches.map(writtenPatch) }) };
  const proxy = isControlPlane && !stored.proxy.disabled ? await kubeProxyConfig.read(context) : undefined;
  return compact({
    init: nodeDocument(node),
    // An etcd node's own member is not part of the cluster's config.
    cluster: node.role === 'etcd' ? await readClusterConfiguration(context.cluster) : cluster,
    kubelet,
    kubeProxy: proxy?.status === 'found' ? withoutDefaults(proxy.config, kubeProxyConfig.resolve(config)) : undefined,
    tkadm: Object.keys(tkadm).length > 0 ? tkadm : undefined,
  });
}

function nodeDocument({ name, role, criSocket, kubeletExtraArgs, localAPIEndpoint }: ResolvedNode): Config['init'] {
  const flags = kubeletExtraArgs.filter((flag) => !REGISTRATION_FLAGS.includes(flag.name));
  const nodeRegistration = compact({ name, criSocket, kubeletExtraArgs: flags });
  return role === 'worker' ? { nodeRegistration } : { nodeRegistration, localAPIEndpoint };
}

async function withCertificateNames(
  { config, host }: Pick<PhaseContext, 'config' | 'host'>,
  cluster: ResolvedCluster,
): Promise<ResolvedCluster> {
  const fields = [];
  for (const spec of LEAVES) {
    const path = SAN_FIELDS[spec.name];
    if (!path || (path[0] === 'etcd' && !cluster.etcd.local)) continue;
    const [certificate] = (await readBundle(host, baseOf(spec, cluster))) ?? [];
    const names = certificate ? surplusNames(certificate, spec.identity(config)) : [];
    if (names.length > 0) fields.push({ path, value: names });
  }
  return overlaid(cluster, documentOf(fields));
}

/** A patch outlasts the reason for it, which matters for these two kinds. */
function warnOfFixedValues({ report }: Pick<PhaseContext, 'report'>, files: readonly ComparedFile[]): void {
  for (const { path, differences } of files) {
    const behind = differences.filter(({ outcome }) => outcome === 'outdated').map(({ name }) => name);
    if (behind.length > 0) {
      report.warn(`${path} is behind the cluster's config, and a patch keeps it so: ${behind.join(', ')}`, {
        hint: 'To follow the config instead, run `tkadm apply` and export again.',
      });
    }
    if (differences.some((difference) => difference.path.join('.') === 'image.version')) {
      report.warn(`${path} has an image of its own, which a patch keeps also through upgrades`, {
        hint: 'Take it out of the patch before an upgrade.',
      });
    }
  }
}
