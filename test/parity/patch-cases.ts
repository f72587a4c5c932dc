import { clusterDocument, initDocument, PATCHES_DIRECTORY, type ParityCase } from './case.js';

const COMPONENTS = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler'];

function patchCase(title: string, patches: Record<string, unknown>): ParityCase {
  return { title, patches, config: [initDocument({ patches: { directory: PATCHES_DIRECTORY } }), clusterDocument()] };
}

function forEachComponent(suffix: string, patch: (name: string) => unknown): Record<string, unknown> {
  return Object.fromEntries(COMPONENTS.map((name) => [name + suffix, patch(name)]));
}

/** Each type of patch for each target that is a file, and the rules of the folder. */
export const PATCH_CASES: readonly ParityCase[] = [
  patchCase('strategic patches', {
    ...forEachComponent('.yaml', (name) => ({
      metadata: { labels: { tier: null, extra: 'yes' } },
      spec: {
        containers: [
          { name: 'sidecar', image: 'sidecar.test/s:1' },
          {
            name,
            env: [{ name: 'A', value: '1' }],
            resources: { limits: { memory: '1Gi' } },
            livenessProbe: { $patch: 'replace', exec: { command: ['true'] } },
            startupProbe: { $retainKeys: ['httpGet', 'periodSeconds'], periodSeconds: 3 },
            volumeMounts: [
              { name: 'new', mountPath: '/new' },
              { mountPath: '/etc/ssl/certs', $patch: 'delete' },
            ],
          },
        ],
        volumes: [
          { name: 'ca-certs', $patch: 'delete' },
          { name: 'new', emptyDir: {} },
        ],
      },
    })),
    'kubeletconfiguration+strategic.json': {
      clusterDNS: ['10.96.0.53'],
      authentication: { webhook: { enabled: false } },
      containerRuntimeEndpoint: 'unix:///patched.sock',
    },
  }),
  patchCase('merge patches', {
    ...forEachComponent('+merge.json', () => ({
      metadata: { annotations: { a: 'b' } },
      spec: { priority: null, volumes: [{ name: 'only', hostPath: { path: '/only' } }] },
    })),
    'kubeletconfiguration+merge.yaml': {
      maxPods: 50,
      healthzBindAddress: null,
      evictionHard: { 'nodefs.available': '1%' },
    },
  }),
  patchCase('JSON patches', {
    ...forEachComponent('+json.yaml', (name) => [
      { op: 'test', path: '/metadata/name', value: name },
      { op: 'add', path: '/spec/containers/0/command/-', value: '--zz=1' },
      { op: 'remove', path: '/spec/containers/0/command/2' },
      { op: 'replace', path: '/spec/volumes/-1/hostPath/path', value: '/last' },
      { op: 'replace', path: '/spec/dnsPolicy', value: 'Default' },
      { op: 'copy', from: '/metadata/name', path: '/metadata/labels/a.test~1name' },
      { op: 'move', from: '/metadata/labels/tier', path: '/metadata/labels/level' },
    ]),
    'kubeletconfiguration+json.json': [
      { op: 'add', path: '/clusterDNS/0', value: '10.96.0.53' },
      { op: 'replace', path: '/syncFrequency', value: '2m' },
      { op: 'add', path: '/logging/verbosity', value: 4 },
      { op: 'add', path: '/memorySwap/swapBehavior', value: 'LimitedSwap' },
    ],
  }),
  patchCase('the order of patch files, their documents and those that are passed over', {
    'etcd10.yaml': { metadata: { labels: { last: 'ten', ten: 'x' } } },
    'etcd2+merge.yaml': 'metadata: {labels: {last: two}}\n---\n---\nmetadata: {labels: {last: second, on: "no"}}\n',
    'etcd.yml': { metadata: { labels: { wrong: 'extension' } } },
    'etcd3.yaml': '',
    'apiserver.yaml': { metadata: { labels: { wrong: 'target' } } },
    'deeper/kube-scheduler.v1+json.yaml': { metadata: { labels: { from: 'subfolder' } } },
    'README.md': 'Patches',
  }),
];
