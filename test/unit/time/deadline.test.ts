import { setTimeout as sleep } from 'node:timers/promises';
import test from 'ava';
import { growingDeadline, NotYet } from '../../../lib/base/time/retry.js';

test('a deadline grows until an answer that is always slow gets through', async (t) => {
  const inTime = growingDeadline(100);
  const attempt = () => inTime(new AbortController().signal, (signal) => sleep(300, 'answer', { signal }));
  await t.throwsAsync(attempt(), { instanceOf: NotYet, message: 'no answer within 0.1s' });
  await t.throwsAsync(attempt(), { instanceOf: NotYet, message: 'no answer within 0.2s' });
  t.is(await attempt(), 'answer');
});
