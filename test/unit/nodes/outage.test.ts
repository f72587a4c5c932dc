import type { ServerResponse } from 'node:http';
import test from 'ava';
import { withSession } from '../../../lib/engine/session.js';
import { evictPods } from '../../../lib/operations/nodes/evict.js';
import { hurriedClock } from '../../support/manifests.js';
import { scriptedApi } from '../../support/scripted-api.js';

const pod = { metadata: { namespace: 'a', name: 'web', uid: '1', ownerReferences: [{ controller: true }] } };
const listed = { body: { items: [pod] } };
const dropped = (response: ServerResponse) => void response.destroy();
const accepted = { status: 201 };
const throttled = { status: 429, body: { kind: 'Status', message: 'Too many requests' } };

test('a drain outlasts an API server that is away for longer than one call is retried', async (t) => {
  const away = Array.from({ length: 30 }, () => dropped);
  const answers = [listed, dropped, { status: 502, body: 'no backend' }, throttled, ...away, listed, accepted];
  const { kubeconfig, requests } = await scriptedApi(t, [...answers, { body: { items: [] } }]);
  await withSession({ kubeconfig, clock: hurriedClock(), apiTimeout: 3_000 }, (ports) =>
    evictPods(ports, 'w1', { timeout: 300_000 }),
  );
  t.is(requests.length, answers.length + 1);
  t.like(JSON.parse(requests.at(-2)?.body ?? ''), { deleteOptions: { preconditions: { uid: '1' } } });
});

test("an admission webhook's refusal is the cause, and no budget is blamed", async (t) => {
  const denied = { status: 429, body: { kind: 'Status', message: 'admission webhook "vm" denied the request' } };
  const { kubeconfig } = await scriptedApi(t, [listed, denied, listed, denied]);
  await t.throwsAsync(
    withSession({ kubeconfig }, (ports) => evictPods(ports, 'w1', { timeout: 0 })),
    { code: 'drain-blocked', message: /refuses to evict the pod a\/web: admission webhook "vm" denied/ },
  );
});
