import { once } from 'node:events';
import test from 'ava';
import { NotYet } from '../../../lib/base/time/retry.js';
import { lookingMeanwhile } from '../../../lib/node/diagnosis/meanwhile.js';

const { signal } = new AbortController();

test('a crash ends a request that hangs', async (t) => {
  let request: AbortSignal;
  const hang = (own) => {
    request = own;
    return once(own, 'abort');
  };
  const crash = new Error('etcd cannot start');
  await t.throwsAsync(
    lookingMeanwhile(signal, hang, () => Promise.reject(crash)),
    { is: crash },
  );
  t.true(request.aborted);
});

test('a cause that may go away does not cut off a slow answer', async (t) => {
  let answer: (value?: unknown) => void;
  let looks = 0;
  const slow = () =>
    new Promise((resolve) => {
      answer = resolve;
    });
  await lookingMeanwhile(signal, slow, async () => {
    if (++looks === 2) answer();
    throw new NotYet('the image is not there');
  });
  t.is(looks, 2);
});

test('a quick answer needs no look', async (t) => {
  let looks = 0;
  await lookingMeanwhile(
    signal,
    async () => {},
    async () => looks++,
  );
  t.is(looks, 0);
});
