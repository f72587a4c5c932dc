// Faults that real hosts cannot be made to have on cue. test/soak has the rest.

import test, { type ExecutionContext } from 'ava';
import { withSession } from '../../../lib/engine/session.js';
import type { HostPort } from '../../../lib/index.js';
import { KUBELET_CONFIG, manifestPath } from '../../../lib/model/paths.js';
import type { Step } from '../../../lib/model/steps.js';
import { requireSpareMember } from '../../../lib/node/rollout/etcd.js';
import { rollOut, settleRollout } from '../../../lib/node/rollout/rollout.js';
import type { RolloutContext } from '../../../lib/node/rollout/step.js';
import { JOURNAL_FILE } from '../../../lib/node/store/journal.js';
import { restartForCertificates } from '../../../lib/operations/certificates/restart.js';
import type { Container, ContainerRuntime } from '../../../lib/ports/cri/runtime.js';
import { configOf, contextOf, controlPlaneFiles, etcdHealth } from './support.js';

const PODS = ['etcd', 'kube-apiserver', 'kube-scheduler'];
/** A manifest is one word here, which says how its program fares. */
const LOGS: Record<string, string> = { crashes: 'panic: bad data', 'has-bad-flag': 'unknown flag: --x' };
const KUBELET_RUNS = { code: 0, stdout: 'UnitFileState=enabled\nActiveState=active\nSubState=running', stderr: '' };

const step = (name: string, after: string, isOneWay?: boolean): Step => ({
  name,
  isOneWay,
  files: [{ path: manifestPath(name), before: 'old', after, mode: 0o600 }],
});

/** A manifest with just enough to be read as a pod. */
const pod = (name: string, container: object, namespace = 'kube-system') =>
  JSON.stringify({ metadata: { name, namespace }, spec: { containers: [container] } });
const OWN_MEMBER = pod('etcd', { command: ['etcd', '--initial-advertise-peer-urls=https://192.0.2.11:2380'] });

/** A runtime whose kubelet starts, at each look, whatever the manifests say and is not running. A stuck one keeps to the old pods. */
function pretendedRuntime(host: HostPort, all: Container[], isStuck: boolean): ContainerRuntime {
  const containers: ContainerRuntime['containers'] = async (labels) => {
    const name = `${labels?.['io.kubernetes.pod.name']}`.replace('-cp1', '');
    const uid = isStuck ? 'old' : ((await host.readText(manifestPath(name))) ?? '');
    if (!all.some((container) => container.name === name && container.state === 'running')) {
      const state = uid in LOGS ? 'exited' : 'running';
      const id = `${all.length}:${uid}`;
      all.unshift({
        id,
        name,
        state,
        labels: { 'io.kubernetes.pod.uid': uid },
        annotations: {},
        attempt: 0,
        createdAt: 0,
        image: '',
        sandboxId: uid,
      });
    }
    return all.filter((container) => container.name === name);
  };
  const stopContainer = async ({ id }: { id: string }) =>
    void Object.assign(all.find((container) => container.id === id) ?? {}, { state: 'exited' });
  return {
    ...host.runtime('unix:///run/containerd/containerd.sock'),
    containers,
    stopContainer,
    removeContainer: stopContainer,
    sandboxes: async (labels) =>
      (await containers(labels)).map((container) => ({
        ...container,
        uid: container.sandboxId,
        namespace: '',
        state: 'ready',
      })),
    async containerStatus(id) {
      const container = all.find((candidate) => candidate.id === id);
      return (
        container && {
          ...container,
          exitCode: 1,
          reason: 'StartError',
          message: LOGS[container.sandboxId] ?? '',
          logPath: '',
        }
      );
    },
  };
}

