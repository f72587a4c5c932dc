import { type Session, type SessionOptions, withSession } from '../../engine/session.js';
import { componentsFor } from '../../model/components/catalog.js';
import { type ObservedNode, observeNode, requireIntact } from '../../node/observe/observe.js';
import { STATE_FILE } from '../../node/store/state.js';
import { hasApprover } from '../approver/service.js';
import { approverStatus } from './approver.js';
import { certificateStatus } from './certificates.js';
import { check, error, type StatusCheck } from './check.js';
import { clusterInfoStatus, etcdStatus, nodeObjectStatus } from './cluster.js';
import { credentialChecks } from './credentials.js';
import { driftStatus } from './drift.js';
import { componentStatus, kubeletStatus, runtimeStatus, versionStatus } from './programs.js';
import { csrStatus } from './requests.js';
import { setupStatus } from './setup.js';
import { survey } from './survey.js';

/** How a node is doing. */
export interface NodeStatus {
  readonly nodeName: string;
  /** The list is open. `none` is a host that is not a node. */
  readonly role: 'control-plane' | 'worker' | 'etcd' | 'none';
  /** No check has an error. */
  readonly healthy: boolean;
  /** Each after those that it depends on, so the first error is the one to mend. */
  readonly checks: readonly StatusCheck[];
}

/** Says how this node is doing, and how to mend what is wrong. It only reads, and needs no API server. */
export function nodeStatus(options: Omit<SessionOptions, 'dryRun'> = {}): Promise<NodeStatus> {
  return withSession(options, async (session) => statusOf(session, await observeNode(session.host)));
}

/** The same for a node that has been observed. Whoever asks many nodes looks at the CSRs and the rotation once, and not on each. */
export async function statusOf(
  session: Session,
  observed: ObservedNode,
  { isAlone = true }: { readonly isAlone?: boolean } = {},
): Promise<NodeStatus> {
  const { host } = session;
  requireIntact(observed, [STATE_FILE]);
  if (observed.role === 'none' && observed.run?.status !== 'unfinished') {
    const problems = [error('This host is not a node: it has no kubelet.conf', 'Run `tkadm init` or `tkadm join`.')];
    const checks = [await check('setup', async () => ({ detail: 'none', problems }))];
    return { nodeName: (await host.facts()).hostname, role: 'none', healthy: false, checks };
  }

  const { context, api } = await survey(session, observed);
  const { config, hasStoredConfig } = context;
  const { role } = config.node;
  const knowsEtcd = role !== 'worker' && config.cluster.etcd.external?.endpoints.length !== 0;
  const checks = (
    await Promise.all([
      check('setup', () => setupStatus(context)),
      check('runtime', () => runtimeStatus(context)),
      check('kubelet', () => kubeletStatus(context)),
      check('certificates', () => certificateStatus(context)),
      ...componentsFor(config).map(({ name }) => check(name, () => componentStatus(context, name))),
      ...(knowsEtcd ? [check('etcd members', () => etcdStatus(context))] : []),
      api,
      ...((await hasApprover(host)) ? [check('approver', () => approverStatus(context))] : []),
      check('versions', () => versionStatus(context)),
      ...(hasStoredConfig
        ? [
            check('node', () => nodeObjectStatus(context)),
            ...(role === 'control-plane' ? [check('cluster-info', () => clusterInfoStatus(context))] : []),
            ...(isAlone ? [check('CSRs', () => csrStatus(context))] : []),
            check('files', () => driftStatus(context)),
          ]
        : []),
      credentialChecks(context, isAlone),
    ])
  ).flat();
  session.gate.signal.throwIfAborted();
  // It throws if the connection to the host was lost, which the checks would have taken for faults of the node.
  await host.stat('/');
  return {
    nodeName: config.node.name,
    role: config.node.role,
    healthy: checks.every(({ state }) => state !== 'error'),
    checks,
  };
}
