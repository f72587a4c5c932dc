import type { V1Pod } from '@kubernetes/client-node';
import type { SessionOptions } from '../../../lib/engine/session.js';
import { evictPods } from '../../../lib/operations/nodes/evict.js';
import { programTest } from '../../hosts/index.js';
import { hurriedClock } from '../../support/manifests.js';
import { shared } from '../../support/shared-plane.js';
import {
  addBudget,
  addNamespace,
  addNode,
  addPod,
  api,
  observe,
  ownedBy,
  podPath,
  podsIn,
  report,
  soon,
} from './support.js';

const drain = (node: string, options?: SessionOptions, timeout = 30_000) =>
  observe((ports) => evictPods(ports, node, { timeout }), options);
const blocked = (node: string) => drain(node, {}, 0);
/** A node and a namespace with the same name. */
const setUp = (name: string) => Promise.all([addNode(name), addNamespace(name)]);
const slow = { spec: { terminationGracePeriodSeconds: 5 } };

programTest('a drain evicts only the pods that would be replaced, and a dry run says the same', async (t) => {
  await setUp('d1');
  await Promise.all([
    addPod('d1/web', 'd1'),
    addPod('d1/cache', 'd1', { spec: { volumes: [{ name: 'scratch', emptyDir: {} }] } }),
    addPod('d1/agent', 'd1', { metadata: { ownerReferences: ownedBy('DaemonSet') } }),
    addPod('d1/static', 'd1', { metadata: { annotations: { 'kubernetes.io/config.mirror': 'x' } } }),
    addPod('d1/bare', 'd1', { metadata: { ownerReferences: [] } }),
    addPod('d1/done', 'd1', { metadata: { ownerReferences: [] }, status: { phase: 'Succeeded' } }),
    addPod('d1/elsewhere', 'other'),
  ]);
  for (const dryRun of [true, false])
    t.like(await drain('d1', { dryRun }), {
      error: undefined,
      changes: ['delete Pod d1/cache', 'delete Pod d1/web'],
      warnings: [
        'The pod d1/bare is not evicted from d1, since it has no controller to replace it',
        'Evicting the pod d1/cache from d1 deletes its emptyDir data (scratch)',
      ],
    });
  t.deepEqual(await podsIn('d1'), ['agent', 'bare', 'done', 'elsewhere', 'static']);
  t.deepEqual((await drain('d1')).changes, []);
});

programTest('a budget that blocks is named, and the drain passes once its hint is followed', async (t) => {
  await setUp('d2');
  await addPod('d2/web', 'd2');
  await addBudget('d2/keep', { minAvailable: 1 }, 1);
  const cause = /the disruption budget d2\/keep does not allow evicting the pod d2\/web \(healthy pods: 1 of 1/;
  t.regex((await drain('d2', { dryRun: true })).warnings.join(), cause);
  const { error, warnings, reasons, changes } = await drain('d2', { clock: hurriedClock() }, 15_000);
  t.is(error?.code, 'drain-blocked');
  for (const text of [error?.message, warnings[0], reasons[0]]) t.regex(`${text}`, cause);
  t.deepEqual(changes, []);

  t.regex(`${error?.hint}`, /more replicas/);
  await addPod('d2/second', 'other');
  t.like(await drain('d2'), { error: undefined, changes: ['delete Pod d2/web'] });
});

programTest('two nodes that are drained at once share a budget', async (t) => {
  await Promise.all([setUp('d3'), addNode('d3b')]);
  await Promise.all([addPod('d3/a', 'd3'), addPod('d3/b', 'd3b')]);
  await addBudget('d3/keep', { minAvailable: 1 }, 2);
  const drains = [drain('d3'), drain('d3b')];
  await Promise.race(drains);
  t.is((await podsIn('d3')).length, 1);
  await addPod('d3/c', 'other');
  t.like(await Promise.all(drains), [{ error: undefined }, { error: undefined }]);
  t.deepEqual(await podsIn('d3'), ['c']);
});

programTest('a pod is awaited until it is gone, and a new one with its name is left alone', async (t) => {
  await setUp('d4');
  await addPod('d4/db', 'd4', slow);
  t.regex(`${(await blocked('d4')).error?.message}`, /the pod d4\/db is terminating$/);
  let replaced: Promise<void> | undefined;
  async function sleep() {
    replaced ??= api('DELETE', podPath('d4/db'), { gracePeriodSeconds: 0 }).then(() => addPod('d4/db', 'd4'));
    await replaced;
  }
  t.like(await drain('d4', { clock: { now: () => new Date(), sleep } }), { error: undefined });
  const late = await observe(async ({ cluster }) =>
    t.deepEqual(await cluster.evict({ namespace: 'd4', name: 'db', uid: 'former' }), { outcome: 'accepted' }),
  );
  t.is(late.error, undefined);
  t.deepEqual(await podsIn('d4'), ['db']);
});

programTest('each other obstacle gets its true cause', async (t) => {
  await setUp('d5');
  await Promise.all([
    addPod('d5/held', 'd5', { metadata: { finalizers: ['example.com/hold'] } }),
    addPod('d5/slow', 'd5', slow),
    addPod('d5/twice', 'd5', { metadata: { labels: { app: 'x' } } }),
  ]);
  await addBudget('d5/one', { minAvailable: 0, selector: { matchLabels: { app: 'x' } } }, 1);
  await addBudget(
    'd5/two',
    { minAvailable: 0, selector: { matchExpressions: [{ key: 'app', operator: 'Exists' }] } },
    1,
  );
  const { error } = await drain('d5', { clock: { ...hurriedClock(), now: () => new Date(Date.now() + 60_000) } }, 0);
  t.regex(`${error?.message}`, /d5\/held is stuck terminating, held by the finalizers example.com\/hold/);
  t.regex(`${error?.message}`, /d5\/slow is stuck terminating: its grace period is over/);
  t.regex(`${error?.message}`, /d5\/twice has the disruption budgets d5\/one and d5\/two/);

  await report('d5', 'Unknown');
  await api('PATCH', `${podPath('d5/held')}/status`, { status: { phase: 'Failed' } });
  await api('DELETE', '/api/v1/namespaces/d5');
  const message = await soon(async () => (await blocked('d5')).error?.message.match(/.*its namespace.*/)?.[0]);
  t.regex(message, /d5\/twice cannot be evicted, since its namespace is being deleted/);
  t.regex(message, /d5\/slow is stuck terminating, since the kubelet of d5 has stopped reporting/);
  t.notRegex(message, /held/);
});

programTest('a user who may not evict is told so, and does not wait', async (t) => {
  await setUp('d6');
  await addPod('d6/web', 'd6');
  const roleRef = { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'system:kube-scheduler' };
  const binding = { metadata: { name: 'reader' }, roleRef, subjects: [{ kind: 'User', name: 'reader' }] };
  await api('POST', '/apis/rbac.authorization.k8s.io/v1/clusterrolebindings', binding);
  const { error } = await drain('d6', {
    kubeconfig: await (await shared()).kubeconfigFor({ user: 'reader' }),
  });
  t.is(error?.code, 'forbidden');
  t.regex(`${error?.message}`, /pods\/eviction/);
  t.is((await api<V1Pod>('GET', podPath('d6/web'))).metadata?.deletionTimestamp, undefined);
});
