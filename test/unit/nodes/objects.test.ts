import test from 'ava';
import { budgetObstacle, wouldRefuse } from '../../../lib/operations/nodes/budgets.js';
import { ownLabelsAndTaints } from '../../../lib/operations/nodes/labels.js';
import { bringsNetwork } from '../../../lib/operations/nodes/network.js';
import { matchesLabels } from '../../../lib/ports/cluster/selectors.js';
import { object } from '../../support/manifests.js';

function agent(container: object, path = '/etc/cni/net.d') {
  const spec = { containers: [{ name: 'main', ...container }], volumes: [{ hostPath: { path } }] };
  return object('apps/v1', 'DaemonSet', 'agent', { spec: { template: { spec } } });
}

test("a network is known by its agent's image or container name", (t) => {
  for (const image of ['ghcr.io/flannel-io/flannel:v0.27.0', 'mirror:5000/calico/node:v3', 'cilium/cilium:v1@sha256:0'])
    t.true(bringsNetwork([agent({ image })]), image);
  t.true(bringsNetwork([agent({ name: 'antrea-agent', image: 'mirror/renamed' })]));
  t.true(bringsNetwork([object('operator.tigera.io/v1', 'Installation', 'default')]));
});

test('what only adds to a network brings none', (t) => {
  for (const other of [
    agent({ name: 'kube-multus', image: 'ghcr.io/k8snetworkplumbingwg/multus-cni:v4' }),
    agent({ name: 'kube-router', args: ['--run-router=false'] }),
    agent({ image: 'cilium/cilium:v1' }, '/var/run/cilium'),
    object('operator.tigera.io/v1', 'Installation', 'default', { spec: { cni: { type: 'AmazonVPC' } } }),
    object('apps/v1', 'DaemonSet', 'broken', { spec: { template: { spec: { containers: 'x', volumes: [null] } } } }),
  ])
    t.false(bringsNetwork([other]), JSON.stringify(other));
});

test("an import leaves out controllers' labels and taints", (t) => {
  const chosen = { disk: 'ssd', 'node-restriction.kubernetes.io/pci': 'true' };
  const zone = { 'topology.kubernetes.io/zone': 'a' };
  const metadata = {
    labels: { ...chosen, ...zone, 'beta.kubernetes.io/os': 'linux', 'nvidia.com/gpu.present': 'true' },
    managedFields: [
      { manager: 'gpu-operator', fieldsV1: { 'f:metadata': { 'f:labels': { 'f:nvidia.com/gpu.present': {} } } } },
    ],
  };
  const taints = [
    'node.kubernetes.io/unschedulable',
    'node.cloudprovider.kubernetes.io/uninitialized',
    'node.cilium.io/agent-not-ready',
    'ToBeDeletedByClusterAutoscaler',
  ].map((key) => ({ key, effect: 'NoSchedule' }));
  t.deepEqual(ownLabelsAndTaints({ metadata, spec: { taints } }), { labels: { ...chosen, ...zone } });
  t.deepEqual(ownLabelsAndTaints({ metadata, spec: { providerID: 'aws:///i-1' } }), { labels: chosen });
});

test("a budget's selector is read as the API server reads it", (t) => {
  const pod = { metadata: { labels: { app: 'web' } } };
  const matches = (key: string, operator: string, values?: string[]) =>
    matchesLabels(pod, { matchExpressions: [{ key, operator, values }] });
  t.deepEqual([matchesLabels(pod, {}), matchesLabels(pod, undefined)], [true, false]);
  t.deepEqual([matches('app', 'In', ['web']), matches('app', 'In', ['db'])], [true, false]);
  t.deepEqual([matches('tier', 'NotIn', ['web']), matches('app', 'NotIn', ['web'])], [true, false]);
  t.deepEqual([matches('tier', 'DoesNotExist'), matches('app', 'DoesNotExist')], [true, false]);
});

test('a budget gets the hint that helps it, and may let an unready pod go', (t) => {
  const status = { disruptionsAllowed: 0, currentHealthy: 1, desiredHealthy: 2, expectedPods: 3 };
  const hint = (budget: object) => `${budgetObstacle({}, [{ status, ...budget }])?.hint}`;
  t.regex(hint({ spec: { maxUnavailable: 0 } }), /never allows/);
  t.regex(hint({ spec: { maxUnavailable: 1 } }), /other pods ready/);
  t.regex(hint({ metadata: { generation: 1 } }), /kube-controller-manager/);
  t.true(wouldRefuse({}, [{ status }]));
  t.false(wouldRefuse({}, [{ status, spec: { unhealthyPodEvictionPolicy: 'AlwaysAllow' } }]));
  t.false(wouldRefuse({ status: { phase: 'Pending' } }, [{ status }]));
});
