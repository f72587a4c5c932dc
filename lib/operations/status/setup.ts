// How far this node was set up.

import { kubeconfigPath } from '../../model/paths.js';
import { readJournal } from '../../node/store/journal.js';
import { error, type Finding, JOIN_AGAIN, type StatusContext } from './check.js';

const KUBELET_CONF = kubeconfigPath('kubelet');

export async function setupStatus(context: StatusContext): Promise<Finding> {
  const { run: state, isUnregistered, kubelet } = context.observed;
  if (state?.status === 'unfinished') {
    const problems = [error(`\`tkadm ${state.workflow}\` has not finished`, 'Run the same command again.')];
    return { detail: 'unfinished', problems };
  }
  const stopped = (await readJournal(context.host))?.steps.at(-1);
  if (stopped) {
    const hint = 'Unless tkadm is still at work on it, run `tkadm apply`, which first finishes or undoes it.';
    return {
      detail: 'unfinished rollout',
      problems: [error(`A rollout has not got past the restart of ${stopped.name}`, hint)],
    };
  }
  if (!isUnregistered && !kubelet.hasKubeconfig) {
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
