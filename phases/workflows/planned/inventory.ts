// The nodes of a plan as an Inventory lists them, and what each one's file gets from it.

import { canonicalIp } from '../../../lib/base/addresses/address.js';
import { parseDestination } from '../../../lib/base/addresses/destination.js';
import type { Problem } from '../../../lib/base/errors/error.js';
import type { Config, InitConfiguration, InventoryHost } from '../../../lib/model/config/config.js';
import { locate } from '../../../lib/model/config/locate.js';
import { withItems } from '../../../lib/model/config/overlay.js';
import { validateConfig } from '../../../lib/model/documents/validate.js';
import { invalidPlan, type PlannedNode } from '../../../lib/model/plan/nodes.js';

type Registration = NonNullable<InitConfiguration['nodeRegistration']>;

const RESERVED_LABEL = /^([^/]+\.)?(kubernetes|k8s)\.io\//;
/** The reserved labels that a kubelet may give its own Node. With any other among its flags, it does not start. */
const KUBELET_LABELS = [
  /^([^/]+\.)?(kubelet|node)\.kubernetes\.io\//,
  /^(topology|failure-domain\.beta)\.kubernetes\.io\/(zone|region)$/,
  /^(kubernetes\.io\/(hostname|os|arch)|beta\.kubernetes\.io\/(instance-type|os|arch))$/,
];

export interface PlannedInventory {
  /** With their names in lower case, and an address each. */
  readonly hosts: readonly (InventoryHost & PlannedNode)[];
  /** What no planned file can carry. */
  readonly warnings: readonly Problem[];
}

/**
 * The config's Inventory, if it has one.
 * @param listed the nodes that are given in another way
 */
export function readInventory(config: Config, listed: readonly unknown[]): PlannedInventory | undefined {
  const { inventory, source } = config;
  if (!inventory) return undefined;
  if (listed.length > 0) {
    const message = "The nodes are given twice: in the config's Inventory, and beside it";
    throw invalidPlan([{ message, hint: 'List them all in the Inventory, or take that document out.' }]);
  }
  validateConfig({ inventory, source });
  const at = (field: string, message: string, hint: string): Problem => {
    const subject = `inventory.${field}`;
    return { subject, location: locate(config, subject), message, hint };
  };
  const hosts = (inventory.hosts ?? []).map((host) => ({
    ...host,
    name: host.name.toLowerCase(),
    address: canonicalIp(host.address || parseDestination(host.ssh ?? '').host) ?? '',
  }));
  const [problems, warnings]: [Problem[], Problem[]] = [[], []];
  if (!hosts.some(({ role }) => role === 'control-plane'))
    problems.push(at('hosts', 'has no control plane', 'List a host with the role control-plane.'));
  for (const [index, { name, address, patches, labels }] of hosts.entries()) {
    if (!address) problems.push(at(`hosts[${index}]`, `${name} has no IP address`, 'Give it an `address`.'));
    if (patches && typeof patches === 'string') {
      const hint = 'Write the patches as a list, as in a TkadmConfiguration.';
      problems.push(at(`hosts[${index}].patches`, 'is a folder, which a planned file cannot carry', hint));
    }
    const lost = pairsOf(labels, false);
    if (lost.length > 0) {
      const hint = `Once it has joined, run \`kubectl label node ${name} ${lost.join(' ')}\`.`;
      warnings.push(at(`hosts[${index}].labels`, `${name} cannot give itself ${lost.join(', ')}`, hint));
    }
  }
  if (problems.length > 0) throw invalidPlan(problems);
  if (inventory.manifests?.length)
    warnings.push(at('manifests', 'is not part of a plan', 'Apply them with kubectl once the cluster is up.'));
  if (inventory.programs)
    warnings.push(at('programs', 'is not part of a plan', 'Give it to `tkadm prepare` on each host.'));
  return { hosts, warnings };
}

/** The labels that a kubelet may set, or the others, as `key=value`. */
function pairsOf(labels: InventoryHost['labels'], ofKubelet: boolean): string[] {
  const isAllowed = (key: string): boolean => !RESERVED_LABEL.test(key) || KUBELET_LABELS.some((one) => one.test(key));
  return Object.entries(labels ?? {}).flatMap(([key, value]) =>
    isAllowed(key) === ofKubelet ? [`${key}=${value ?? ''}`] : [],
  );
}

/** The registration that all nodes of a role share, with a host's own flags, labels and taints. */
export function withHostSettings(shared: Registration, host: InventoryHost | undefined): Registration {
  if (!host) return shared;
  const args = withItems(shared.kubeletExtraArgs ?? [], host.kubeletExtraArgs ?? []);
  const labels = pairsOf(host.labels, true);
  const flagged = args.flatMap(({ name, value }) => (name === 'node-labels' && value ? [value] : []));
  // Of two values for one key, the kubelet takes the later.
  const own = labels.length > 0 ? [{ name: 'node-labels', value: [...flagged, ...labels].join(',') }] : [];
  const kubeletExtraArgs = withItems(args, own);
  return { ...shared, taints: host.taints ?? shared.taints, ...(kubeletExtraArgs.length > 0 && { kubeletExtraArgs }) };
}

/** The TkadmConfiguration with a host's own patches after those for all. */
export function withHostPatches(tkadm: Config['tkadm'], host: InventoryHost | undefined): Config['tkadm'] {
  const own = typeof host?.patches === 'object' ? host.patches : [];
  return own.length > 0 ? { ...tkadm, patches: [...(tkadm?.patches ?? []), ...own] } : tkadm;
}
