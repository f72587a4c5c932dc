import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import test from 'ava';
import { createLiveDisplay } from '../../../cli/terminal/live.js';
import { formatError } from '../../../cli/terminal/problems.js';
import { TkadmError } from '../../../lib/base/errors/error.js';

const unpainted = (_style: string, words: string) => words;
const moduleAt = (path: string) => JSON.stringify(new URL(`../../../cli/${path}.js`, import.meta.url));

/** Starts a command line whose one command has this body. */
function start(body: string, argv: string[] = []) {
  const program = `import { execute } from ${moduleAt('frame/execute')};
    import { text } from ${moduleAt('frame/flags')};
    const flags = { 'node-name': text(''), token: text('') };
    const run = async ({ terminal, session, flags }) => { ${body} };
    process.exitCode = await execute({ name: 'x', summary: '', flags, run }, ${JSON.stringify(argv)});`;
  return spawn(process.execPath, ['--input-type=module', '-e', program]);
}

test('confirm takes a piped yes, and is no for anything else, a silent pipe too', async (t) => {
  const answerTo = (input?: string) => {
    const child = start(`terminal.print(String(await terminal.confirm('Sure?')))`);
    if (input !== undefined) child.stdin.end(input);
    return text(child.stdout);
  };
  const answers = await Promise.all(['y\n', 'Y', 'no\n', '', undefined].map(answerTo));
  t.deepEqual(answers, ['true\n', 'true\n', 'false\n', 'false\n', 'false\n']);
});

test('a pipe answers two questions with two lines, and does not keep the command alive', async (t) => {
  const child = start(
    `for (const question of ['One?', 'Two?', 'Three?']) terminal.print(String(await terminal.confirm(question)))`,
  );
  child.stdin.write('y\nn\ny\n');
  t.is(await text(child.stdout), 'true\nfalse\ntrue\n');
});

test('the first signal aborts the run, and the second ends the process', async (t) => {
  const child = start(`session.signal.onabort = () => terminal.print('aborted');
    terminal.print('ready'); await new Promise((resolve) => setTimeout(resolve, 60_000));`);
  await once(child.stdout, 'data');
  child.kill('SIGINT');
  t.is(String(await once(child.stdout, 'data')), 'aborted\n');
  child.kill('SIGTERM');
  t.deepEqual(await once(child, 'exit'), [143, null]);
});

test('a name that only resembles a secret is shown, and a secret is not, in whichever flag', async (t) => {
  for (const [flag, value, shown] of [
    ['--node-name', 'k8sworkernode001', 'k8sworkernode001'],
    ['--node-name', 'abcdef.0123456789abcdef', '(hidden)'],
    ['--node-name', 'ab12'.repeat(16), '(hidden)'],
    ['--token', 'abcdef.0123456789abcde', '(hidden)'],
  ]) {
    const child = start('terminal.warn({ message: Object.values(flags)[0] })', [flag, value]);
    t.is(await text(child.stderr), `warning: ${shown}\n`);
  }
});

test('an error shows its cause, problems, evidence and hint, without control characters', (t) => {
  const error = new TkadmError({
    code: 'x',
    phase: 'etcd',
    message: 'It failed',
    cause: new Error('no space'),
    problems: [{ subject: 'Swap', message: 'is on', hint: 'Turn it off.' }],
    evidence: ['\x1b[2Jlog\rline'],
    hint: 'Try again.',
  });
  const lines = ['error: [etcd] It failed', '  cause: no space', '  - Swap: is on', '    Turn it off.'];
  t.is(formatError(error, unpainted), [...lines, '  | log\ufffdline', 'hint: Try again.'].join('\n'));
});

test('the live list fits a small screen, so that it can be erased', (t) => {
  const frames: string[] = [];
  const screen = { columns: 30, rows: 5, write: (frame: string) => frames.push(frame) };
  const display = createLiveDisplay(screen, unpainted, ['a', 'b', 'c', 'd', 'e']);
  display.onEvent({ kind: 'phase-start', phase: 'a', summary: 'long '.repeat(20), time: '' });
  display.onEvent({ kind: 'wait', phase: 'a', what: 'etcd', reason: 'two\nlines '.repeat(9), time: '' });
  display.clear();
  const lines = frames[1]?.split('\x1b[J')[1]?.trimEnd().split('\n') ?? [];
  t.deepEqual(
    lines.map(({ length }) => length < 30),
    [true, true, true],
  );
  t.regex(lines[1] ?? '', /Waiting for etcd/);
  t.is(frames[2], '\r\x1b[3A\x1b[J');
});
