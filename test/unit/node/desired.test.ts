import test from 'ava';
import { COMPONENTS } from '../../../lib/model/components/catalog.js';
import { tagOf } from '../../../lib/model/components/images.js';
import { NO_SURROUNDINGS } from '../../../lib/model/components/surroundings.js';
import { desiredNode, podIn } from '../../../lib/node/desired/desired.js';
import { mergePod } from '../../../lib/node/desired/merge-pod.js';
import { configOf } from '../upgrade/support.js';

const NEW_NODE = { surroundings: NO_SURROUNDINGS };
const VERSION = { kubernetesVersion: 'v1.33.4' };
const flag = (name: string, value: string) => ({ extraArgs: [{ name, value }] });

test('each role gets its own components, each after those that it needs', (t) => {
  const config = configOf({});
  const namesFor = (role) =>
    desiredNode({ ...config, node: { ...config.node, role } }, NEW_NODE).components.map(({ name }) => name);
  t.deepEqual(namesFor('control-plane'), ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler']);
  t.deepEqual([namesFor('etcd'), namesFor('worker')], [['etcd'], []]);
  for (const [place, { needs }] of COMPONENTS.entries())
    t.true(needs.every((needed) => COMPONENTS.slice(0, place).some(({ name }) => name === needed)));
});

test("an earlier kubeadm's etcd stays until an upgrade", (t) => {
  const earlier = desiredNode(
    configOf({ cluster: { ...VERSION, etcd: { local: { imageTag: '3.5.21-0' } } } }),
    NEW_NODE,
  );
  const observed = { ...NEW_NODE, manifests: new Map(earlier.components.map(({ name, pod }) => [name, pod])) };
  const tagWith = (aim) => tagOf(podIn(desiredNode(configOf({ cluster: VERSION }), observed, aim), 'etcd'));
  t.is(tagWith({}), '3.5.21-0');
  t.not(tagWith({ isUpgrade: true }), '3.5.21-0');
});

test('an edit is told from a value that is only out of date', (t) => {
  const [written, wanted, unset] = [flag('v', '1'), flag('v', '2'), {}].map((scheduler) =>
    podIn(desiredNode(configOf({ cluster: { scheduler } }), NEW_NODE), 'kube-scheduler'),
  );
  const present = structuredClone(written);
  present.spec.containers[0].command.push('--profiling=false');
  t.like(mergePod({ written: [written], present, wanted, unset }).differences, [
    { name: '--v', outcome: 'outdated' },
    { name: '--profiling', outcome: 'kept' },
  ]);
});
