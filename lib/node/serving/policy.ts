// Which names a kubelet may have in a certificate from the cluster's CA. Every client that trusts the API server trusts that
// certificate too, and a node can write what it likes into its own Node.

import type { V1Node } from '@kubernetes/client-node';
import { canonicalIp, canonicalName } from '../../base/addresses/address.js';
import { parseSubnets, subnetContains } from '../../base/addresses/subnet.js';
import type { ResolvedCluster } from '../../model/config/resolved.js';
import { CONTROL_PLANE_LABEL } from '../../model/objects/refs.js';

const NO_HOSTS = ['0.0.0.0/8', '127.0.0.0/8', '169.254.0.0/16', '224.0.0.0/3', '::/127', 'fe80::/10', 'ff00::/8'];
const SERVICE_NAMES = ['kubernetes', 'kubernetes.default', 'localhost'];

/** The reason in the condition of a request that this policy denies. */
export const NOT_OWN_NAMES = 'NotOwnNames';

/** What the cluster knows of names when requests are judged. */
export interface NamesInUse {
  readonly networking: ResolvedCluster['networking'];
  /** Those by which clients know the API server. */
  readonly api: ReadonlySet<string>;
  /** By name or address, the nodes that have it pinned or that report it. */
  readonly holders: ReadonlyMap<string, ReadonlySet<string>>;
}

/** A kubelet cannot give its Node that label. */
export function isControlPlane({ metadata }: V1Node): boolean {
  return metadata?.labels?.[CONTROL_PLANE_LABEL] !== undefined;
}

export function reportedBy({ status }: V1Node): string[] {
  return (status?.addresses ?? []).map(({ address }) => canonicalName(address));
}

/**
 * Why a node may not have a name or an address, as the rest of a sentence.
 * @param pinned nothing before the node's first approval
 */
export function objectionTo(
  name: string,
  node: V1Node,
  pinned: readonly string[] | undefined,
  { networking, api, holders }: NamesInUse,
): string | undefined {
  const own = `${node.metadata?.name}`;
  const isAddress = canonicalIp(name) !== undefined;
  if (isAddress && NO_HOSTS.some((range) => subnetContains(range, name))) return 'is no address that leads to one host';
  const isService = isAddress
    ? parseSubnets(networking.serviceSubnet).some((subnet) => subnetContains(subnet, name))
    : SERVICE_NAMES.includes(name) ||
      ['.svc', '.localhost', `.svc.${networking.dnsDomain}`].some((end) => name.endsWith(end));
  if (isService) return 'belongs to a Service, or to loopback';
  if (api.has(name) && !isControlPlane(node)) return 'is one by which clients know the API server';
  if (pinned?.includes(name) || (name === own && !isAddress)) return undefined;
  // A control plane has the CA's key, so a pin would keep it from nothing but moving.
  if (pinned && !isControlPlane(node)) return `is not among those pinned for ${own}`;
  const [other] = [...(holders.get(name) ?? [])].filter((holder) => holder !== own);
  if (other !== undefined) return `is one of the node ${other}`;
  if (!reportedBy(node).includes(name)) return `is not one that the Node ${own} reports`;
  return isAddress || name.split('.')[0] === own.split('.')[0] ? undefined : `is not a name of ${own}`;
}
