// There is no kubelet here. The tests write what one would.

import type { V1Node, V1Pod } from '@kubernetes/client-node';
import type { TkadmError, TkadmEvent } from 'tkadm';
import { type Session, type SessionOptions, withSession } from '../../../lib/engine/session.js';
import { eventually } from '../../hosts/index.js';
import { shared } from '../../support/shared-plane.js';

/** Does the work in a session of its own, and gives what it reported and threw. */
export async function observe(work: (session: Session) => Promise<unknown>, options: SessionOptions = {}) {
  const events: TkadmEvent[] = [];
  const onEvent = (event: TkadmEvent) => {
    events.push(event);
    options.onEvent?.(event);
  };
  const error = await withSession({ kubeconfig: (await shared()).kubeconfig, ...options, onEvent }, work).then(
    () => undefined,
    (thrown: TkadmError) => thrown,
  );
  return {
    error,
    changes: events.flatMap((event) => (event.kind === 'change' ? [`${event.action} ${event.target}`] : [])).sort(),
    warnings: events.flatMap((event) => (event.kind === 'warning' ? [event.message] : [])),
    infos: events.flatMap((event) => (event.kind === 'info' ? [event.message] : [])),
    reasons: events.flatMap((event) => (event.kind === 'wait' ? [event.reason] : [])),
  };
}

/** The same, for work that must succeed. */
export async function succeed(...args: Parameters<typeof observe>) {
  const result = await observe(...args);
  if (result.error) throw result.error;
  return result;
}

export async function api<T>(method: 'GET' | 'POST' | 'PATCH' | 'DELETE', path: string, body?: object, as?: string) {
  const kubeconfig = as ?? (await shared()).kubeconfig;
  return withSession({ kubeconfig }, ({ cluster, signal }) => cluster.note<T>({ method, path, body, signal }));
}

export const soon = <T>(attempt: () => Promise<T>) => eventually(attempt, { interval: 50, timeout: 30_000 });

export const getNode = (name: string) => api<V1Node>('GET', `/api/v1/nodes/${name}`);
export const patchNode = (name: string, body: object, manager = 'kubectl') =>
  api('PATCH', `/api/v1/nodes/${name}?fieldManager=${manager}`, body);

export async function addNode(name: string, labels = {}, spec = {}) {
  const conditions = [{ type: 'Ready', status: 'True' }];
  const node = {
    metadata: { name, labels: { 'kubernetes.io/hostname': name, ...labels } },
    spec,
    status: { conditions },
  };
  await api('POST', '/api/v1/nodes?fieldManager=kubelet', node);
}

/** The same, and then waits until the controllers have done with its taints. */
export async function addSettledNode(name: string, labels = {}, spec = {}) {
  await addNode(name, labels, spec);
  await soon(async () => {
    const { metadata, spec } = await getNode(name);
    return metadata?.annotations && !spec?.taints?.some(({ key }) => key.endsWith('not-ready'));
  });
}

export const report = (name: string, status: string, message?: string, kubeletVersion?: string) =>
  api('PATCH', `/api/v1/nodes/${name}/status`, {
    status: { conditions: [{ type: 'Ready', status, message }], nodeInfo: { kubeletVersion } },
  });

export async function addNamespace(name: string) {
  await api('POST', '/api/v1/namespaces', { metadata: { name } });
  await soon(() => api('GET', `/api/v1/namespaces/${name}/serviceaccounts/default`));
}

export const podPath = (path: string) => `/api/v1/namespaces/${path.replace('/', '/pods/')}`;

/** No controller knows this group, so none replaces or collects the pods. */
export const ownedBy = (kind: string) => [
  { apiVersion: 'example.com/v1', kind, name: 'x', uid: 'x', controller: true },
];

/** A running, ready pod with a controller. It goes as soon as it is deleted, unless `spec` gives it a grace period. */
export async function addPod(path: string, nodeName: string, { metadata = {}, spec = {}, status = {} } = {}) {
  const [namespace, name] = path.split('/');
  await api('POST', `/api/v1/namespaces/${namespace}/pods`, {
    metadata: { name, ownerReferences: ownedBy('ReplicaSet'), ...metadata },
    spec: { nodeName, terminationGracePeriodSeconds: 0, containers: [{ name: 'main', image: 'main:1' }], ...spec },
  });
  const conditions = [{ type: 'Ready', status: 'True' }];
  await api('PATCH', `${podPath(path)}/status`, { status: { phase: 'Running', conditions, ...status } });
}

export async function podsIn(namespace: string) {
  const { items } = await api<{ items: V1Pod[] }>('GET', `/api/v1/namespaces/${namespace}/pods`);
  return items.map(({ metadata }) => metadata?.name);
}

/** Adds a budget, and waits until the disruption controller has counted that many healthy pods for it. */
export async function addBudget(path: string, spec: object, healthy: number) {
  const [namespace, name] = path.split('/');
  const budgets = `/apis/policy/v1/namespaces/${namespace}/poddisruptionbudgets`;
  await api('POST', budgets, { metadata: { name }, spec: { selector: {}, ...spec } });
  await soon(async () => {
    const { status } = await api<{ status: { currentHealthy: number } }>('GET', `${budgets}/${name}`);
    return status.currentHealthy === healthy;
  });
}
