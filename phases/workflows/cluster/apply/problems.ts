// What `cluster apply` refuses before it changes anything.

import type { V1Node } from '@kubernetes/client-node';
import { canonicalIp } from '../../../../lib/base/addresses/address.js';
import { type Problem, TkadmError } from '../../../../lib/base/errors/error.js';
import { checkTarget } from '../../../upgrade/versions.js';
import { mistakenNodes, namesOf, sameMachines, severalClusters, sharing, skewedClocks } from '../checks.js';
import type { Fleet } from '../fleet.js';
import { type ClusterFacts, controlPlanesOf, roleOf } from '../lead.js';
import { isControlPlane, type Member, versionOn } from '../member.js';

/** Those that show without the cluster's API. */
export function problemsWithHosts(fleet: Fleet): Problem[] {
  return [
    ...absentControlPlanes(fleet),
    ...sameMachines(fleet),
    ...severalClusters(fleet),
    ...mistakenNodes(fleet),
    ...skewedClocks(fleet),
    ...strandedNodes(fleet),
    ...fleet.members.filter(({ state }) => state !== 'node').flatMap(problemsWithNewHost),
  ];
}

/** @param cluster nothing for one that is about to be created */
export function problemsWithCluster(fleet: Fleet, cluster: ClusterFacts | undefined, version: string): Problem[] {
  return [
    ...foreignAddresses(fleet, cluster),
    ...sameAddresses(fleet, cluster),
    ...missingEndpoint(fleet, cluster),
    ...(cluster ? [...mismatchedNodes(fleet, cluster), ...unfitVersion(fleet, cluster, version)] : []),
  ];
}

export function absentControlPlanes({ absent }: Fleet): Problem[] {
  return absent
    .filter(({ listed }) => listed.role !== 'worker')
    .map(({ listed: { name }, error }) => ({
      subject: name,
      message: error.message,
      hint: `${error.hint ?? ''} Every control plane must answer. If this one is gone for good, run \`tkadm cluster remove ${name}\`.`.trim(),
    }));
}

/** Without a control plane that is set up, a new cluster would be made beside the one that these hosts are in. */
function strandedNodes(fleet: Fleet): Problem[] {
  const founders = fleet.members.filter(({ state }) => state === 'founding');
  if (controlPlanesOf(fleet).length > 0) {
    return founders.map(({ name }) => ({
      subject: name,
      message: 'has begun to create a cluster of its own',
      hint: 'Run `tkadm reset` there.',
    }));
  }
  const members = fleet.members.filter(({ state }) => state === 'node' || state === 'joining');
  if (members.length === 0 || fleet.absent.some(isControlPlane)) return [];
  const hint = 'List a control plane of that cluster. To start over, and lose that cluster, run `tkadm cluster reset`.';
  return [
    {
      subject: namesOf(members),
      message: `${members.length === 1 ? 'is' : 'are'} in a cluster, and no listed host is a control plane of it`,
      hint,
    },
  ];
}

/** A node may keep an address that it has already, since one that a router translates can work. */
function foreignAddresses({ members }: Fleet, cluster: ClusterFacts | undefined): Problem[] {
  return members.flatMap(({ name, listed: { address }, facts, observed, state }) => {
    const own = Object.values(facts.interfaces).flatMap((cidrs) =>
      cidrs.map((cidr) => canonicalIp(cidr.replace(/\/.*/, ''))),
    );
    const inUse =
      state === 'node' ? [observed.endpoint?.advertiseAddress, ...internalAddresses(cluster?.nodes.get(name))] : [];
    if (!address || [...own, ...inUse].includes(address)) return [];
    const hint =
      'Give an address of one of its interfaces. One that a router translates goes in `ssh` and `apiServer.certSANs`.';
    return [{ subject: name, message: `does not have the address ${address}`, hint }];
  });
}

function problemsWithNewHost({ name, listed, state }: Member): Problem[] {
  const problems = [
    listed.role === 'etcd' && {
      message: 'is to run only etcd, and such a node cannot be added this way',
      hint: 'Make the cluster from the files of `tkadm config generate`. After that, `tkadm cluster apply` can change and upgrade it.',
    },
    listed.role === 'worker' &&
      state === 'founding' && {
        message: 'has begun to become a control plane',
        hint: 'Correct its `role`, or run `tkadm reset` there.',
      },
  ];
  return problems.flatMap((problem) => (problem ? [{ subject: name, ...problem }] : []));
}

