// Tells the labels and taints that a person chose from those that programs keep.

import type { V1Node, V1Taint } from '@kubernetes/client-node';
import { valueAt } from '../../base/yaml/value.js';
import { CONTROL_PLANE_LABEL } from '../../model/objects/refs.js';

const RESERVED = /^([^/]*\.)?(kubernetes|k8s|x-k8s)\.io\//;
/** The parts of the reserved domains that are meant for administrators. */
const FOR_PEOPLE = /^(node-role|([^/]*\.)?node-restriction)\.kubernetes\.io\/|^kubernetes\.io\/role$/;
/** A cloud provider sets these. Without one, people do. */
const PLACEMENT = /^topology\.kubernetes\.io\/|^node\.kubernetes\.io\/instance-type$/;
const NO_LOAD_BALANCERS = 'node.kubernetes.io/exclude-from-external-load-balancers';
const OLD_ROLE = 'node-role.kubernetes.io/master';
/** The names under which the kubelet and controllers write. */
const PROGRAM = /^(kubelet|kubeadm|manager|nfd-master)$|controller|operator|cloud-node|karpenter/;
/** The server does not record who added each taint, so these are known by name. */
const PROGRAMS_TAINT =
  /ClusterAutoscaler$|\/agent-not-ready$|^(karpenter\.sh|cloud\.google\.com|aws-node-termination-handler)\/|^weave\.works\/kured/;

/** The label that vouches for tkadm's record on a Node. */
export const SEAL = 'tkadm.node-restriction.kubernetes.io/record';

export function isControlPlaneTaint({ key, effect }: V1Taint): boolean {
  return key === CONTROL_PLANE_LABEL && effect === 'NoSchedule';
}

export function hasControlPlaneLabel({ metadata }: V1Node): boolean {
  return metadata?.labels?.[CONTROL_PLANE_LABEL] !== undefined;
}

export function isChosenLabel(node: V1Node, key: string): boolean {
  const isPrograms = node.metadata?.managedFields?.some(
    ({ manager = '', fieldsV1 }) =>
      PROGRAM.test(manager) && valueAt(fieldsV1, ['f:metadata', 'f:labels', `f:${key}`]) !== undefined,
  );
  if (isPrograms || [CONTROL_PLANE_LABEL, OLD_ROLE, SEAL].includes(key)) return false;
  if (key === NO_LOAD_BALANCERS) return !hasControlPlaneLabel(node);
  if (PLACEMENT.test(key)) return !node.spec?.providerID;
  return !isReserved(key);
}

export function isChosenTaint({ key }: V1Taint): boolean {
  return !isReserved(key) && !PROGRAMS_TAINT.test(key);
}

function isReserved(key: string): boolean {
  return RESERVED.test(key) && !FOR_PEOPLE.test(key);
}