async function pretendedNode(t: ExecutionContext, { isStuck = false } = {}) {
  const { options, warnings } = await controlPlaneFiles(t, {}, { overrides: { exec: async () => KUBELET_RUNS } });
  const all: Container[] = [];
  const within = <T>(work: (context: RolloutContext) => Promise<T>, stopAt?: string) => {
    const stop = new AbortController();
    const onEvent: typeof options.onEvent = (event) => {
      options.onEvent?.(event);
      if (event.kind === 'change' && event.target === stopAt) stop.abort();
    };
    return withSession({ ...options, onEvent, signal: stop.signal }, (session) => {
      const host = { ...session.host, runtime: () => pretendedRuntime(session.host, all, isStuck) };
      return work({ ...contextOf(session), host, etcd: { health: async () => etcdHealth(3) } });
    });
  };
  const write = (path: string, content: string) =>
    within(({ host }) => host.ensureFile({ path, content, mode: 0o600 }));
  await write(KUBELET_CONFIG, 'healthzPort: 0');
  for (const name of PODS) await write(manifestPath(name), 'old');
  const state = () =>
    within(({ host }) => Promise.all([...PODS.map(manifestPath), JOURNAL_FILE].map((path) => host.readText(path))));
  return { within, write, state, warnings };
}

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

test('a stopped rollout is finished if it can be, and otherwise undone from its first step', async (t) => {
  for (const [after, outcome] of [
    ['new', 'new'],
    ['crashes', 'old'],
  ] as const) {
    const { within, state } = await pretendedNode(t);
    const steps = [step('kube-apiserver', 'new'), step('kube-scheduler', after)];
    await t.throwsAsync(
      within((context) => rollOut(context, steps), manifestPath('kube-scheduler')),
      { code: 'cancelled' },
    );
    t.truthy((await state())[3]);
    await within(settleRollout);
    t.deepEqual(await state(), ['old', outcome, outcome, undefined]);
  }
});

test('a manifest that was mended by hand after a kill is left alone', async (t) => {
  const { within, write, state, warnings } = await pretendedNode(t);
  await t.throwsAsync(
    within((context) => rollOut(context, [step('kube-scheduler', 'crashes')]), manifestPath('kube-scheduler')),
  );
  await write(manifestPath('kube-scheduler'), 'mended');
  await within(settleRollout);
  t.deepEqual(await state(), ['old', 'old', 'mended', undefined]);
  t.regex(warnings.join(), /left as it is/);
});

test('a manifest that a kill left missing is written again', async (t) => {
  const { within, state } = await pretendedNode(t);
  const path = manifestPath('kube-scheduler');
  await t.throwsAsync(within((context) => rollOut(context, [step('kube-scheduler', 'new')]), path));
  await within(({ host }) => host.remove(path));
  await within(settleRollout);
  t.deepEqual(await state(), ['old', 'old', 'new', undefined]);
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
    return within((context) =>
      requireSpareMember({ ...context, config, etcd: { health: async () => etcdHealth(healthy) } }),
    );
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
  await within((context) => requireSpareMember({ ...context, etcd: { health: async () => health } }));
  t.regex(warnings.join(), /the API is away meanwhile/);
});

test('etcd is put back only while the other members can do without it', async (t) => {
  for (const [healthy, outcome, message] of [
    [3, 'old', /as before: etcd, kube-scheduler$/],
    [2, OWN_MEMBER, /as before: kube-scheduler\. etcd stays changed$/],
  ] as const) {
    const { within, state } = await pretendedNode(t);
    const etcd = { health: async () => etcdHealth(healthy) };
    const steps = [step('etcd', OWN_MEMBER), step('kube-scheduler', 'crashes')];
    await t.throwsAsync(
      within((context) => rollOut({ ...context, etcd }, steps)),
      { message },
    );
    t.deepEqual(await state(), [outcome, 'old', 'old', undefined]);
  }
});

test('new certificates restart etcd only if its quorum is known to last', async (t) => {
  const { within, write } = await pretendedNode(t);
  await write(manifestPath('etcd'), OWN_MEMBER);
  const restarted = (health: RolloutContext['etcd']['health']) =>
    within((context) => restartForCertificates({ ...context, etcd: { health } }, ['etcd-peer', 'scheduler.conf']));
  t.true((await restarted(async () => etcdHealth(3))).includes('etcd'));
  for (const health of [async () => etcdHealth(2), () => Promise.reject(new Error('no key'))]) {
    const names = await restarted(health);
    t.deepEqual([names.includes('etcd'), names.includes('kube-scheduler')], [false, true]);
  }
});
