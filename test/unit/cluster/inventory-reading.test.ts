import test from 'ava';
import { formatDestination, parseDestination } from '../../../lib/base/addresses/destination.js';
import { createMemoryHost, type InventoryHost } from '../../../lib/index.js';
import { applyPatches } from '../../../lib/model/patches/apply.js';
import { mergePod } from '../../../lib/node/desired/merge-pod.js';
import { splitPatches } from '../../../lib/operations/config/edits.js';
import { announceSecrets } from '../../../lib/operations/config/secrets.js';
import { clusterStatus } from '../../../phases/workflows/cluster/status.js';

const TARGET = 'kube-apiserver';
const podWith = (...flags: string[]) => ({
  spec: { containers: [{ name: TARGET, image: 'api:v1.33.4', command: [TARGET, ...flags] }] },
});
const flagPatch = (name: string, value: string) =>
  ({ target: TARGET, type: 'container', body: { extraArgs: [{ name, value }] }, location: '' }) as const;
const flagsOf = (patches) => patches.flatMap(({ body }) => body.extraArgs.map(({ name }) => name));

function controlPlane(number: number, flags: string[], remembered = []) {
  const [wanted, present] = [applyPatches(TARGET, podWith(), remembered), podWith(...flags)];
  const file = { name: TARGET, path: '', wanted, present, ...mergePod({ written: [wanted], wanted, present }) };
  const edits = { remembered, files: new Map([[TARGET, file]]), ownWords: [`cp${number}`, `192.0.2.${number}`] };
  return { role: 'control-plane', edits } as const;
}

function split(...nodes) {
  const { shared, own } = splitPatches(nodes);
  return [shared, ...own].map(flagsOf);
}

test('an edit is shared only if every control plane is known to have it', (t) => {
  const [cp1, cp2] = [controlPlane(1, ['--a=1', '--b=1']), controlPlane(2, ['--a=1', '--b=2'])];
  t.deepEqual(split(cp1, cp2, { role: 'worker' }), [['a'], ['b'], ['b'], []]);
  t.deepEqual(split(cp1, cp2, { role: 'control-plane' }), [[], ['a', 'b'], ['a', 'b'], []]);
});

test('a lone control plane keeps what has its name or its address', (t) => {
  const flags = ['--a=192.0.2.1:80', '--b=/logs/cp1.log', '--c=192.0.2.100'];
  t.deepEqual(split(controlPlane(1, flags)), [['c'], ['a', 'b']]);
});

test("nothing is shared that must apply after a node's own patch", (t) => {
  const remembering = (number: number) =>
    controlPlane(
      number,
      ['--a=1', '--b=edited', '--c=1'],
      [flagPatch('a', '1'), flagPatch('b', `${number}`), flagPatch('c', '1')],
    );
  t.deepEqual(split(remembering(1), remembering(2)), [['a'], ['b', 'c', 'b'], ['b', 'c', 'b']]);
});

test("the control planes' kubelet patch does not become the workers'", (t) => {
  const patch = { target: 'kubeletconfiguration', type: 'merge', body: { maxPods: 9 }, location: '' };
  const node = (role, remembered) => ({ role, edits: { remembered, files: new Map(), ownWords: [] } });
  t.deepEqual(splitPatches([node('control-plane', [patch]), node('worker', [])]), { shared: [], own: [[patch], []] });
  t.deepEqual(splitPatches([node('control-plane', [patch]), node('worker', [patch])]).shared, [patch]);
});

test('what looks like a secret is announced without its value', (t) => {
  const said = (part: unknown) => {
    const messages: string[] = [];
    announceSecrets({ info() {}, warn: (message) => messages.push(message) }, 'it', part);
    return messages;
  };
  for (const part of [
    { extraArgs: [{ name: 'oidc-client-secret', value: 'x' }] },
    { extraEnvs: [{ name: 'HTTPS_PROXY', value: 'me:x@proxy:3128' }] },
    { staticPodURLHeader: { Authorization: ['x'] } },
    [{ op: 'add', path: '/spec/containers/0/command/-', value: '--etcd-password=x' }],
    { args: ['--token', 'x'] },
  ])
    t.deepEqual(said(part), ['The file may hold a secret, in it']);
  t.deepEqual(said({ extraArgs: [{ name: 'tls-private-key-file', value: '/pki/a.key' }] }), []);
});

test('a destination keeps its user and port at another address', (t) => {
  const moved = (ssh: string) => formatDestination({ ...parseDestination(ssh), host: 'fd00::2' });
  t.deepEqual(['cp1', 'me@corp@cp1', 'ops@fd00::1', 'ssh://ops@[fd00::1]:2222/'].map(moved), [
    'fd00::2',
    'me@corp@fd00::2',
    'ops@fd00::2',
    'ssh://ops@[fd00::2]:2222',
  ]);
});

test('the status of 200 hosts has few connections open, and closes each', async (t) => {
  const hosts = Array.from(
    { length: 200 },
    (_, n): InventoryHost => ({ name: `n${n}`, role: n ? 'worker' : 'control-plane', ssh: `n${n}` }),
  );
  let [open, most] = [0, 0];
  async function connect({ name }: InventoryHost) {
    if (name === 'n7') throw new Error('it is off');
    most = Math.max(most, ++open);
    return { ...(await createMemoryHost()), close: async () => void open-- };
  }
  const status = await clusterStatus({ config: { inventory: { hosts } }, connect });
  t.deepEqual([open, most, status.healthy], [0, 8, false]);
  t.deepEqual(
    status.hosts.map(({ checks }) => checks[0].detail),
    hosts.map(({ name }) => (name === 'n7' ? 'unreachable' : 'no node')),
  );
});
