import test from 'ava';
import { NotYet } from '../../../lib/base/time/retry.js';
import { TkadmError } from '../../../lib/index.js';
import { type DiagnosisContext, watchKubelet } from '../../../lib/node/diagnosis/kubelet.js';

const RUNNING = { exists: true, active: true, failed: false };
const crashed = (invocation: string) => ({ exists: true, active: false, failed: true, changing: true, invocation });
const unreachable = (cause?: Error) => new TkadmError({ code: 'runtime-unreachable', message: 'No answer', cause });

interface Moment {
  unit?: object;
  log?: string;
  runtimeError?: Error;
}

/** Returns a function that looks at the node as it is that many seconds into a wait. */
function watch() {
  let [now, moment]: [number, Moment] = [0, {}];
  const host = {
    runtime: () => ({ status: async () => (moment.runtimeError ? Promise.reject(moment.runtimeError) : {}) }),
    readText: async () => undefined,
    stat: async () => undefined,
    services: { status: async () => moment.unit ?? RUNNING, logs: async () => [moment.log ?? 'panic: bad'] },
  };
  const config = { node: { criSocket: 'unix:///run/containerd.sock', kubeletExtraArgs: [] }, given: {} };
  const look = watchKubelet({ config, host, clock: { now: () => new Date(now) } } as unknown as DiagnosisContext);
  return (seconds: number, next: Moment = {}) => {
    [now, moment] = [seconds * 1000, next];
    return look();
  };
}

test('one crash of the kubelet late in a wait is no failure, and a second is', async (t) => {
  const at = watch();
  await at(59);
  t.regex(`${await at(60, { unit: crashed('a') })}`, /is to start again/);
  await t.throwsAsync(at(71, { unit: crashed('b') }), { instanceOf: TkadmError, code: 'kubelet-failed' });
});

test('a kubelet that keeps timing out on a slow host is waited for', async (t) => {
  const at = watch();
  const log = 'E1225 "command failed" err="validate service connection: context deadline exceeded"';
  for (const seconds of [2, 13, 24])
    await t.throwsAsync(at(seconds, { unit: crashed(`${seconds}`), log }), { instanceOf: NotYet });
});

test('a kubelet that someone else restarts late in a wait is not taken for stopped', async (t) => {
  const at = watch();
  const unit = { exists: true, active: false, failed: false };
  await at(59);
  t.is(await at(60, { unit }), 'the kubelet is not running');
  await t.throwsAsync(at(68, { unit }), { message: 'The kubelet is stopped' });
});

test('a slow runtime is waited for, and a dead one is not', async (t) => {
  await t.throwsAsync(watch()(20, { runtimeError: unreachable(new NotYet('no answer')) }), { instanceOf: NotYet });
  await t.throwsAsync(watch()(20, { runtimeError: unreachable() }), { instanceOf: TkadmError });
});
