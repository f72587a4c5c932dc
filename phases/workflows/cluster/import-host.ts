// What an import reads on one node.

import { ipFamily } from '../../../lib/base/addresses/address.js';
import { type Context, contextFor } from '../../../lib/engine/session.js';
import { baseOf, LEAVES } from '../../../lib/model/catalogs/certificates.js';
import { COMPONENT_NAMES, componentsFor } from '../../../lib/model/components/catalog.js';
import { versionOf } from '../../../lib/model/components/pods.js';
import { compact } from '../../../lib/model/config/cluster-defaults.js';
import type { InventoryHost } from '../../../lib/model/config/config.js';
import { KUBELET_FLAGS, manifestPath } from '../../../lib/model/paths.js';
import { surplusNames } from '../../../lib/model/pki/verify.js';
import { defaultAddress } from '../../../lib/node/defaults/address.js';
import { REGISTRATION_FLAGS } from '../../../lib/node/kubelet/flags.js';
import { requireIntact } from '../../../lib/node/observe/observe.js';
import { clusterOn, nodeSettingsOf } from '../../../lib/node/observe/settings.js';
import { PATCHES_FILE } from '../../../lib/node/store/patches.js';
import { type NodeEdits, readEdits } from '../../../lib/operations/config/edits.js';
import { readBundle } from '../../../lib/ports/files/pki.js';
import { isSameCluster } from './checks.js';
import type { Member } from './member.js';

export interface ImportedHost {
  /** Without its labels, taints and patches. */
  readonly listed: InventoryHost;
  readonly edits: NodeEdits;
  /** Of a control plane's API server. */
  readonly bindPort: number | undefined;
}

/** A machine at a Node's address that is not that node. */
export interface Stranger {
  readonly listed: InventoryHost;
  /** What it is instead, as a sentence. */
  readonly stranger: string;
}

export function strangerAt(member: Member, lead: Member): Stranger | undefined {
  const { listed, observed, caPins } = member;
  const is = (what: string): Stranger => ({ listed, stranger: `The host at ${listed.ssh} ${what}` });
  if (observed.role === 'none' || caPins.length === 0) return is('is not a node of any cluster');
  if (!isSameCluster(member, lead)) return is('belongs to another cluster');
  return observed.name === listed.name ? undefined : is(`is the node ${observed.name}`);
}

/** @param shared has this node's host, and the cluster's stored config and an administrator's access to it */
export async function importHost(
  shared: Context,
  { listed: { name, ssh }, observed }: Member,
  internalIp: string | undefined,
): Promise<ImportedHost> {
  requireIntact(observed, [...COMPONENT_NAMES.map(manifestPath), KUBELET_FLAGS, PATCHES_FILE]);
  const { host, report } = shared;
  const [cluster, node] = [clusterOn(observed, shared.config.cluster), await nodeSettingsOf(host, observed)];
  const context = contextFor(shared, { cluster, node, given: {} });
  const running = versionOf(observed.manifests.get('kube-apiserver'));
  if (running && running !== cluster.kubernetesVersion) {
    const hint = 'Finish that upgrade, and import again.';
    report.warn(`${name} is at ${running}, and the cluster's config at ${cluster.kubernetesVersion}`, { hint });
  }
  await warnOfOtherNames(context);

  const isUsual = async (): Promise<boolean> => internalIp === (await defaultAddress(host, ipFamily(internalIp ?? '')));
  const address = observed.endpoint?.advertiseAddress ?? ((await isUsual()) ? undefined : internalIp);
  const kubeletExtraArgs = node.kubeletExtraArgs.filter((flag) => !REGISTRATION_FLAGS.includes(flag.name));
  return {
    listed: compact({ name, role: node.role, ssh, address, kubeletExtraArgs }),
    edits: await readEdits(context, observed),
    bindPort: node.role === 'control-plane' ? node.localAPIEndpoint.bindPort : undefined,
  };
}

/** A host has no field for these, and in the shared config they would reissue the other control planes' certificates. */
async function warnOfOtherNames({ config, host, report }: Context): Promise<void> {
  const used = componentsFor(config).flatMap(({ certificates }) => certificates);
  for (const spec of LEAVES.filter(({ name }) => used.includes(name))) {
    const [identity, base] = [spec.identity(config), baseOf(spec, config.cluster)];
    const [certificate] = (identity.dnsNames && (await readBundle(host, base))) ?? [];
    const names = certificate ? surplusNames(certificate, identity) : [];
    if (names.length === 0) continue;
    report.warn(`${base}.crt on ${config.node.name} has names that the file leaves out: ${names.join(', ')}`, {
      hint: 'They stay, except with the option `prune`. To give them to every control plane, add them to the SANs in the ClusterConfiguration.',
    });
  }
}
