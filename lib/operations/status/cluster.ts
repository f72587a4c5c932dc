// What the cluster says of this node.

import type { V1Node } from '@kubernetes/client-node';
import { codeOf, messageOf } from '../../base/errors/error.js';
import { withDeadline } from '../../base/time/retry.js';
import { nodeRef, objectPath } from '../../model/objects/refs.js';
import { kubeconfigPath } from '../../model/paths.js';
import { hasValidCertificate } from '../../node/kubelet/certificate.js';
import { REGISTER_SERVICE } from '../../node/kubelet/register-service.js';
import { publishedEntry, publishesOtherCa } from '../../node/stored/cluster-info.js';
import { readPending } from '../../node/stored/pending.js';
import { etcdProblems } from '../../ports/etcd/health.js';
import { error, type Finding, PATIENCE, type StatusContext, type StatusProblem, warning } from './check.js';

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
  const pending = (await readPending(cluster))(node)
    ? [warning("The cluster's config has changed, and this node has yet to follow it", 'Run `tkadm apply`.')]
    : [];
  const pressures = conditions
    .filter(({ type, status }) => type.endsWith('Pressure') && status === 'True')
    .map(({ type, message }) => warning(`${type}: ${message}`, 'Free some, before the kubelet evicts pods.'));
  if (ready?.status === 'True')
    return { detail: node.spec?.unschedulable ? 'Ready, cordoned' : 'Ready', problems: [...pressures, ...pending] };
  const problem = /NetworkPluginNotReady|NetworkReady=false/.test(ready?.message ?? '')
    ? error(
        'The Node is NotReady for want of a pod network: no CNI plugin is set up in /etc/cni/net.d, so CoreDNS and other pods wait',
        'Install a network addon. This is expected until you have.',
      )
    : error(
        `The Node is NotReady: ${ready?.message ?? 'its kubelet has not reported'}`,
        'Read `journalctl -u kubelet`.',
      );
  return { detail: 'NotReady', problems: [problem, ...pressures, ...pending] };
}

/** A kubelet answers its own health check whether or not the cluster lets it in. An expired certificate has its own check. */
export async function rejectionOfKubelet(context: StatusContext): Promise<StatusProblem | undefined> {
  const { config, cluster, signal } = context;
  if (!(await hasValidCertificate(context))) return undefined;
  const own = cluster.using({ kubeconfig: kubeconfigPath('kubelet') });
  const reason = await withDeadline(signal, PATIENCE, (soon) =>
    own.probe(objectPath(nodeRef(config.node.name)), soon),
  ).then(
    ({ status }) => status === 401 && "The API server rejects the kubelet's certificate",
    (cause: unknown) =>
      codeOf(cause) === 'untrusted-server' && `The kubelet does not trust the API server. ${messageOf(cause)}`,
  );
  const hint =
    config.node.role === 'control-plane'
      ? 'If the clocks are right, the CA has changed. Run `tkadm certs renew all --restart`.'
      : 'If the clocks are right, the CA has changed. Run `tkadm reset`, and join this node again.';
  return reason ? error(reason, hint) : undefined;
}

export async function clusterInfoStatus(context: StatusContext): Promise<Finding> {
  const entry = await publishedEntry(context);
  if (!entry) return { detail: 'none, so nodes cannot join with a token' };
  if (!(await publishesOtherCa(context, entry))) return { detail: entry.server };
  const message =
    "cluster-info has another CA than the one that signed this API server's certificate, so no node can join";
  return { detail: 'another CA', problems: [error(message, 'Run `tkadm apply`, which publishes ca.crt.')] };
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
