import { mkdir, readFile, symlink, writeFile } from 'node:fs/promises';
import test from 'ava';
import fc from 'fast-check';
import library from 'fast-json-patch';
import { parseYaml } from '../../../lib/base/yaml/parse.js';
import { run } from '../../../lib/index.js';
import { applyPatches } from '../../../lib/model/patches/apply.js';
import { etcd } from '../../../phases/index.js';
import { SELF_CONTAINED, scratchFolder } from '../../support/scratch.js';

const POD = {
  metadata: { labels: { a: 'b' } },
  spec: { containers: [{ name: 'etcd', image: 'etcd', command: ['etcd'] }] },
};
const patched = (type, body, object: unknown = POD) =>
  applyPatches('etcd', object, [{ target: 'etcd', type, body, location: 'etcd.yaml:1:1' }]);
const container = (fields) => ({ spec: { containers: [{ name: 'etcd', ...fields }] } });
const label = (value) => `metadata:\n  labels:\n    last: ${value}\n`;

async function runWithPatches(t, files, prepare = async (_folder) => {}) {
  const root = await scratchFolder(t);
  await mkdir(`${root}/patches`);
  for (const [name, content] of Object.entries<string | Buffer>(files))
    await writeFile(`${root}/patches/${name}`, content);
  await prepare(`${root}/patches`);
  const warnings = [];
  const config = { ...SELF_CONTAINED, init: { ...SELF_CONTAINED.init, patches: { directory: '/patches' } } };
  await run([etcd], { root, config, onEvent: (event) => event.kind === 'warning' && warnings.push(event) });
  return { warnings, pod: parseYaml(await readFile(`${root}/etc/kubernetes/manifests/etcd.yaml`, 'utf8'), 'etcd') };
}

for (const [title, files] of Object.entries({
  'in the order of their names': { 'etcd10.yaml': label('first'), 'etcd2.yaml': label('right') },
  'in the order of their documents': { 'etcd.yaml': `${label('first')}---\n# nothing\n---\n${label('right')}` },
  'with CRLF and a BOM': { 'etcd.yaml': `\ufeff${label('right').replaceAll('\n', '\r\n')}` },
  'in UTF-16': { 'etcd.yaml': Buffer.from(`\ufeff${label('right')}`, 'utf16le') },
  'beside an empty file and a backup': { 'etcd.yaml': label('right'), 'etcd1.yaml': '', 'etcd.yaml~': label('old') },
})) {
  test(`patch files apply ${title}`, async (t) => {
    t.like(await runWithPatches(t, files), { warnings: [], pod: { metadata: { labels: { last: 'right' } } } });
  });
}

test('a file that is nearly named as a patch gets a warning with the right name', async (t) => {
  const { warnings, pod } = await runWithPatches(t, { 'etcd.yml': label('x'), 'kube-apisever0.yaml': label('x') });
  const hints = warnings.map(({ hint }) => hint);
  t.deepEqual(hints, ['End its name in .yaml or .json.', 'Start its name with kube-apiserver.']);
  t.like(pod, { metadata: { labels: { last: undefined } } });
});

test('a link to the folder itself is not followed', async (t) => {
  const body = '[{"op": "add", "path": "/spec/containers/0/command/-", "value": "--once"}]';
  const { pod } = await runWithPatches(t, { 'etcd+json.json': body }, (folder) => symlink('.', `${folder}/loop`));
  t.is(JSON.stringify(pod).match(/--once/g)?.length, 1);
});

test('a wrong file is named with its line', async (t) => {
  await t.throwsAsync(runWithPatches(t, { 'etcd+smart.yaml': '{}' }), { message: /etcd\+smart.yaml: .*patch type/ });
  await t.throwsAsync(runWithPatches(t, { 'etcd.yaml': `${label('a')}---\n- 1\n` }), { message: /etcd.yaml:5:1: / });
});

