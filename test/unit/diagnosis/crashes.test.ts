import test from 'ava';
import type { DiagnosisContext } from '../../../lib/node/diagnosis/kubelet.js';
import { watchStaticPods } from '../../../lib/node/diagnosis/static-pods.js';
import { lookAndWake } from '../../../lib/node/rollout/wait-for-pods.js';

const API = 'kube-apiserver';
const LINE = 'error creating storage factory';

/** An API server's container, which runs unless it `ran` for that many seconds. */
interface Try {
  readonly id: string;
  readonly ran?: number;
  readonly createdAt?: number;
}

async function watch(isFresh: boolean) {
  let now = 0;
  let current: Try | undefined;
  const restarts: string[] = [];
  const labels = { 'io.kubernetes.pod.name': `${API}-cp1` };
  const runtime = {
    containers: async () =>
      current ? [{ ...current, state: current.ran ? 'exited' : 'running', attempt: 5, labels }] : [],
    containerStatus: async () => ({ exitCode: 1, logPath: '/log', finishedAt: (current?.ran ?? 0) * 1000 }),
  };
  const host = {
    runtime: () => runtime,
    stat: async () => undefined,
    readText: async () => `2026-01-01T00:00:00Z stderr F Error: ${LINE}\n`,
    services: { restart: async (name: string) => restarts.push(name), status: async () => {}, logs: async () => [] },
  };
  const context = { config: { node: { name: 'cp1' }, given: {} }, host, clock: { now: () => new Date(now) } };
  const podWatch = await watchStaticPods(context as unknown as DiagnosisContext, isFresh);
  function at(seconds: number, container: Try, ailing: string[] = [API]): Promise<string | undefined> {
    [now, current] = [seconds * 1000, container];
    return lookAndWake(
      host,
      podWatch,
      ailing.map((name) => ({ name, pod: {}, health: 'it does not listen yet' })),
    );
  }
  return { at, restarts };
}

test('a crash after a long run does not end the wait, and is still reported during the next try', async (t) => {
  const { at, restarts } = await watch(true);
  const reason = `${API}: it does not listen yet, and it last exited with: ${LINE}`;
  t.is(await at(2, { id: 'a' }), undefined);
  t.is(await at(22, { id: 'a', ran: 20 }), reason);
  t.is(await at(30, { id: 'b' }), reason);
  t.is(await at(230, { id: 'c', ran: 20 }), reason);
  t.deepEqual(restarts, []);
});

test('an API server that gives up on an ailing etcd is not blamed', async (t) => {
  const { at } = await watch(true);
  t.is(await at(22, { id: 'a', ran: 20 }, ['etcd', API]), undefined);
});

test('on a new node, the kubelet is restarted once to confirm a crash', async (t) => {
  const { at, restarts } = await watch(true);
  for (const seconds of [11, 11.1, 13]) await at(seconds, { id: 'a', ran: 1 });
  t.deepEqual(restarts, ['kubelet']);
  await t.throwsAsync(at(15, { id: 'b', ran: 1 }), { code: 'component-failed' });
});

test('a second try that the kubelet made ten seconds after the first needs no such restart', async (t) => {
  const { at, restarts } = await watch(true);
  await at(2, { id: 'a', ran: 1, createdAt: 1_000 });
  await t.throwsAsync(at(13, { id: 'b', ran: 1, createdAt: 12_000 }), { code: 'component-failed' });
  t.deepEqual(restarts, []);
});

test('on a finished node, one short crash is waited out', async (t) => {
  const { at } = await watch(false);
  for (const seconds of [1.5, 11, 15]) t.regex(`${await at(seconds, { id: 'a', ran: 1 })}`, /is to start again/);
  await t.notThrowsAsync(at(17, { id: 'b' }));
});

test('on a finished node, a second crash counts once 10 seconds have passed', async (t) => {
  const { at, restarts } = await watch(false);
  await at(1.5, { id: 'a', ran: 1 });
  await at(4, { id: 'b', ran: 1 });
  await t.throwsAsync(at(11, { id: 'b', ran: 1 }), { code: 'component-failed' });
  t.deepEqual(restarts, []);
});

test('on a finished node, a long back-off fails the wait, unless etcd was the cause', async (t) => {
  const alone = await watch(false);
  await alone.at(1.5, { id: 'a', ran: 1 });
  await t.throwsAsync(alone.at(17, { id: 'a', ran: 1 }), { message: `${API} cannot start: ${LINE}` });

  const { at } = await watch(false);
  await at(1.5, { id: 'a', ran: 1 }, ['etcd', API]);
  for (const seconds of [5, 30]) await t.notThrowsAsync(at(seconds, { id: 'a', ran: 1 }));
});
