import test from 'ava';
import { watchStaticPods } from '../../../lib/node/diagnosis/static-pods.js';
import { lookAndWake } from '../../../lib/node/rollout/wait-for-pods.js';

const CREATED = 500;

/** An API server whose container is in this state when the wait begins, and has refused a flag at the first look. */
async function restartsAfter(stateAtStart: string, ownSince?: number) {
  let [now, state, restarts] = [0, stateAtStart, 0];
  const runtime = {
    containers: async () => [
      { id: 'a', state, attempt: 1, createdAt: CREATED, labels: { 'io.kubernetes.pod.name': 'kube-apiserver-cp1' } },
    ],
    containerStatus: async () => ({ exitCode: 1, logPath: '/log' }),
  };
  const host = {
    runtime: () => runtime,
    stat: async () => undefined,
    readText: async () => '2026-01-01T00:00:00Z stderr F Error: unknown flag: --nope\n',
    services: { restart: async () => restarts++ },
  };
  const watch = await watchStaticPods(
    { config: { node: { name: 'cp1' }, given: {} }, host, clock: { now: () => new Date(now) } },
    true,
    ownSince,
  );
  state = 'exited';
  for (now of [2_000, 2_100, 4_000]) await lookAndWake(host, watch, [{ name: 'kube-apiserver', pod: {} }]);
  return restarts;
}

test('a container that refuses a flag just after the wait began is tried again at once, and not blamed', async (t) => {
  t.is(await restartsAfter('running'), 1);
  t.is(await restartsAfter('exited'), 0);
});

test('a container that this run started is blamed even if it had exited before the wait began', async (t) => {
  await t.throwsAsync(restartsAfter('exited', CREATED - 1), { message: /--nope/ });
  t.is(await restartsAfter('exited', CREATED + 1), 0);
});
