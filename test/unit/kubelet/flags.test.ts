import test from 'ava';
import type { Config } from '../../../lib/index.js';
import { resolveInit, resolveJoinNode } from '../../../lib/model/documents/resolve.js';
import { flagsFile, kubeletFlags } from '../../../lib/node/kubelet/flags.js';
import { HOST } from '../config/support.js';

function flagsOf(kubeletVersion: string, given: Config) {
  const { config } = resolveInit(given, HOST);
  const node = given.join ? resolveJoinNode(given, HOST).node : config.node;
  return kubeletFlags({ ...config, node }, { ...HOST, kubeletVersion }).map(({ name, value }) => `${name}=${value}`);
}

const pause = (tag: string) => `pod-infra-container-image=registry.k8s.io/pause:${tag}`;

for (const [kubernetesVersion, kubelet, flags] of [
  ['v1.33.4', 'v1.30.9', [pause('3.10.1')]],
  ['v1.33.4', 'v1.33.4', [pause('3.10.1')]],
  ['v1.34.3', 'v1.34.3', [pause('3.10.1')]],
  ['v1.35.0', 'v1.35.0', []],
  ['v1.36.1', 'v1.34.3', [pause('3.10.2')]],
  ['v1.36.1', 'v1.36.1', []],
  ['v1.37.0', 'v1.37.0', []],
  ['v1.40.0', 'v1.40.0', []],
] as const) {
  test(`the flags of a kubelet ${kubelet} in a cluster ${kubernetesVersion}`, (t) => {
    t.deepEqual(flagsOf(kubelet, { cluster: { kubernetesVersion } }), [...flags]);
  });
}

test('the socket is a flag only without NodeLocalCRISocket', (t) => {
  t.deepEqual(flagsOf('v1.34.3', { cluster: { featureGates: { NodeLocalCRISocket: false } } }), [
    `container-runtime-endpoint=${HOST.criSocket}`,
    pause('3.10.1'),
  ]);
});

test("a worker registers its name and taints, and the user's flags replace ours and keep their order", (t) => {
  const nodeRegistration = {
    name: 'other',
    taints: [
      { key: 'a', effect: 'NoSchedule' },
      { key: 'b', value: 'c', effect: 'NoExecute' },
    ],
    kubeletExtraArgs: [
      { name: 'pod-infra-container-image', value: 'own' },
      { name: 'node-labels', value: 'z=1' },
      { name: 'node-labels', value: 'a=1' },
    ],
  } as const;
  t.deepEqual(flagsOf('v1.34.3', { join: { nodeRegistration, discovery: { file: { kubeConfigPath: '/f' } } } }), [
    'hostname-override=other',
    'node-labels=z=1',
    'node-labels=a=1',
    'pod-infra-container-image=own',
    'register-with-taints=a:NoSchedule,b=c:NoExecute',
  ]);
});

test('a value is escaped once as a word, and once more inside the quotes', (t) => {
  t.is(
    flagsFile([{ name: 'a', value: 'b "c" $D' }]),
    `${String.raw`KUBELET_KUBEADM_ARGS="--a=b\\ \\\"c\\\"\\ \$D"`}\n`,
  );
});
