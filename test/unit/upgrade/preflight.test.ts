import test from 'ava';
import { dumpYaml } from '../../../lib/base/yaml/dump.js';
import { run, type TkadmError } from '../../../lib/index.js';
import { upgradeNode } from '../../../phases/index.js';
import { CGROUP_V1, imaginaryNode } from '../../support/imaginary-node.js';
import { clusterWith, configOf } from './support.js';

const ALLOWED = { failCgroupV1: false };
const PATCH = { target: 'kubeletconfiguration', type: 'merge', body: ALLOWED, location: 'patch' };
const OLD_RUNTIME = 'ContainerRuntimeVersion';

/** Runs the preflight of `upgrade node` on a worker with cgroup v1 and a runtime without RuntimeConfig. */
async function check(t, { kubelet = 'v1.34.3', target = 'v1.35.0', shared = {}, node = {} }) {
  const { host } = await imaginaryNode(t, { kubelet, files: CGROUP_V1 });
  const base = configOf({ cluster: { kubernetesVersion: target } });
  const config = { ...base, node: { ...base.node, role: 'worker' as const, ...node } };
  const document = { apiVersion: 'kubelet.config.k8s.io/v1beta1', kind: 'KubeletConfiguration', ...shared };
  const cluster = clusterWith({ 'kubelet-config': { kubelet: dumpYaml(document) } });
  const [preflight] = upgradeNode.phases;
  const phases = [{ ...preflight, run: (context) => preflight.run?.({ ...context, cluster }) }];
  const warnings: unknown[] = [];
  const errors = await run(
    { name: 'test', phases, prepare: async () => ({ config }), result: () => ({}) },
    { host, onEvent: (event) => event.kind === 'warning' && warnings.push(event.subject) },
  ).then(
    () => [],
    ({ problems, message }: TkadmError) => (problems.length > 0 ? problems.map(({ subject }) => subject) : [message]),
  );
  return { errors, warnings };
}

test('a worker on cgroup v1 is stopped before its kubelet goes to 1.35', async (t) => {
  const stopped = { errors: ['SystemVerification'], warnings: [OLD_RUNTIME] };
  t.deepEqual(await check(t, {}), stopped);
  t.deepEqual(await check(t, { kubelet: 'v1.35.0', target: 'v1.35.1' }), stopped);
});

test('cgroup v1 is only a warning once the kubelet is allowed to run on it', async (t) => {
  const warned = { errors: [], warnings: ['SystemVerification', OLD_RUNTIME] };
  t.deepEqual(await check(t, { shared: ALLOWED }), warned);
  t.deepEqual(await check(t, { node: { rememberedPatches: [PATCH] } }), warned);
  t.deepEqual(await check(t, { node: { kubeletExtraArgs: [{ name: 'fail-cgroupv1', value: 'false' }] } }), warned);
});

test('cgroup v1 is only a warning while the next kubelet is older than 1.35', async (t) => {
  t.deepEqual(await check(t, { target: 'v1.34.4' }), { errors: [], warnings: ['SystemVerification'] });
  t.deepEqual((await check(t, { kubelet: 'v1.33.4' })).errors, []);
});
