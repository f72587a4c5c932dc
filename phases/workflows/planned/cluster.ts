// The ClusterConfiguration of a plan.

import { ipFamily, joinHostPort, trySplitHostPort } from '../../../lib/base/addresses/address.js';
import { tryParseSubnet } from '../../../lib/base/addresses/subnet.js';
import type { Problem } from '../../../lib/base/errors/error.js';
import { baseOf, ETCD_CA, ETCD_CLIENT } from '../../../lib/model/catalogs/certificates.js';
import { ETCD_CLIENT_PORT } from '../../../lib/model/components/etcd.js';
import { DEFAULT_CERTIFICATES_DIR } from '../../../lib/model/config/cluster-defaults.js';
import type { ClusterConfiguration } from '../../../lib/model/config/config.js';
import { type PlannedNode, withRole } from '../../../lib/model/plan/nodes.js';

const IPV6_SERVICE_SUBNET = 'fd00:10:96::/112';

export function etcdUrlOf({ address }: PlannedNode): string {
  return `https://${joinHostPort(address, ETCD_CLIENT_PORT)}`;
}

/** With the defaults that follow from the nodes' address family. */
export function withFamilyDefaults(cluster: ClusterConfiguration, nodes: readonly PlannedNode[]): ClusterConfiguration {
  if (ipFamily(nodes[0]?.address ?? '') !== 6 || cluster.networking?.serviceSubnet) return cluster;
  return { ...cluster, networking: { ...cluster.networking, serviceSubnet: IPV6_SERVICE_SUBNET } };
}

/** To a control plane, the plan's etcd nodes are an external etcd, which is also how kubeadm understands them. */
export function forControlPlanes(cluster: ClusterConfiguration, nodes: readonly PlannedNode[]): ClusterConfiguration {
  const endpoints = withRole(nodes, 'etcd').map(etcdUrlOf);
  if (endpoints.length === 0) return cluster;
  const folder = { certificatesDir: cluster.certificatesDir ?? DEFAULT_CERTIFICATES_DIR };
  const [ca, client] = [baseOf(ETCD_CA, folder), baseOf(ETCD_CLIENT, folder)];
  const external = { endpoints, caFile: `${ca}.crt`, certFile: `${client}.crt`, keyFile: `${client}.key` };
  return { ...cluster, etcd: { external } };
}

/** Where the cluster's settings and the nodes do not go together. */
export function clusterProblems(cluster: ClusterConfiguration, nodes: readonly PlannedNode[]): Problem[] {
  const { controlPlaneEndpoint = '', networking = {}, etcd } = cluster;
  const family = ipFamily(nodes[0]?.address ?? '');
  const familiesOf = (list = ''): number[] => list.split(',').flatMap((cidr) => tryParseSubnet(cidr)?.family ?? []);
  const pods = familiesOf(networking.podSubnet);
  const others = {
    controlPlaneEndpoint: ipFamily(trySplitHostPort(controlPlaneEndpoint)?.host ?? ''),
    'networking.serviceSubnet': familiesOf(networking.serviceSubnet)[0],
    'networking.podSubnet': pods.find((one) => one === family) ?? pods[0],
  };
  const problems = Object.entries(others).flatMap(([subject, other]): Problem[] =>
    family && other && other !== family ? [{ subject, message: `is IPv${other}, and the nodes are IPv${family}` }] : [],
  );
  if (!controlPlaneEndpoint) {
    const hint = 'Give the address that all control planes share, with the config field `controlPlaneEndpoint`.';
    problems.push({ subject: 'controlPlaneEndpoint', message: 'is missing', hint });
  }
  if (withRole(nodes, 'control-plane').length === 0)
    problems.push({ message: 'It has no control plane', hint: 'List one with the option `controlPlanes`.' });
  if (etcd?.external && withRole(nodes, 'etcd').length > 0)
    problems.push({ subject: 'etcd.external', message: 'is set, and the plan has etcd nodes', hint: 'Keep one.' });
  return problems;
}

export function evenMembersWarning({ etcd }: ClusterConfiguration, nodes: readonly PlannedNode[]): Problem[] {
  const count = withRole(nodes, 'etcd').length || withRole(nodes, 'control-plane').length;
  if (etcd?.external || count % 2 === 1) return [];
  const message = `etcd will have ${count} members, which outlast no more failures than ${count - 1} would`;
  return [{ message, hint: `Plan ${count - 1} or ${count + 1}.` }];
}
