// What the cluster says of this node.

import type { V1CertificateSigningRequest, V1Node } from '@kubernetes/client-node';
import { CSRS, nodeRef } from '../../model/objects/refs.js';
import { REGISTER_SERVICE } from '../../node/kubelet/register-service.js';
import { etcdProblems } from '../../ports/etcd/health.js';
import { error, type Finding, type StatusContext, warning } from './check.js';

const MOST_NAMED = 5;

export async function etcdStatus({ etcd }: StatusContext): Promise<Finding> {
  const health = await etcd.health();
  const members = health.members.map(({ name, id, isLeader, isLearner, isHealthy }) => {
    const note = isLeader ? ' (leader)' : isLearner ? ' (learner)' : isHealthy ? '' : ' (down)';
    return `${name || id}${note}`;
  });
  const alarms = health.alarms.map(({ kind }) => kind).join(', ') || 'none';
  return {
    detail: `${members.join(', ')}; alarms: ${alarms}`,
    problems: etcdProblems(health).map(({ message, hint }) => error(message, hint)),
  };
}

export async function nodeObjectStatus({ cluster, config }: StatusContext): Promise<Finding> {
  const { name } = config.node;
  const node = await cluster.get<V1Node>(nodeRef(name));
  if (!node)
    return {
      detail: 'missing',
      problems: [
        error(`The cluster has no Node ${name}`, 'Run `systemctl restart kubelet`, which registers it again.'),
      ],
    };
  const conditions = node.status?.conditions ?? [];
  const ready = conditions.find(({ type }) => type === 'Ready');
  const pressures = conditions
    .filter(({ type, status }) => type.endsWith('Pressure') && status === 'True')
    .map(({ type, message }) => warning(`${type}: ${message}`, 'Free some, before the kubelet evicts pods.'));
  if (ready?.status === 'True')
    return { detail: node.spec?.unschedulable ? 'Ready, cordoned' : 'Ready', problems: pressures };
  const problem = /NetworkPluginNotReady|NetworkReady=false/.test(ready?.message ?? '')
    ? error(
        'The Node is NotReady for want of a pod network: no CNI plugin is set up in /etc/cni/net.d, so CoreDNS and other pods wait',
        'Install a network addon. This is expected until you have.',
      )
    : error(
        `The Node is NotReady: ${ready?.message ?? 'its kubelet has not reported'}`,
        'Read `journalctl -u kubelet`.',
      );
  return { detail: 'NotReady', problems: [problem, ...pressures] };
}

export async function csrStatus({ cluster }: StatusContext): Promise<Finding> {
  const pending = (await cluster.list<V1CertificateSigningRequest>(CSRS)).filter(
    ({ status }) => !status?.conditions?.length,
  );
  const problems = pending.slice(0, MOST_NAMED).map(({ metadata, spec }) => {
    const effect =
      spec.signerName === 'kubernetes.io/kubelet-serving'
        ? "Kubelets' serving certificates are never approved automatically, and `kubectl logs` fails without one"
        : spec.signerName.endsWith('client-kubelet')
          ? 'A kubelet waits for it to join, or to renew its certificate'
          : `It is for ${spec.signerName}`;
    return warning(
      `The CSR ${metadata?.name} from ${spec.username} is pending. ${effect}`,
      `If you trust it, run \`kubectl certificate approve ${metadata?.name}\`.`,
    );
  });
  return { detail: `${pending.length || 'none'} pending`, problems };
}

/** An etcd node that waits for the first API server is as it should be, for as long as its service runs. */
export async function registrationStatus(host: StatusContext['host']): Promise<Finding> {
  const problem = (await host.services.status(REGISTER_SERVICE))?.enabled
    ? warning(
        'This etcd node has not registered yet. It does so by itself once the cluster has an API server',
        `If it has one, read \`journalctl -u ${REGISTER_SERVICE}\`.`,
      )
    : error('This etcd node has not registered, and no service sees to it', 'Run `tkadm etcd register`.');
  return { detail: 'deferred', problems: [problem] };
}
