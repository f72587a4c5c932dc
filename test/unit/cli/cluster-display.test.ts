import test from 'ava';
import { formatPreview } from '../../../cli/commands/cluster-preview.js';
import { foldWarnings } from '../../../cli/commands/cluster-warnings.js';
import { createHostsDisplay } from '../../../cli/terminal/hosts.js';

const paint = (_style, text) => text;
const step = (host, topic, message) => ({ kind: 'info', host, topic, message });

function changing(name: string, diff: string) {
  const change = { port: 'host', action: 'update', target: '/config.yaml', by: 'change', diff };
  return { name, role: 'worker', actions: ['change'], restarts: ['kubelet'], changes: [change] };
}

test('a preview shows equal diffs once, although the lines around them differ', (t) => {
  const hosts = [
    changing('w1', ' address: a\n+maxPods: 9'),
    changing('w2', ' address: b\n+maxPods: 9'),
    changing('w3', ' address: c\n+maxPods: 7'),
    { name: 'w4', role: 'worker', actions: [], restarts: [], changes: [] },
  ];
  const text = formatPreview({ dryRun: true, hosts, changes: [] }, paint);
  t.deepEqual(text.match(/^w.*: change$|\+maxPods.*/gm), [
    'w1, w2: change',
    '+maxPods: 9',
    'w3: change',
    '+maxPods: 7',
  ]);
  t.regex(text, /^w1, w2, w3 +worker +change +kubelet\nw4 +worker +none/m);
});

function onScreen(rows: number, hosts: string[], events) {
  let frame = '';
  const screen = { columns: 60, rows, write: (text) => (frame = text.replace(/^\r.*?J/, '')) };
  const display = createHostsDisplay({ write() {}, paint, screen }, hosts, false);
  for (const event of events) display.onEvent(event);
  const lines = frame.split('\n').filter(Boolean);
  display.clear();
  return lines.map((line) => line.replace(/^[⠀-⣿]/, '*').replace(/ +([\d.]+ ?m?s +)?/g, ' '));
}

test('a terminal has one row for each host, with what it is waiting for', (t) => {
  const events = [
    step('cp1', 'step-start', 'Creating the cluster'),
    step('cp1', 'step-end', 'Creating the cluster'),
    step('w1', 'step-start', 'Joining'),
    { kind: 'wait', host: 'w1', what: 'the kubelet' },
    { ...step('w2', 'step-start', 'Only rehearsed'), preview: true },
  ];
  t.deepEqual(onScreen(24, ['cp1', 'w1', 'w2'], events), [
    '✔ cp1 Creating the cluster',
    '* w1 Joining: waiting for the kubelet',
    '· w2 ',
  ]);
});

test('with more hosts than fit on the screen, those at work are shown', (t) => {
  const hosts = Array.from({ length: 50 }, (_, number) => `w${number}`);
  t.deepEqual(onScreen(10, hosts, [step('w42', 'step-start', 'Joining')]), ['* w42 Joining', '· and 49 more']);
});

test('in a pipe each step has a line with its host', (t) => {
  const lines: string[] = [];
  const display = createHostsDisplay({ write: (line) => lines.push(line), paint }, ['w1'], false);
  display.onEvent(step('w1', 'step-start', 'Joining'));
  display.onEvent(step(undefined, 'step-start', 'Applying the manifests'));
  t.deepEqual(lines, ['[w1] Joining\n', 'Applying the manifests\n']);
});

test("a preview's equal warnings are shown once, and not again by the real run", (t) => {
  const shown: string[] = [];
  const warnings = foldWarnings(({ location, message }) => shown.push(`${location}: ${message}`), false);
  const warning = (host, message, preview = undefined) => ({ kind: 'warning', host, message, preview });
  for (const event of [warning('w2', 'old', true), warning('w1', 'old', true), warning('w1', 'full', true)])
    t.true(warnings.take(event));
  t.false(warnings.take(step('w1', 'step-start', 'Upgrading')));
  t.deepEqual(shown, ['w1, w2: old', 'w1: full']);
  t.deepEqual([warnings.take(warning('w1', 'old')), warnings.take(warning('w1', 'new'))], [true, false]);
});
