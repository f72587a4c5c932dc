import test from 'ava';
import fc from 'fast-check';
import { kubeletConfig } from '../../../componentconfigs/kubelet.js';
import { dumpYaml } from '../../../lib/base/yaml/dump.js';
import { withSession } from '../../../lib/engine/session.js';
import type { PrepareContext } from '../../../lib/engine/workflow.js';
import { type Config, mergeConfig, type PhaseContext, parseConfig } from '../../../lib/index.js';
import { dumpClusterConfiguration } from '../../../lib/model/documents/stored.js';
import { KUBELET_CONFIG, KUBELET_FLAGS } from '../../../lib/model/paths.js';
import { refreshKubeletFiles } from '../../../lib/node/changes/kubelet.js';
import { type EtcdChoice, manifestSteps } from '../../../lib/node/changes/manifests.js';
import { flagsFile, parseFlagsFile } from '../../../lib/node/kubelet/flags.js';
import { snapshotEtcd } from '../../../lib/node/rollout/etcd.js';
import { PATCHES_FILE, recallPatches, rememberPatches } from '../../../lib/node/store/patches.js';
import { kubeletSteps } from '../../../phases/apply/kubelet.js';
import { upgradeNode } from '../../../phases/index.js';
import { prepareApply } from '../../../phases/workflows/apply/prepare.js';
import { clusterWith, configOf, contextOf, controlPlaneFiles } from './support.js';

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
    { seed: 1, numRuns: 1000 },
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
    { extraArgs: [{ name: 'wal-dir', value: '/var/lib/etcd/wal' }] },
  ])
    await t.throwsAsync(steps(withEtcd(local)), { code: 'unsafe-change' });
  t.deepEqual(await steps({}), []);
  t.like(await steps(withEtcd({ imageTag: '3.7.0-0' }), 'same'), [{ name: 'etcd', isOneWay: true }]);
  t.deepEqual(await steps(withEtcd({ imageTag: '3.7.0-0' }), 'leave'), []);
});

test('remembered patches that are newer or damaged are refused', async (t) => {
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
  await t.throwsAsync(recall(text.replace('"formatVersion": 2', '"formatVersion": 3')), { code: 'newer-format' });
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

test("etcd's log folder cannot be dropped either", async (t) => {
  const stored = withEtcd({ extraArgs: [{ name: 'wal-dir', value: '/var/lib/etcd/wal' }] });
  const { options } = await controlPlaneFiles(t, stored);
  await t.throwsAsync(
    withSession(options, (session) => manifestSteps(contextOf(session), configOf(stored).cluster, 'same')),
    { code: 'unsafe-change', message: /--wal-dir would go from \S+ to unset/ },
  );
});

test('a proxy variable in extraEnvs is added, changed and removed, and one from the shell is kept', async (t) => {
  const withProxy = (value?: string): Config => ({
    cluster: { apiServer: { extraEnvs: value ? [{ name: 'NO_PROXY', value }] : [] } },
  });
  const facts = { env: { PATH: '/bin', HTTPS_PROXY: 'http://shell.example.test' } };
  for (const [before, after, expected] of [
    [undefined, undefined, []],
    ['a', 'a', []],
    [undefined, 'a', ['HTTPS_PROXY,NO_PROXY']],
    ['a', 'b', ['HTTPS_PROXY,NO_PROXY']],
    ['a', undefined, ['HTTPS_PROXY']],
  ] as const) {
    const { options, warnings } = await controlPlaneFiles(t, withProxy(before), { facts });
    const steps = await withSession(options, (session) =>
      manifestSteps(contextOf(session, configOf(withProxy(after))), configOf(withProxy(before)).cluster, 'same'),
    );
    t.deepEqual(
      steps.map(({ files }) => `${files[0]?.after?.match(/\w+_PROXY/g)}`),
      [...expected],
    );
    t.deepEqual(warnings, []);
  }
});

const STORED_KUBELET = dumpYaml(kubeletConfig.resolve(configOf({})));
const cluster = clusterWith({
  'kubeadm-config': { ClusterConfiguration: dumpClusterConfiguration(configOf({}).cluster) },
  'kubelet-config': { kubelet: STORED_KUBELET },
});

test("an upgrade keeps the node's own kubelet settings and its resolver, and writes a damaged config again", async (t) => {
  for (const [text, kept] of [
    [`${STORED_KUBELET}maxPods: 7\nresolvConf: /etc/own.conf\n`, ['maxPods', 'resolvConf']],
    [`${STORED_KUBELET}syncFrequency: 0s\n`, []],
    ['{ damaged', []],
  ] as const) {
    const { options, warnings } = await controlPlaneFiles(t, {}, { files: { [KUBELET_CONFIG]: text } });
    const written = await withSession(options, async (session) => {
      const phase = upgradeNode.phases.find(({ name }) => name === 'kubelet-config');
      await phase?.run?.({ ...contextOf(session), cluster } as PhaseContext);
      return (await session.host.readText(KUBELET_CONFIG)) ?? '';
    });
    t.regex(written, /healthzPort/);
    t.deepEqual([...(written.match(/maxPods|resolvConf/g) ?? [])], [...kept]);
    t.deepEqual(warnings, []);
  }
});

test('apply restarts the kubelet for a setting of zero', async (t) => {
  const { options } = await controlPlaneFiles(t, {}, { files: { [KUBELET_CONFIG]: STORED_KUBELET } });
  const steps = (kubelet: Config['kubelet']) =>
    withSession(options, (session) =>
      kubeletSteps({ ...contextOf(session, configOf({ kubelet })), cluster } as PhaseContext),
    );
  t.deepEqual(await steps({ readOnlyPort: 0 }), []);
  t.regex(JSON.stringify(await steps({ eventRecordQPS: 0 })), /eventRecordQPS: 0/);
});

test("apply takes --patches even if the file is another node's, and EtcdQuorum beside a file's all", async (t) => {
  const files = { '/flag/etcd.yaml': '{}', '/file/etcd.yaml': '{}' };
  const { options } = await controlPlaneFiles(t, {}, { files });
  const nodeOf = (name: string, flags: Config['init']) => {
    const file = parseConfig(`apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
nodeRegistration: { name: ${name}, ignorePreflightErrors: [all] }
patches: { directory: /file }`);
    return withSession({ ...options, dryRun: true }, async (session) => {
      const context = { ...contextOf(session), cluster, options: {}, given: mergeConfig(file, { init: flags }) };
      return (await prepareApply(context as unknown as PrepareContext)).config.node;
    });
  };
  const patches = { directory: '/flag' };
  t.is((await nodeOf('other', { patches })).patchesDirectory, '/flag');
  t.is((await nodeOf('other', {})).patchesDirectory, undefined);
  t.is((await nodeOf('cp1', {})).patchesDirectory, '/file');
  const { ignorePreflightErrors } = await nodeOf('cp1', {
    nodeRegistration: { ignorePreflightErrors: ['EtcdQuorum'] },
  });
  t.true(ignorePreflightErrors.includes('etcdquorum'));
});
