import { setImmediate as nextTurn } from 'node:timers/promises';
import test from 'ava';
import { inRelay } from '../../../lib/base/effects/pool.js';

function relayOf(...names: string[]) {
  const started = {};
  const ended = inRelay(
    names,
    (name, handOver) => new Promise((finish, fail) => Object.assign(started, { [name]: { handOver, finish, fail } })),
  );
  return { started, ended, names: () => nextTurn().then(() => Object.keys(started).join('')) };
}

test('in a relay, the next starts when the one before it hands over or ends', async (t) => {
  const { started, ended, names } = relayOf('a', 'b', 'c');
  t.is(await names(), 'a');
  started.a.handOver();
  t.is(await names(), 'ab');
  started.a.finish();
  t.is(await names(), 'ab');
  started.b.finish();
  t.is(await names(), 'abc');
  started.c.finish();
  await ended;
});

test('after a failure in a relay nothing starts, and the failure waits for what is under way', async (t) => {
  const { started, ended, names } = relayOf('a', 'b', 'c');
  const outcome = ended.catch(({ message }) => message);
  started.a.handOver();
  await names();
  started.a.fail(new Error('a failed'));
  await names();
  started.b.handOver();
  t.is(await Promise.race([outcome, names()]), 'ab');
  started.b.finish();
  t.is(await outcome, 'a failed');
});
