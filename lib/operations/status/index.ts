import { type Session, type SessionOptions, withSession } from '../../engine/session.js';
import { componentsFor } from '../../model/components/catalog.js';
import { type ObservedNode, observeNode, requireIntact } from '../../node/observe/observe.js';
import { STATE_FILE } from '../../node/store/state.js';
import { hasApprover } from '../approver/service.js';
import { approverStatus } from './approver.js';
import { certificateStatus } from './certificates.js';
import { check, error, type Finding, type StatusCheck } from './check.js';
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

interface Scope {
  /** Whoever asks many nodes looks at the CSRs and the rotation once, and not on each. */
  readonly isAlone?: boolean;
  /** The names of the checks to run, which cannot be those of credentials. All run by default. */
  readonly only?: readonly string[];
}

/** The same for a node that has been observed. */
export async function statusOf(
  session: Session,
  observed: ObservedNode,
  { isAlone = true, only }: Scope = {},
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
  const isAsked = (name: string): boolean => only?.includes(name) ?? true;
  const ask = (name: string, look: () => Promise<Finding>): Promise<StatusCheck> | [] =>
    isAsked(name) ? check(name, look) : [];
  const checks = (
    await Promise.all([
      ask('setup', () => setupStatus(context)),
      ask('runtime', () => runtimeStatus(context)),
      ask('kubelet', () => kubeletStatus(context)),
      ask('certificates', () => certificateStatus(context)),
      ...componentsFor(config).map(({ name }) => ask(name, () => componentStatus(context, name))),
      knowsEtcd ? ask('etcd members', () => etcdStatus(context)) : [],
      isAsked(api.name) ? api : [],
      (await hasApprover(host)) ? ask('approver', () => approverStatus(context)) : [],
      ask('versions', () => versionStatus(context)),
      ...(hasStoredConfig
        ? [
            ask('node', () => nodeObjectStatus(context)),
            role === 'control-plane' ? ask('cluster-info', () => clusterInfoStatus(context)) : [],
            isAlone ? ask('CSRs', () => csrStatus(context)) : [],
            ask('files', () => driftStatus(context)),
          ]
        : []),
      only ? [] : credentialChecks(context, isAlone),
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
