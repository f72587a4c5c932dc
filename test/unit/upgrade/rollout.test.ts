// Faults that real hosts cannot be made to have on cue. test/soak has the rest.

import test from 'ava';
import { manifestPath } from '../../../lib/model/paths.js';
import { requireSpareMember } from '../../../lib/node/rollout/etcd.js';
import { rollOut } from '../../../lib/node/rollout/rollout.js';
import type { RolloutContext } from '../../../lib/node/rollout/step.js';
import { restartForCertificates } from '../../../lib/operations/certificates/restart.js';
import { OWN_MEMBER, pod, pretendedNode, step, withHealth } from './pretended-node.js';
import { configOf, etcdHealth } from './support.js';

test('an etcd of a new minor that has run is never replaced by the old one', async (t) => {
  const { within, state } = await pretendedNode(t);
  await t.throwsAsync(
    within((context) => rollOut(context, [step('etcd', 'crashes', true)])),
    { code: 'rollback-unsafe', message: /bad data/ },
  );
  t.deepEqual(await state(), ['crashes', 'old', 'old', undefined]);
});

test('etcd is rolled back when the new version rejects a flag', async (t) => {
  const { within, state } = await pretendedNode(t);
  await t.throwsAsync(
    within((context) => rollOut(context, [step('etcd', 'has-bad-flag', true)])),
    { code: 'component-failed' },
  );
  t.deepEqual(await state(), ['old', 'old', 'old', undefined]);
});

test('a later failure undoes all but an upgraded etcd', async (t) => {
  const { within, state } = await pretendedNode(t);
  const steps = [step('kube-scheduler', 'crashes'), step('kube-apiserver', 'new'), step('etcd', 'new', true)];
  await t.throwsAsync(
    within((context) => rollOut(context, steps)),
    { message: /kube-apiserver, kube-scheduler\. etcd stays upgraded/ },
  );
  t.deepEqual(await state(), ['new', 'old', 'old', undefined]);
});

test('a copy of a manifest that the kubelet would read stops a change, but not a mere restart', async (t) => {
  const { within, write, state } = await pretendedNode(t);
  const copy = `${manifestPath('kube-scheduler')}.bak`;
  const change = () => within((context) => rollOut(context, [step('etcd', 'new'), step('kube-scheduler', 'new')]));
  await write(copy, pod('kube-scheduler', {}));
  await t.throwsAsync(change, { code: 'stray-manifest', message: /kube-scheduler\.yaml\.bak/ });
  t.deepEqual(await state(), ['old', 'old', 'old', undefined]);
  await within((context) => rollOut(context, [{ name: 'kube-scheduler', files: [] }]));

  await write(copy, pod('kube-scheduler', {}, 'elsewhere'));
  await write('/etc/kubernetes/manifests/.kube-scheduler.yaml.swp', pod('kube-scheduler', {}));
  await change();
  t.deepEqual(await state(), ['new', 'old', 'new', undefined]);
});

test('a pod that the kubelet keeps is accepted after a wait, unless the image has changed', async (t) => {
  const { within, write } = await pretendedNode(t, { isStuck: true });
  const [path, before] = [manifestPath('kube-scheduler'), pod('kube-scheduler', { image: 'a:1' })];
  await write(path, before);
  const changeTo = (container: object) => {
    const files = [{ path, before, after: pod('kube-scheduler', container), mode: 0o600 }];
    return within((context) => rollOut(context, [{ name: 'kube-scheduler', files }]));
  };
  await t.throwsAsync(changeTo({ image: 'a:2' }), { code: 'timeout', message: /Put back as before: kube-scheduler/ });
  t.deepEqual(await changeTo({ image: 'a:1', imagePullPolicy: 'IfNotPresent' }), ['kube-scheduler']);
});

test('only EtcdQuorum accepts the loss of quorum, and then with a warning', async (t) => {
  const { within, write, warnings } = await pretendedNode(t);
  await write(manifestPath('etcd'), OWN_MEMBER);
  const ask = (healthy: number, ...ignorePreflightErrors: string[]) => {
    const config = configOf({ init: { nodeRegistration: { ignorePreflightErrors } } });
    return within((context) => requireSpareMember(withHealth({ ...context, config }, async () => etcdHealth(healthy))));
  };
  await t.throwsAsync(ask(2, 'all'), { code: 'etcd-quorum-at-risk' });
  await ask(3, 'EtcdQuorum');
  t.deepEqual(warnings, []);
  await ask(2, 'EtcdQuorum');
  t.regex(warnings.join(), /loses its quorum/);
});

test('two healthy members are restarted with a warning, since they cannot avoid the pause', async (t) => {
  const { within, write, warnings } = await pretendedNode(t);
  await write(manifestPath('etcd'), OWN_MEMBER);
  const health = { ...etcdHealth(2), members: etcdHealth(2).members.filter(({ isHealthy }) => isHealthy) };
  await within((context) => requireSpareMember(withHealth(context, async () => health)));
  t.regex(warnings.join(), /the API is away meanwhile/);
});

test('etcd is put back only while the other members can do without it', async (t) => {
  for (const [healthy, outcome, message] of [
    [3, 'old', /as before: etcd, kube-scheduler$/],
    [2, OWN_MEMBER, /as before: kube-scheduler\. etcd stays changed$/],
  ] as const) {
    const { within, state } = await pretendedNode(t);
    // The other member fails once this one has its new manifest.
    const health =
      ({ host }: RolloutContext) =>
      async () =>
        etcdHealth((await host.readText(manifestPath('etcd'))) === 'old' ? 3 : healthy);
    const steps = [step('etcd', OWN_MEMBER), step('kube-scheduler', 'crashes')];
    await t.throwsAsync(
      within((context) => rollOut(withHealth(context, health(context)), steps)),
      { message },
    );
    t.deepEqual(await state(), [outcome, 'old', 'old', undefined]);
  }
});

test('new certificates restart etcd only if its quorum is known to last', async (t) => {
  const { within, write } = await pretendedNode(t);
  await write(manifestPath('etcd'), OWN_MEMBER);
  const restarted = (health: RolloutContext['etcd']['health']) =>
    within((context) => restartForCertificates(withHealth(context, health), ['etcd-peer', 'scheduler.conf']));
  t.true((await restarted(async () => etcdHealth(3))).includes('etcd'));
  for (const health of [async () => etcdHealth(2), () => Promise.reject(new Error('no key'))]) {
    const names = await restarted(health);
    t.deepEqual([names.includes('etcd'), names.includes('kube-scheduler')], [false, true]);
  }
});