for (const [type, body, reason] of [
  ['strategic', { spec: { containers: [{ image: 'x' }] } }, 'each item of containers needs its name'],
  ['strategic', { spec: { $patch: 'remove' } }, '$patch must be replace or delete'],
  ['strategic', { spec: { $retainKeys: ['containers'], priority: 1 } }, '$retainKeys leaves it out'],
  ['strategic', { metadata: { labels: { on: true } } }, 'metadata.labels.on must be text'],
  ['strategic', { spec: { containers: [{ name: 'etcd', env: [{ name: 'A', value: 1 }] }] } }, 'put it in quotes'],
  ['merge', { spec: { containers: { name: 'etcd' } } }, 'spec.containers must be a list, not a map'],
  ['strategic', { spec: { containers: [{ name: 'ectd' }] } }, 'a container "ectd" that has no image'],
  ['strategic', container({ resources: { limits: { memory: '2GB' } } }), 'limits.memory must be a quantity'],
  ['strategic', container({ resources: { requests: { cpu: true } } }), 'requests.cpu must be a quantity'],
  ['strategic', container({ securityContext: { runAsUser: '1000' } }), 'runAsUser must be a whole number'],
  ['strategic', container({ securityContext: { privileged: 'true' } }), 'privileged must be a boolean'],
  ['strategic', container({ startupProbe: { periodSeconds: '10s' } }), 'periodSeconds must be a whole number'],
  ['merge', { spec: { securityContext: { fsGroup: 1.5 } } }, 'fsGroup must be a whole number'],
  ['merge', { podPidsLimit: 2 ** 60 }, 'podPidsLimit is too large'],
  ['merge', [], 'must be a map'],
  ['json', {}, 'must be a list'],
  ['json', [{ op: 'append', path: '/a' }], 'operation 1 needs'],
  ['json', [{ op: 'add', path: '/a/b', value: 1 }], 'operation 1 (add /a/b) failed'],
  ['json', [{ op: 'test', path: '/metadata/labels/a', value: 'c' }], 'operation 1 (test /metadata/labels/a) failed'],
] as const) {
  test(`a ${type} patch is refused: ${reason}`, (t) => {
    const error = t.throws(() => patched(type, body), { code: 'invalid-patch', message: /^etcd.yaml:1:1: [^\n]*$/ });
    t.true(error.message.includes(reason), error.message);
  });
}

test('any patch applies or is refused as one, and changes neither input', (t) => {
  const key = fc.constantFrom(
    'spec',
    'containers',
    'name',
    '$patch',
    '$retainKeys',
    '$setElementOrder/containers',
    '__proto__',
  );
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      fc.constantFrom('etcd', 'delete', 'replace', null, 1),
      fc.array(tie('value'), { maxLength: 2 }),
      fc.dictionary(key, tie('value'), { maxKeys: 3 }),
    ),
  }));
  const property = fc.property(fc.constantFrom('strategic', 'merge', 'json'), value, (type, body) => {
    const before = JSON.stringify([POD, body]);
    try {
      patched(type, body);
    } catch (error) {
      if (error.code !== 'invalid-patch' || /Cannot read|not a function|not iterable/.test(error.message)) throw error;
    }
    return JSON.stringify([POD, body]) === before;
  });
  t.notThrows(() => fc.assert(property, { seed: 1, numRuns: 2000 }));
});

test('the JSON patch between two objects turns one into the other', (t) => {
  const object = fc.dictionary(fc.stringMatching(/^[ab~/-]{1,2}$/), fc.array(fc.nat(3)), { noNullPrototype: true });
  const property = fc.property(object, object, (from, to) => {
    t.deepEqual(patched('json', library.compare(from, to), from), to);
  });
  fc.assert(property, { seed: 2, numRuns: 300 });
});

test('every form of a quantity is taken, and an annotation is text whatever its name', (t) => {
  for (const memory of [1, 0.5, '1', '.5', '100m', '2G', '1.5Gi', '1e3', '1E', '+1k']) {
    t.notThrows(() => patched('strategic', container({ resources: { limits: { memory } } })));
  }
  t.notThrows(() => patched('merge', { metadata: { annotations: { 'a.limits.b': 'x', 'a.hostPort': '1' } } }));
});
