import { type IpFamily, ipFamily, trySplitHostPort } from '../../base/addresses/address.js';
import { type Subnet, subnetsOverlap, tryParseSubnet } from '../../base/addresses/subnet.js';
import { completeArgs, DEFAULT_SERVICE_SUBNET } from '../config/cluster-defaults.js';
import type { ClusterConfiguration } from '../config/config.js';
import { argValue } from '../config/derived.js';
import { quote, type Report } from '../config/report.js';
import { checkDnsName, DNS_NAME_HINT, isDnsName } from './formats.js';

const SERVICES = 'cluster.networking.serviceSubnet';
const PODS = 'cluster.networking.podSubnet';
const ADDRESS_BITS = { 4: 32, 6: 128 } as const;
const DEFAULT_NODE_PREFIX = { 4: 24, 6: 64 } as const;
/** A range needs room for the DNS Service at its tenth address. */
const MIN_HOST_BITS = 4;
/** The API server and the controller manager keep their allocations in bitmaps of these many bits of address. */
const MAX_SERVICE_HOST_BITS = 20;
const MAX_NODE_BITS = 16;

function checkSubnets(report: Report, path: string, text: string | undefined): Subnet[] {
  const parts = text?.split(',') ?? [];
  const subnets = parts.flatMap((part) => tryParseSubnet(part) ?? []);
  if (subnets.length < parts.length) {
    const hint = 'Write it as in 10.96.0.0/12, or 10.96.0.0/12,fd00:96::/112 for both families.';
    report.error(path, `${quote(text)} is not a range in CIDR form`, hint);
    return [];
  }
  if (new Set(subnets.map(({ family }) => family)).size < subnets.length) {
    report.error(path, 'has two ranges of the same family', 'Give one range, or one IPv4 and one IPv6 range.');
  }
  return subnets.filter(({ cidr, family, prefixLength }) => {
    const longest = ADDRESS_BITS[family] - MIN_HOST_BITS;
    if (prefixLength > longest) report.error(path, `${cidr} is too small`, `Use /${longest} or a shorter prefix.`);
    return prefixLength <= longest;
  });
}

function checkNodeRanges(report: Report, cluster: ClusterConfiguration, { cidr, family, prefixLength }: Subnet): void {
  const args = completeArgs(cluster.controllerManager?.extraArgs);
  if (argValue(args, 'allocate-node-cidrs') === 'false') return;
  const flag = `node-cidr-mask-size-ipv${family}`;
  const given = argValue(args, flag);
  if (given !== undefined && !/^\d+$/.test(given)) {
    const index = args.findLastIndex(({ name }) => name === flag);
    report.error(`cluster.controllerManager.extraArgs[${index}].value`, `${flag} must be a whole number`);
    return;
  }
  const nodePrefix = Number(given ?? DEFAULT_NODE_PREFIX[family]);
  const range = `/${Math.max(0, nodePrefix - MAX_NODE_BITS)} to /${nodePrefix}`;
  const hint = `Use a prefix from ${range}, or set ${flag} in controllerManager.extraArgs.`;
  if (prefixLength > nodePrefix) {
    report.error(PODS, `${cidr} is smaller than the /${nodePrefix} that each node gets`, hint);
  } else if (nodePrefix - prefixLength > MAX_NODE_BITS) {
    report.error(PODS, `${cidr} splits into more than ${2 ** MAX_NODE_BITS} node ranges of /${nodePrefix}`, hint);
  }
}

function checkEndpoint(report: Report, endpoint: string | undefined): void {
  if (endpoint === undefined) return;
  const host = trySplitHostPort(endpoint)?.host;
  if (host !== undefined && (ipFamily(host) || isDnsName(host))) return;
  const hint = host ? DNS_NAME_HINT : 'Write host, host:port or [ipv6]:port, with no scheme and a port up to 65535.';
  const message = `${quote(endpoint)} is not a DNS name or an IP address with an optional port`;
  report.error('cluster.controlPlaneEndpoint', message, hint);
}

/** The family of the first service range, which the API server's own address must have. */
export function primaryServiceFamily(cluster: ClusterConfiguration): IpFamily | undefined {
  const [primary = ''] = (cluster.networking?.serviceSubnet ?? DEFAULT_SERVICE_SUBNET).split(',');
  return tryParseSubnet(primary)?.family;
}

/** Checks the cluster's domain, its ranges and its shared endpoint. */
export function checkNetworking(cluster: ClusterConfiguration, report: Report): void {
  const { dnsDomain, serviceSubnet = DEFAULT_SERVICE_SUBNET, podSubnet } = cluster.networking ?? {};
  checkEndpoint(report, cluster.controlPlaneEndpoint);
  checkDnsName(report, 'cluster.networking.dnsDomain', dnsDomain);
  const services = checkSubnets(report, SERVICES, serviceSubnet);
  for (const { cidr, family, prefixLength } of services) {
    const shortest = ADDRESS_BITS[family] - MAX_SERVICE_HOST_BITS;
    if (prefixLength < shortest) report.error(SERVICES, `${cidr} is too large`, `Use /${shortest} or a longer prefix.`);
  }
  for (const pods of checkSubnets(report, PODS, podSubnet)) {
    checkNodeRanges(report, cluster, pods);
    const clash = services.find((range) => subnetsOverlap(range, pods));
    if (!clash) continue;
    const hint = 'Choose separate ranges, or a pod and a Service may get the same address.';
    report.warn(PODS, `${pods.cidr} overlaps the service range ${clash.cidr}`, hint);
  }
}
