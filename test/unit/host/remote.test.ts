import test from 'ava';
import fc from 'fast-check';
import { connectHost } from '../../../lib/index.js';
import { frameStart, GREETING, replyReader } from '../../../lib/ports/host/remote/frames.js';
import { sshLogin } from '../../../lib/ports/host/remote/login.js';

test('a host is named after the host in its destination', (t) => {
  for (const [destination, name] of Object.entries({
    cp1: 'cp1',
    'ops@cp1.example.test': 'cp1.example.test',
    'ann@corp@cp1': 'cp1',
    'ops@fd00::11': 'fd00::11',
    'ssh://ops@cp1:2222': 'cp1',
    'ssh://[fd00::11]:2222/': 'fd00::11',
  })) {
    t.is(sshLogin(destination, []).name, name);
  }
  t.is(sshLogin('ops@192.0.2.1', [], 'cp1').name, 'cp1');
});

test('what ssh would take for a flag, a command or another machine is refused', (t) => {
  for (const destination of [
    '',
    '-V',
    '-x@cp1',
    'ops@-V',
    'ops@',
    'cp1 ls',
    'cp1\n',
    'cp1:22',
    'ssh://cp1/a',
    'http://cp1',
  ]) {
    t.throws(() => sshLogin(destination, []), { code: 'invalid-usage' }, destination);
  }
  for (const words of [['key.pem'], ['-i'], ['-vi'], ['-v', 'cp2'], ['--']]) {
    t.throws(() => sshLogin('cp1', words), { code: 'invalid-usage', message: /sshArguments/ }, words.join(' '));
  }
  t.notThrows(() => sshLogin('cp1', ['-4', '-i', 'key', '-oPort=22', '-Cp', '22']));
  t.notRegex(t.throws(() => sshLogin('ssh://ops:hunter2@cp1', [])).message, /hunter2/);
});

test('options that contradict each other are refused', async (t) => {
  const shell = ['false'];
  for (const options of [{}, { shell: [] }, { shell: 'sh' }, { ssh: '-', shell }, { shell, sshArguments: [] }]) {
    await t.throwsAsync(connectHost(options), { code: 'invalid-usage', message: /`shell`/ });
  }
  await t.throwsAsync(connectHost({ ssh: '-', sshArguments: '-v' }), { message: /not a list of strings/ });
});

test("replies are read after any banner, however the agent's output is cut", (t) => {
  const cuts = fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1 });
  fc.assert(
    fc.property(fc.string(), fc.array(fc.uint8Array()), cuts, (banner, bodies, sizes) => {
      const frames = bodies.flatMap((body, id) => [frameStart({ id }, body.length), body]);
      const output = Buffer.concat([Buffer.from(banner + GREETING), ...frames]);
      const seen = [];
      const read = replyReader({
        onBanner: () => {},
        onGreeting: () => seen.push('ready'),
        onReply: ({ id }, body) => seen.push([id, ...body]),
      });
      for (let [start, turn] = [0, 0]; start < output.length; turn++) {
        const end = start + sizes[turn % sizes.length];
        read(output.subarray(start, end));
        start = end;
      }
      t.deepEqual(seen, ['ready', ...bodies.map((body, id) => [id, ...body])]);
    }),
  );
});
