import test from 'ava';
import { chart } from '../bench/chart.js';
import { profile, tables } from '../bench/report.js';
import { spreadOf } from '../bench/summary.js';

const lap = (seconds: number, failures = 0) => ({
  seconds,
  failures,
  phases: { init: [{ certs: seconds / 4, etcd: 0.01 }] },
});
const outcome = (rival: ReturnType<typeof lap>[], tkadm: ReturnType<typeof lap>[]) => ({
  contest: { title: 'work', rival: 'kubeadm', targets: { package: 0.75 } },
  laps: { rival, package: tkadm, executable: [] },
});
const lastRow = (...args: Parameters<typeof outcome>) =>
  tables({ outcomes: [outcome(...args)] })
    .join('\n')
    .split('\n')
    .at(-1);

test('a median is the middle value, or the mean of the middle two', (t) => {
  t.deepEqual(spreadOf([10, 9, 100]), { median: 10, least: 9, most: 100 });
  t.is(spreadOf([4, 1, 2, 100]).median, 3);
});

test('a row gives medians, spread, the ratio and whether the target is met', (t) => {
  t.is(
    lastRow([lap(10), lap(12), lap(8)], [lap(7), lap(6), lap(9)]),
    '| work | 3 | kubeadm | 10.0 s (8.0 to 12.0) | 7.0 s (6.0 to 9.0) | 0.70 | 0.75, met |',
  );
  t.regex(lastRow([lap(10)], [lap(7.51)]) ?? '', /0\.75, missed/);
});

test('the executable is judged by its own times and its own target', (t) => {
  const contest = { title: 'work', rival: 'kubeadm', targets: { package: 0.75, executable: 0.5 } };
  const laps = { rival: [lap(10)], package: [lap(7)], executable: [lap(6)] };
  const [ofPackage, ofExecutable] = tables({ outcomes: [{ contest, laps }] });
  t.regex(ofPackage, /7\.0 s \| 0\.70 \| 0\.75, met/);
  t.regex(ofExecutable, /6\.0 s \| 0\.60 \| 0\.50, missed/);
});

test("a run with a failed join has no time, and one of tkadm's misses the target", (t) => {
  t.is(
    lastRow([lap(10), lap(1, 1)], [lap(5), lap(1, 2)]),
    '| work | 2 | kubeadm | 10.0 s, failed joins: 1 | 5.0 s, failed joins: 2 | 0.50 | 0.75, missed |',
  );
  t.notRegex(chart([outcome([lap(1, 1)], [lap(5)])]), /NaN|work/);
});

test("the profile has tkadm's longer phases, and the chart's bars are in proportion", (t) => {
  const outcomes = [outcome([lap(16)], [lap(4), lap(8), lap(12)])];
  t.regex(profile({ outcomes }), /init: certs 2\.00$/);
  const [theirs = 0, ours = 0] = [...chart(outcomes).matchAll(/<rect x.*? width="(\d+)"/g)].map(([, width]) => width);
  t.is(Number(ours) / Number(theirs), 0.5);
});

test('the chart has room for a run that took far longer than kubeadm', (t) => {
  const svg = chart([outcome([lap(1)], [lap(2), lap(3), lap(9)])]);
  const [, width] = /viewBox="0 0 (\d+)/.exec(svg) ?? [];
  const [, label] = /<text x="(\d+)"[^>]*>tkadm/.exec(svg) ?? [];
  t.true(Number(label) + 100 < Number(width));
});
