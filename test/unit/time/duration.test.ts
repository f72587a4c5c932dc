import test from 'ava';
import fc from 'fast-check';
import { formatDuration, parseDuration, tryParseDuration } from '../../../lib/base/time/duration.js';

test('durations read and print as in Go', (t) => {
  const given = ['0', '90s', '1.5h', '.5s', '1500us', '7ns', '-1m', '+2h', '876000h', '1.s'];
  const printed = ['0s', '1m30s', '1h30m0s', '500ms', '1.5ms', '7ns', '-1m0s', '2h0m0s', '876000h0m0s', '1s'];
  t.deepEqual(given.map(parseDuration).map(formatDuration), printed);
  for (const text of ['', '1', '1d', 's', '.s', '1h 1m', ' 1s', '1H', '--1s', '2562048h']) {
    t.is(tryParseDuration(text), undefined, text);
  }
  t.throws(() => parseDuration('1d'), { code: 'invalid-config' });
});

test('a printed duration reads back, and terms add up', (t) => {
  const property = fc.property(fc.integer({ min: -9e12, max: 9e12 }), fc.nat(9999), fc.nat(9999), (ms, h, s) => {
    t.is(parseDuration(formatDuration(ms)), ms);
    t.is(parseDuration(`${h}h${s}s`), h * 3_600_000 + s * 1000);
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});
