// Whether this host is a node, and how far it was set up.

import { kubeconfigPath, manifestPath } from '../../model/paths.js';
import { CONTROL_PLANE_PODS } from '../../node/diagnosis/wait.js';
import { rotatedCertificatePath } from '../../node/kubelet/files.js';
import { etcdNodeRecord } from '../../node/store/plan.js';
import type { NodeState } from '../../node/store/state.js';
import type { HostPort } from '../../ports/host/port.js';
import { error, type Finding, JOIN_AGAIN, type StatusContext } from './check.js';

const KUBELET_CONF = kubeconfigPath('kubelet');
const ROTATED_CERTIFICATE = rotatedCertificatePath({ node: { kubeletExtraArgs: [] } });

/** A node runs on without kubelet.conf. An etcd manifest with no record is an external etcd's host. */
export async function isNode(host: HostPort): Promise<boolean> {
  const isEtcdNode = (await etcdNodeRecord(host).catch(() => undefined)) !== undefined;
  const manifests = CONTROL_PLANE_PODS.filter((name) => name !== 'etcd' || isEtcdNode).map(manifestPath);
  return (await Promise.all([KUBELET_CONF, ...manifests, ROTATED_CERTIFICATE].map((path) => host.stat(path)))).some(
    Boolean,
  );
}

export async function setupStatus(context: StatusContext, state: NodeState | undefined): Promise<Finding> {
  if (state?.status === 'unfinished') {
    const problems = [error(`\`tkadm ${state.workflow}\` has not finished`, 'Run the same command again.')];
    return { detail: 'unfinished', problems };
  }
  if (!context.isUnregistered && !(await context.host.stat(KUBELET_CONF))) {
    const message = `There is no ${KUBELET_CONF}, which the kubelet needs to start`;
    return { detail: 'no kubelet.conf', problems: [error(message, await remedy(context))] };
  }
  return { detail: state ? `by tkadm ${state.workflow}` : 'by kubeadm, or by single phases' };
}

async function remedy({ config: { cluster, node }, host }: StatusContext): Promise<string> {
  if (node.role === 'worker') return JOIN_AGAIN;
  const then =
    'Then run `systemctl restart kubelet`, and `tkadm init phase kubelet-finalize all` once the kubelet is up.';
  if (node.role === 'etcd' || !(await host.stat(`${cluster.certificatesDir}/ca.key`))) {
    const command = `tkadm kubeconfig user --org system:nodes --client-name system:node:${node.name}`;
    return `Save there, for root alone, what \`${command}\` prints on a host that has the CA's key. ${then}`;
  }
  const { advertiseAddress, bindPort } = node.localAPIEndpoint;
  const flags = `--node-name ${node.name} --apiserver-advertise-address ${advertiseAddress} --apiserver-bind-port ${bindPort} --cert-dir ${cluster.certificatesDir}`;
  return `Write it again with \`tkadm init phase kubeconfig kubelet ${flags}\`. ${then}`;
}
