import test from 'ava';
import fc from 'fast-check';
import type { Config } from '../../../lib/index.js';
import { flagsFile, parseFlagsFile } from '../../../lib/kubelet/flags.js';
import { KUBELET_FLAGS } from '../../../lib/node/paths.js';
import { PATCHES_FILE, recallPatches, rememberPatches } from '../../../lib/patches/remembered.js';
import { snapshotEtcd } from '../../../lib/rollout/etcd.js';
import { withSession } from '../../../lib/workflow/session.js';
import { refreshKubeletFiles } from '../../../phases/running/kubelet.js';
import { type EtcdChoice, manifestSteps } from '../../../phases/running/manifests.js';
import { configOf, contextOf, controlPlaneFiles } from './support.js';

const withEtcd = (local: object): Config => ({ cluster: { etcd: { local } } });

test("the kubelet's flags read back as they were written", (t) => {
  const flag = fc.record({ name: fc.stringMatching(/^[a-z][a-z-]{0,9}$/), value: fc.string() });
  fc.assert(
    fc.property(
      fc.array(flag),
      (flags) =>
        void t.deepEqual(
          parseFlagsFile(flagsFile(flags)),
          flags.map((arg) => ({ ...arg })),
        ),
    ),
  );
  t.deepEqual(parseFlagsFile('# by hand\nKUBELET_KUBEADM_ARGS=\'--a 1 --b --c="x y"\'\n'), [
    { name: 'a', value: '1' },
    { name: 'b', value: 'true' },
    { name: 'c', value: 'x y' },
  ]);
});

test('a flag that the installed or the coming kubelet no longer takes is removed', async (t) => {
  const kubeletExtraArgs = [
    { name: 'pod-infra-container-image', value: 'own:1' },
    { name: 'v', value: '2' },
  ];
  for (const [kubelet, kubernetesVersion] of [
    ['v1.34.3', 'v1.35.0'],
    ['v1.35.0', 'v1.34.3'],
  ]) {
    const { options } = await controlPlaneFiles(t, {}, { kubelet });
    await withSession(options, async (session) => {
      const config = configOf({ cluster: { kubernetesVersion }, init: { nodeRegistration: { kubeletExtraArgs } } });
      await refreshKubeletFiles(contextOf(session, config), session.host, {});
      t.is(await session.host.readText(KUBELET_FLAGS), 'KUBELET_KUBEADM_ARGS="--v=2"\n');
    });
  }
});

test('etcd never goes down a minor, skips one or changes its folder, and keeps a newer version than the release has', async (t) => {
  const { options } = await controlPlaneFiles(t, withEtcd({ imageTag: '3.6.9-0' }));
  const steps = (config: Config, choice: EtcdChoice = 'release') =>
    withSession(options, (session) =>
      manifestSteps(contextOf(session, configOf(config)), configOf({}).cluster, choice),
    );
  for (const local of [
    { imageTag: '3.5.24-0' },
    { imageTag: '3.8.0-0' },
    { extraArgs: [{ name: 'data-dir', value: '/tmp' }] },
  ])
    await t.throwsAsync(steps(withEtcd(local)), { code: 'unsafe-change' });
  t.deepEqual(await steps({}), []);
  t.like(await steps(withEtcd({ imageTag: '3.7.0-0' }), 'same'), [{ name: 'etcd', isOneWay: true }]);
  t.deepEqual(await steps(withEtcd({ imageTag: '3.7.0-0' }), 'leave'), []);
});

test("remembered patches are versioned, and are not another cluster's", async (t) => {
  const patches = [{ target: 'etcd', type: 'merge', body: { a: 1 }, location: 'etcd.yaml:1:1' }] as const;
  const [first, second] = [await controlPlaneFiles(t), await controlPlaneFiles(t)];
  const text = await withSession(first.options, async ({ host }) => {
    await rememberPatches(host, patches);
    t.deepEqual(await recallPatches(host), patches);
    return (await host.readText(PATCHES_FILE)) ?? '';
  });
  const recall = (content: string) =>
    withSession(second.options, ({ host }) =>
      host.ensureFile({ path: PATCHES_FILE, content, mode: 0o600 }).then(() => recallPatches(host)),
    );
  t.deepEqual(await recall(text), []);
  await t.throwsAsync(recall(text.replace('"formatVersion": 1', '"formatVersion": 2')), { code: 'newer-format' });
  await t.throwsAsync(recall(text.slice(0, -9)), { code: 'invalid-state' });
});

test('three snapshots are kept, and nothing else in their folder is touched', async (t) => {
  const names = [...[1, 2, 3, 4].map((day) => `tkadm-etcd-2020-01-0${day}T00-00-00.db`), 'mine.db'];
  const files = Object.fromEntries(names.map((name) => [`/etc/kubernetes/tmp/${name}`, '']));
  const { options } = await controlPlaneFiles(t, {}, { files });
  const left = await withSession({ ...options, dryRun: true }, async (session) => {
    await snapshotEtcd(contextOf(session));
    return (await session.host.list('/etc/kubernetes/tmp')) ?? [];
  });
  t.deepEqual([left.length, ...left.slice(0, 3)], [4, 'mine.db', names[2], names[3]]);
});
