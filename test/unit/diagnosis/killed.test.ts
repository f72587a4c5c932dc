import test from 'ava';
import { readCrash } from '../../../lib/node/diagnosis/static-pods.js';

async function causeOf(exitCode: number) {
  const host = {
    runtime: () => ({ containerStatus: async () => ({ exitCode, logPath: '/log' }) }),
    readText: async () => '2026-01-01T00:00:00Z stderr F I0101 00:00:00.0 1 controller.go:1] added an evaluator\n',
  };
  return (await readCrash({ config: { node: {} }, host }, { id: 'a' }))?.line;
}

test('the last line of a container that was killed is not given as the cause', async (t) => {
  t.is(await causeOf(137), 'it was killed (SIGKILL) after it logged: added an evaluator');
  t.is(await causeOf(1), 'added an evaluator');
});
