import test from 'ava';
import { stopwatch } from '../../../lib/base/time/clock.js';
import { NotYet } from '../../../lib/base/time/retry.js';
import { manifestPath } from '../../../lib/model/paths.js';
import { rollOut } from '../../../lib/node/rollout/rollout.js';
import type { RolloutContext } from '../../../lib/node/rollout/step.js';
import { inTurn } from '../../../lib/node/rollout/turn.js';
import { OWN_MEMBER, pretendedNode, step, withHealth } from './pretended-node.js';
import { etcdHealth } from './support.js';

/** The seconds that pass before this node's turn begins. */
async function secondsUntilTurn(context: RolloutContext, isRepair = false) {
  const waited = stopwatch(context.clock);
  return inTurn(context, { isRepair }, async () => waited() / 1000);
}

function unreachable(): never {
  throw new NotYet('connection refused');
}

test('a holder that renews is waited for until it lets go', async (t) => {
  const { within, lease } = await pretendedNode(t);
  lease.beforeRequest = () => {
    if (lease.holders.length < 200) lease.holders.push(lease.holders.length < 199 ? 'cp2' : '');
  };
  t.true((await within(secondsUntilTurn)) > 60);
  t.deepEqual(lease.holders.slice(-4), ['cp2', '', 'cp1', '']);
});

test("a dead holder is waited for 20 seconds, and this node's own killed run not at all", async (t) => {
  for (const [holder, least, most] of [
    ['cp2', 20, 25],
    ['cp1', 0, 2],
  ] as const) {
    const { within, lease } = await pretendedNode(t);
    lease.holders.push(holder);
    const seconds = await within(secondsUntilTurn);
    t.true(seconds >= least && seconds < most, `${holder}: ${seconds} s`);
    t.deepEqual(lease.holders, [holder, 'cp1', '']);
  }
});

test("the time for which a holder's restart takes the API away does not count against it", async (t) => {
  const { within, lease, warnings } = await pretendedNode(t);
  lease.holders.push('cp2');
  const seconds = await within((context) => {
    const elapsed = stopwatch(context.clock);
    lease.beforeRequest = () => (elapsed() > 5_000 && elapsed() < 65_000 ? unreachable() : undefined);
    return secondsUntilTurn(context);
  });
  t.true(seconds >= 85, `${seconds} s`);
  t.deepEqual(warnings, []);
});

test('a repair goes on within seconds when the API is down, and says so', async (t) => {
  const { within, lease, warnings } = await pretendedNode(t);
  lease.beforeRequest = unreachable;
  t.true((await within((context) => secondsUntilTurn(context, true))) < 5);
  t.regex(warnings.join(), /Going on without the Lease.*connection refused/);
});

test("without the Lease, etcd's quorum is still checked", async (t) => {
  const { within, write, lease, state } = await pretendedNode(t);
  await write(manifestPath('etcd'), OWN_MEMBER);
  lease.beforeRequest = unreachable;
  await t.throwsAsync(
    within((context) =>
      rollOut(
        withHealth(context, async () => etcdHealth(2)),
        [step('etcd', 'new')],
        { isRepair: true },
      ),
    ),
    { code: 'etcd-quorum-at-risk' },
  );
  t.deepEqual(await state(), [OWN_MEMBER, 'old', 'old', undefined]);
});

test('a holder that cannot renew goes on', async (t) => {
  const { within, lease, state } = await pretendedNode(t);
  lease.beforeRequest = () => (lease.holders.length > 0 ? unreachable() : undefined);
  await within((context) => rollOut(context, [step('kube-apiserver', 'new'), step('kube-scheduler', 'new')]));
  t.deepEqual(await state(), ['old', 'new', 'new', undefined]);
});

test('a holder that has lost the Lease waits for it again before its next step', async (t) => {
  const { within, lease, running } = await pretendedNode(t);
  const schedulers = new Set();
  lease.beforeRequest = () => {
    if (running()['kube-apiserver'] === 'new' && !lease.holders.includes('cp2')) lease.holders.push('cp2');
    if (lease.holders.at(-1) === 'cp2') schedulers.add(running()['kube-scheduler']);
  };
  await within((context) => rollOut(context, [step('kube-apiserver', 'new'), step('kube-scheduler', 'new')]));
  t.deepEqual(lease.holders.slice(-3), ['cp2', 'cp1', '']);
  t.false(schedulers.has('new'));
  t.is(running()['kube-scheduler'], 'new');
});

test('a worker takes no Lease', async (t) => {
  const { within, lease } = await pretendedNode(t);
  lease.holders.push('cp2');
  const seconds = await within(({ config, ...context }) =>
    secondsUntilTurn({ ...context, config: { ...config, node: { ...config.node, role: 'worker' } } }),
  );
  t.true(seconds < 2);
  t.deepEqual(lease.holders, ['cp2']);
});
