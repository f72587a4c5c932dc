// Rollouts that are told to stop, or are killed.

import test from 'ava';
import { manifestPath } from '../../../lib/model/paths.js';
import { digestOf } from '../../../lib/node/rollout/request.js';
import { rollOut } from '../../../lib/node/rollout/rollout.js';
import { settleRollout } from '../../../lib/node/rollout/settle.js';
import { pretendedNode, step } from './pretended-node.js';

const AT_SCHEDULER = { killAt: manifestPath('kube-scheduler') };
const REQUEST = { workflow: { name: 'apply' }, given: { cluster: { clusterName: 'one' } }, options: {} };

test('a run that is told to stop undoes the step in progress, and keeps the steps before it', async (t) => {
  const { within, state, running, lease } = await pretendedNode(t);
  const steps = [step('kube-apiserver', 'new'), step('kube-scheduler', 'new')];
  await t.throwsAsync(
    within((context) => rollOut(context, steps), { stopAt: manifestPath('kube-scheduler') }),
    { code: 'cancelled' },
  );
  t.deepEqual(await state(), ['old', 'new', 'old', undefined]);
  t.like(running(), { 'kube-apiserver': 'new', 'kube-scheduler': 'old' });
  t.deepEqual(lease.holders.slice(-2), ['cp1', '']);
});

test('a run that is told to stop finishes the move to a new etcd minor, and starts the API server again', async (t) => {
  const { within, state, running } = await pretendedNode(t);
  const steps = [step('etcd', 'new', true), step('kube-apiserver', 'new')];
  await t.throwsAsync(
    within((context) => rollOut(context, steps), { stopAt: manifestPath('etcd') }),
    { code: 'cancelled' },
  );
  t.deepEqual(await state(), ['new', 'old', 'old', undefined]);
  t.like(running(), { etcd: 'new', 'kube-apiserver': 'old' });
});

test('a killed step is finished by the same request, and undone by any other', async (t) => {
  for (const [change, outcome] of [
    [{}, 'new'],
    [{ given: { ...REQUEST.given, source: 'a copy' } }, 'new'],
    [{ given: { cluster: { clusterName: 'two' } } }, 'old'],
    [{ options: { prune: true } }, 'old'],
    [{ workflow: { name: 'upgrade node' } }, 'old'],
  ] as const) {
    const { within, state } = await pretendedNode(t);
    const steps = [step('kube-scheduler', 'new')];
    await t.throwsAsync(within((context) => rollOut({ ...context, request: REQUEST }, steps), AT_SCHEDULER));
    await within(async (context) => settleRollout(context, await digestOf(context.host, { ...REQUEST, ...change })));
    t.deepEqual(await state(), ['old', 'old', outcome, undefined], JSON.stringify(change));
  }
});

test('a killed move to a new etcd minor is finished even by another request', async (t) => {
  const { within, state } = await pretendedNode(t);
  const steps = [step('etcd', 'new', true)];
  await t.throwsAsync(
    within((context) => rollOut({ ...context, request: REQUEST }, steps), { killAt: manifestPath('etcd') }),
  );
  await within((context) => settleRollout(context, 'another'));
  t.deepEqual(await state(), ['new', 'old', 'old', undefined]);
});

test('a killed rollout is finished if it can be, and otherwise undone from its first step', async (t) => {
  for (const [after, outcome] of [
    ['new', 'new'],
    ['crashes', 'old'],
  ] as const) {
    const { within, state } = await pretendedNode(t);
    const steps = [step('kube-apiserver', 'new'), step('kube-scheduler', after)];
    await t.throwsAsync(
      within((context) => rollOut(context, steps), AT_SCHEDULER),
      { message: 'killed' },
    );
    t.truthy((await state())[3]);
    await within(settleRollout);
    t.deepEqual(await state(), ['old', outcome, outcome, undefined]);
  }
});

test('a manifest that was mended by hand after a kill is left alone', async (t) => {
  const { within, write, state, warnings } = await pretendedNode(t);
  await t.throwsAsync(within((context) => rollOut(context, [step('kube-scheduler', 'crashes')]), AT_SCHEDULER));
  await write(manifestPath('kube-scheduler'), 'mended');
  await within(settleRollout);
  t.deepEqual(await state(), ['old', 'old', 'mended', undefined]);
  t.regex(warnings.join(), /left as it is/);
});

test('a manifest that a kill left missing is written again', async (t) => {
  const { within, state } = await pretendedNode(t);
  const path = manifestPath('kube-scheduler');
  await t.throwsAsync(within((context) => rollOut(context, [step('kube-scheduler', 'new')]), AT_SCHEDULER));
  await within(({ host }) => host.remove(path));
  await within(settleRollout);
  t.deepEqual(await state(), ['old', 'old', 'new', undefined]);
});
