import test from 'ava';
import { COMPONENTS } from '../../../lib/model/components/catalog.js';
import { NO_SURROUNDINGS } from '../../../lib/model/components/surroundings.js';
import { desiredNode, podIn } from '../../../lib/node/desired/desired.js';
import { compareNode } from '../../../lib/node/desired/difference.js';
import { configOf } from '../upgrade/support.js';

const NEW_NODE = { surroundings: NO_SURROUNDINGS };
const VERSION = { kubernetesVersion: 'v1.33.4' };
const flag = (name: string, value: string) => ({ extraArgs: [{ name, value }] });
const container = (node, name: string) => podIn(node, name).spec?.containers[0];

/** A control plane as an earlier kubeadm leaves it: with an older etcd, and probes of another path by port number. */
function madeEarlier() {
  const { components } = desiredNode(
    configOf({ cluster: { ...VERSION, etcd: { local: { imageTag: '3.5.21-0' } } } }),
    NEW_NODE,
  );
  const manifests = new Map(components.map(({ name, pod }) => [name, structuredClone(pod)]));
  const [scheduler] = manifests.get('kube-scheduler').spec.containers;
  Object.assign(scheduler.livenessProbe.httpGet, { path: '/healthz', port: 10259 });
  scheduler.ports = undefined;
  return { ...NEW_NODE, manifests, kubelet: { config: {} } };
}

test('each role gets its own components, each after those that it needs', (t) => {
  const config = configOf({});
  const namesFor = (role) =>
    desiredNode({ ...config, node: { ...config.node, role } }, NEW_NODE).components.map(({ name }) => name);
  t.deepEqual(namesFor('control-plane'), ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler']);
  t.deepEqual([namesFor('etcd'), namesFor('worker')], [['etcd'], []]);
  for (const [place, { needs }] of COMPONENTS.entries())
    t.true(needs.every((needed) => COMPONENTS.slice(0, place).some(({ name }) => name === needed)));
});

test("an earlier kubeadm's image and probes are no difference, and stay when a flag changes", (t) => {
  const observed = madeEarlier();
  const written = desiredNode(configOf({ cluster: VERSION }), observed);
  t.deepEqual(
    compareNode(observed, { written, wanted: written }).flatMap(({ differences }) => differences),
    [],
  );

  const wanted = desiredNode(configOf({ cluster: { ...VERSION, scheduler: flag('v', '2') } }), observed);
  t.like(container(wanted, 'kube-scheduler')?.livenessProbe?.httpGet, { path: '/healthz', port: 10259 });
  t.regex(`${container(wanted, 'etcd')?.image}`, /:3\.5\.21-0$/);
});

test('an upgrade replaces them, and probes follow an address that moves or a patch', (t) => {
  const observed = madeEarlier();
  const pathWith = (cluster, aim = {}) =>
    container(desiredNode(configOf({ cluster: { ...VERSION, ...cluster } }), observed, aim), 'kube-scheduler')
      ?.livenessProbe?.httpGet?.path;
  const body = { spec: { containers: [{ name: 'kube-scheduler', livenessProbe: { httpGet: { path: '/own' } } }] } };
  t.is(pathWith({}, { isUpgrade: true }), '/livez');
  t.is(pathWith({ scheduler: flag('bind-address', '192.0.2.11') }), '/livez');
  t.is(pathWith({}, { patches: [{ target: 'kube-scheduler', type: 'strategic', body, location: 'a.yaml' }] }), '/own');
  t.notRegex(
    `${container(desiredNode(configOf({ cluster: VERSION }), observed, { isUpgrade: true }), 'etcd')?.image}`,
    /3\.5\.21/,
  );
});

test('an edit is told from a value that is only out of date', (t) => {
  const observed = madeEarlier();
  observed.manifests.get('kube-scheduler').spec.containers[0].command.push('--profiling=false', '--v=1');
  const [written, wanted] = ['1', '2'].map((level) =>
    desiredNode(configOf({ cluster: { ...VERSION, scheduler: flag('v', level) } }), observed),
  );
  t.deepEqual(compareNode(observed, { written, wanted }).at(-1)?.differences, [
    { field: '--profiling', isEdit: true },
    { field: '--v', isEdit: false },
  ]);
});
