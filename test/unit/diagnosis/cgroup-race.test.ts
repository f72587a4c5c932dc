import test from 'ava';
import { watchStaticPods } from '../../../lib/node/diagnosis/static-pods.js';
import { lookAndWake } from '../../../lib/node/rollout/wait-for-pods.js';

const RACE =
  'failed to ensure that the pod: 1 cgroups exist and are correctly applied: mkdir /sys/fs/cgroup/devices/kubepods.slice/x: no such file or directory';

/** How often the kubelet is restarted in three looks at an etcd that has no container, for this reason. */
async function restartsFor(reason: string, { apiServer = 'running', isFresh = true } = {}) {
  let [now, restarts, containers] = [0, 0, []];
  const host = {
    runtime: () => ({ containers: async () => containers }),
    services: {
      restart: async () => restarts++,
      status: async () => undefined,
      logs: async () => [`E0101 "Error syncing pod, skipping" err="${reason}" pod="kube-system/etcd-cp1"`],
    },
  };
  const context = { config: { node: { name: 'cp1' }, given: {} }, host, clock: { now: () => new Date(now) } };
  const watch = await watchStaticPods(context, isFresh);
  if (apiServer !== 'absent')
    containers = [{ id: 'a', state: apiServer, labels: { 'io.kubernetes.pod.name': 'kube-apiserver-cp1' } }];
  const ailing = ['etcd', 'kube-apiserver'].map((name) => ({ name, pod: {} }));
  for (now of [1_000, 2_000, 3_000]) await lookAndWake(host, watch, ailing);
  return restarts;
}

test('a pod that lost the race over its cgroup is tried again at once, by one restart of the kubelet', async (t) => {
  t.is(await restartsFor(RACE), 1);
});

test('the kubelet is not restarted for another failure, while it starts another pod, or on a finished node', async (t) => {
  t.is(await restartsFor('CreatePodSandboxError: deadline exceeded'), 0);
  t.is(await restartsFor(RACE, { apiServer: 'created' }), 0);
  t.is(await restartsFor(RACE, { apiServer: 'absent' }), 0);
  t.is(await restartsFor(RACE, { isFresh: false }), 0);
});
