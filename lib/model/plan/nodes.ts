// The nodes of a plan, and the parts that follow from their order.

import { canonicalIp, ipFamily, isLoopback } from '../../base/addresses/address.js';
import { type Problem, TkadmError } from '../../base/errors/error.js';
import type { Config, NodePlan } from '../config/config.js';
import { isUnspecifiedAddress } from '../config/node-defaults.js';
import { quote } from '../config/report.js';
import { DNS_NAME_HINT, isDnsName } from '../validation/formats.js';

export const PLAN_FORMAT = 1;

/** A node as a plan lists it. The list of roles is open. */
export type PlannedNode = NonNullable<NodePlan['nodes']>[number];
export type PlanRole = PlannedNode['role'];

export function withRole(nodes: NodePlan['nodes'] = [], role: PlanRole): PlannedNode[] {
  return nodes.filter((node) => node.role === role);
}

/** The one node that may start the cluster's etcd. */
export function founderOf(nodes: readonly PlannedNode[]): PlannedNode | undefined {
  return withRole(nodes, 'etcd')[0] ?? withRole(nodes, 'control-plane')[0];
}

/** The node that a planned file is for. A file for any worker names none. */
export function ownNode({ plan }: Config): PlannedNode | undefined {
  return plan?.nodes?.find(({ name }) => name === plan.thisNode);
}

/** Whether this is a planned file, and the plan gives etcd nodes of its own. */
export function hasEtcdNodes({ plan }: Config): boolean {
  return withRole(plan?.nodes, 'etcd').length > 0;
}

export function invalidPlan(problems: readonly Problem[]): TkadmError {
  return new TkadmError({ code: 'invalid-plan', message: 'The plan cannot be used', problems });
}

export function requirePlanFormat(formatVersion: unknown, what: string): void {
  if (formatVersion === PLAN_FORMAT) return;
  if (typeof formatVersion !== 'number' || formatVersion < PLAN_FORMAT)
    throw invalidPlan([{ message: `${what} has no formatVersion`, hint: 'Use it as it was generated.' }]);
  const message = `${what} has format ${formatVersion}, and this tkadm reads up to ${PLAN_FORMAT}`;
  throw new TkadmError({ code: 'newer-format', message, hint: 'Use the tkadm that wrote it, or a later one.' });
}

/** All that is wrong with a list of nodes whose names are in lower case. */
export function nodeProblems(nodes: readonly PlannedNode[]): Problem[] {
  const first = nodes.find(({ address }) => ipFamily(address));
  return nodes.flatMap(({ name, address }, index) => {
    const earlier = nodes.slice(0, index);
    const ip = canonicalIp(address);
    const sharer = earlier.find((other) => ip && canonicalIp(other.address) === ip);
    const problems = [
      !isDnsName(name) && { message: `${quote(name)} cannot be a node's name`, hint: DNS_NAME_HINT },
      earlier.some((other) => other.name === name) && {
        message: 'is listed more than once',
        hint: 'Give each node one name and one role. Without etcd nodes, each control plane runs etcd too.',
      },
      !ip && { message: `${quote(address)} is not an IP address`, hint: 'Write it without a port or brackets.' },
      ip && (isLoopback(ip) || isUnspecifiedAddress(ip)) && { message: `no other node can reach it at ${ip}` },
      sharer && { message: `has the same address as ${sharer.name}, ${ip}` },
      ip &&
        first &&
        ipFamily(ip) !== ipFamily(first.address) && {
          message: `has an IPv${ipFamily(ip)} address, and ${first.name} an IPv${ipFamily(first.address)} one`,
          hint: 'List every node by its address of the same family, also in a dual-stack cluster.',
        },
    ];
    return problems.flatMap((problem) => (problem ? [{ subject: name, ...problem }] : []));
  });
}
