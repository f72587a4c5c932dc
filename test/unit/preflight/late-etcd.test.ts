import { once } from 'node:events';
import { createServer } from 'node:http';
import test from 'ava';
import { type Clock, resolveConfig, run, type TkadmError } from '../../../lib/index.js';
import { error, runChecks } from '../../../lib/node/checks/check.js';
import { externalEtcdVersion } from '../../../lib/node/checks/external-etcd.js';
import { SELF_CONTAINED } from '../../support/scratch.js';

/** Time passes only in pauses, and at once. */
function hurriedClock(): Clock & { passed: number } {
  const clock = {
    passed: 0,
    now: () => new Date(clock.passed),
    async sleep(milliseconds: number) {
      clock.passed += milliseconds;
    },
  };
  return clock;
}

/** Runs `ExternalEtcdVersion` on an etcd that fails for its first 50 seconds, which kubeadm may wait out. */
async function checkLateEtcd(
  t,
  { others = [], ignored = [] }: { others?: Parameters<typeof runChecks>[0]; ignored?: string[] },
) {
  const clock = hurriedClock();
  const server = createServer((_, response) =>
    response.writeHead(clock.passed < 50_000 ? 503 : 200).end('{"etcdserver":"3.6.5"}'),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => server.close());
  const endpoints = [`http://127.0.0.1:${(server.address() as { port: number }).port}`];
  const config = { ...resolveConfig({ config: SELF_CONTAINED, hostname: 'cp1' }), given: {} };
  const phase = {
    name: 'check',
    summary: '',
    run: (context) => runChecks([externalEtcdVersion(context, { endpoints }), ...others], context.report, ignored),
  };
  const warnedAt: number[] = [];
  const failed = await run(
    { name: 'test', phases: [phase], prepare: async () => ({ config }), result: () => ({}) },
    { clock, dryRun: true, onEvent: ({ kind }) => kind === 'warning' && warnedAt.push(clock.passed) },
  ).then(
    () => [],
    ({ problems }: TkadmError) => problems.map(({ subject }) => subject),
  );
  return { failed, warnedAt, waited: clock.passed };
}

test('an external etcd that comes up late is named early, and waited for', async (t) => {
  const { failed, warnedAt } = await checkLateEtcd(t, {});
  t.deepEqual([failed, warnedAt.map((time) => time < 20_000)], [[], [true]]);
});

test('an external etcd is not waited for once another check has failed, or if its check is ignored', async (t) => {
  const others = [{ name: 'Other', run: async () => [error('it fails', undefined)] }];
  t.like(await checkLateEtcd(t, { others }), { failed: ['ExternalEtcdVersion', 'Other'], waited: 0 });
  t.like(await checkLateEtcd(t, { ignored: ['ExternalEtcdVersion'] }), { failed: { length: 0 }, waited: 0 });
});