export function internalAddresses(node: V1Node | undefined): string[] {
  return (node?.status?.addresses ?? []).flatMap(
    ({ type, address }) => (type === 'InternalIP' && canonicalIp(address)) || [],
  );
}

/** Nodes that already share one, as virtual machines behind NAT do, are no reason to refuse a change. */
function sameAddresses({ members }: Fleet, cluster: ClusterFacts | undefined): Problem[] {
  const addressOf = ({ name, listed, observed, state, defaultAddress }: Member): string | undefined =>
    listed.address ??
    observed.endpoint?.advertiseAddress ??
    (state === 'node' ? internalAddresses(cluster?.nodes.get(name))[0] : defaultAddress);
  return sharing(members, addressOf)
    .filter(([, group]) => group.some(({ state }) => state !== 'node'))
    .map(([address, group]) => ({
      subject: namesOf(group),
      message: `have the same address, ${address}`,
      hint: 'Give each an `address` of its own.',
    }));
}

function missingEndpoint({ file }: Fleet, cluster: ClusterFacts | undefined): Problem[] {
  const controlPlanes = file.hosts.filter(({ role }) => role === 'control-plane');
  if (controlPlanes.length < 2 || file.config.cluster?.controlPlaneEndpoint || cluster?.stored.controlPlaneEndpoint)
    return [];
  const hint =
    'Set controlPlaneEndpoint in the ClusterConfiguration, to the address of a load balancer or a virtual IP.';
  return [
    {
      subject: namesOf(controlPlanes),
      message: 'are all control planes, and the cluster has no address that they share',
      hint,
    },
  ];
}

function mismatchedNodes({ members }: Fleet, { nodes }: ClusterFacts): Problem[] {
  return members
    .filter(({ listed }) => listed.role !== 'worker')
    .flatMap(({ name, state }) => {
      if (state === 'new' && nodes.has(name))
        return [
          {
            subject: name,
            message: 'is not set up, but the cluster still has a Node of that name',
            hint: `Run \`tkadm cluster remove ${name}\`, which also takes the old one out of etcd.`,
          },
        ];
      if (state === 'node' && !nodes.has(name))
        return [
          {
            subject: name,
            message: 'is set up, but the cluster has no Node of that name',
            hint: `To register it again, run \`systemctl restart kubelet\` there. To finish removing it, run \`tkadm cluster remove ${name}\`.`,
          },
        ];
      return [];
    });
}

function unfitVersion(fleet: Fleet, { stored, nodes }: ClusterFacts, version: string): Problem[] {
  const running = controlPlanesOf(fleet).flatMap((member) => versionOn(member) ?? []);
  const controlPlane = [stored.kubernetesVersion, ...running];
  if (controlPlane.every((own) => own === version)) return [];
  const listed = fleet.file.hosts.map(({ name }) => name);
  const unlisted = [...nodes].filter(([name, node]) => roleOf(node) === 'control-plane' && !listed.includes(name));
  const joining = fleet.members.filter((member) => isControlPlane(member) && member.state === 'joining');
  const problems: Problem[] = [
    ...unlisted.map(([subject]) => ({
      subject,
      message: 'is a control plane that the file does not list, so the upgrade would leave it behind',
      hint: `List it, or run \`tkadm cluster remove ${subject}\`.`,
    })),
    ...joining.map(({ name }) => ({
      subject: name,
      message: 'has not finished joining',
      hint: `Apply the file with kubernetesVersion ${stored.kubernetesVersion} first.`,
    })),
  ];
  const kubelets = [...nodes].map(([nodeName, { status }]) => ({
    name: 'kubelet',
    nodeName,
    version: status?.nodeInfo?.kubeletVersion ?? '',
  }));
  try {
    checkTarget(version, { controlPlane, kubelets }, fleet.file.config.upgrade?.apply ?? {});
    return problems;
  } catch (error) {
    if (!(error instanceof TkadmError)) throw error;
    const message = error.message.replace('Nothing was changed: ', '');
    return [...problems, { subject: 'kubernetesVersion', message, hint: error.hint }, ...error.problems];
  }
}
