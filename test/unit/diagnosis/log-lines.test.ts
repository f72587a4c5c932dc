import test from 'ava';
import { containerLogLines, verdictOf } from '../../../lib/ports/executor/log-lines.js';

const klog = (level: string, text: string) => `${level}0102 15:04:05.000000       1 run.go:72] ${text}`;
const USAGE = ['Usage:', '  --ca string   Error: open /etc/x: no such file or directory', 'error handling flags'];

const LOGS: [log: string[], kind: string, subject: string | undefined, line?: string][] = [
  [['Error: unknown flag: --audit-log-pth', ...USAGE], 'bad-flag', 'audit-log-pth', 'unknown flag: --audit-log-pth'],
  [['flag provided but not defined: -quota-bytes', ...USAGE], 'bad-flag', 'quota-bytes'],
  [['Error: invalid argument "x" for "-v, --v" flag: parse error'], 'bad-flag', 'v'],
  [['invalid value "x" for flag -snapshot-count: parse error'], 'bad-flag', 'snapshot-count'],
  [
    [klog('E', String.raw`"command failed" err="invalid argument \"x\" for \"--max-pods\" flag"`)],
    'bad-flag',
    'max-pods',
    'invalid argument "x" for "--max-pods" flag',
  ],
  [[klog('E', '"command failed" err="open /etc/a.yaml: no such file or directory"')], 'missing-file', '/etc/a.yaml'],
  [
    ['{"level":"fatal","msg":"failed","error":"listen tcp [::1]:2380: bind: address already in use"}', ''],
    'port-in-use',
    '2380',
    'listen tcp [::1]:2380: bind: address already in use',
  ],
  [
    [klog('E', 'open /etc/optional: no such file or directory'), klog('F', 'out of luck'), klog('I', 'stopping')],
    'crash',
    undefined,
    'out of luck',
  ],
  [[], 'crash', undefined, 'it wrote nothing'],
];

for (const [log, kind, subject, line = log[0]] of LOGS) {
  test(`${kind}: ${line}`, (t) => {
    const verdict = verdictOf(log);
    t.deepEqual([verdict.kind, verdict.subject], [kind, subject]);
    t.true(line?.includes(verdict.line), verdict.line);
  });
}

test('the evidence is the last errors, short and without secrets', (t) => {
  const errors = ['one', 'token abcdef.0123456789abcdef', 'x'.repeat(5_000)].map((text) => klog('E', text));
  const verdict = verdictOf([...errors, klog('F', 'no way through http://me:hunter2@proxy.test')]);
  t.is(verdict.evidence.length, 3);
  t.notRegex(JSON.stringify(verdict), /\] one|0123456789|hunter2|x{601}/);
});

test("a runtime's prefixes go, and a line that it split is joined", (t) => {
  const text = ['stdout F one', 'stderr P tw', 'stderr F o', 'stdout F'].map((line) => `2025-01-02T03:04:05Z ${line}`);
  t.deepEqual(containerLogLines(text.join('\n')), ['one', 'two', '']);
});
