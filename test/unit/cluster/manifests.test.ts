import { symlink } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { pathToFileURL } from 'node:url';
import test from 'ava';
import { dumpJson } from '../../../lib/base/yaml/json.js';
import { isApplied } from '../../../lib/model/objects/fields.js';
import { inStages } from '../../../lib/model/objects/order.js';
import { readManifests } from '../../../lib/operations/manifests/read.js';
import { manifests } from '../../../phases/index.js';
import { core, documents, folderWith, object } from '../../support/manifests.js';

const yaml = (name, rest = '') => `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\n${rest}`;
const json = (name) => JSON.stringify(core('ConfigMap', name), null, '\t');
const namesIn = async (...paths) => (await readManifests(paths)).map(({ object }) => object.metadata.name);

test('a folder is read in order and in depth, without hidden files and backups, and each file once', async (t) => {
  const folder = await folderWith(t, {
    'b.yml': yaml('b'),
    'a/deep/x.YAML': yaml('a'),
    'c.json': json('c'),
    'd.yaml': '# nothing yet\n',
    ...Object.fromEntries(
      ['.hidden.yaml', '.git/x.yaml', 'b.yml~', 'b.yml.bak', '#b.yml#', '.#b.yml', 'README.md'].map((name) => [
        name,
        '{',
      ]),
    ),
  });
  await symlink(folder, join(folder, 'a/loop'));
  await symlink('b.yml', join(folder, 'link.yaml'));
  t.deepEqual(await namesIn(folder), ['a', 'b', 'c']);
  t.deepEqual(await namesIn(pathToFileURL(join(folder, 'c.json')), relative('.', folder)), ['c', 'a', 'b']);
});

test('documents, lists and streams of JSON give their objects, each with its line', async (t) => {
  const folder = await folderWith(t, {
    'a.yaml': `---\n---\n${yaml('a')}---\n# none\n---\napiVersion: v1\nkind: ConfigMapList\nitems:\n- metadata: {name: b}\n`,
    'b.json': `${json('c')}\r\n${json('d')}\n`,
    'c.yaml': documents(object('x.test/v1', 'AllowList', 'e', { items: [1] }), {
      apiVersion: 'v1',
      kind: 'List',
      items: null,
    }),
    'd.yaml': Buffer.from(`\ufeff${yaml('f').replaceAll('\n', '\r\n')}`, 'utf16le'),
  });
  t.deepEqual(
    (await readManifests([folder])).map(
      ({ object, location }) => `${object.kind} ${relative(folder, location).replace(/:\d+$/, '')}`,
    ),
    [
      'ConfigMap a.yaml:3',
      'ConfigMap a.yaml:13',
      'ConfigMap b.json:1',
      'ConfigMap b.json:8',
      'AllowList c.yaml:2',
      'ConfigMap d.yaml:1',
    ],
  );
});

const secret = (rest) => yaml('s', rest).replace('ConfigMap', 'Secret');
const mistakes = [
  ['a missing ---', yaml('a') + yaml('b'), /a.yaml:5:1: one document has apiVersion twice/],
  ['a duplicate', `${yaml('a')}---\n${yaml('a')}`, /a.yaml:6:1: ConfigMap a is also at .*a.yaml:1:1/],
  [
    'a duplicate in another version',
    documents(object('x.test/v1', 'X', 'a'), object('x.test/v2', 'X', 'a')),
    /is also at/,
  ],
  ["a chart's values", 'replicas: 1\n', /a.yaml:1:1: the object has no apiVersion/],
  ['a missing name', yaml(''), /a.yaml:3:1: the ConfigMap has no metadata.name/],
  ['a name that is a path', yaml('..'), /a.yaml:4:3: metadata.name is not a valid name/],
  [
    'a label without quotes',
    yaml('a', '  labels:\n    on: 1.10\n    ready: yes\n'),
    /a.yaml:7:5: metadata.labels.ready is not a string/,
  ],
  ['a number as a secret', secret('stringData:\n  pin: 271828\n'), /a.yaml:6:3: stringData.pin is not a string$/],
  ['a secret that is not encoded', secret('data:\n  pin: pin-271828\n'), /a.yaml:6:3: data.pin is not base64$/],
  ['a number that would be rounded', yaml('a', 'size: 12345678901234567891\n'), /a.yaml:5:1: size is too large/],
  ['a kustomization', 'apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n', /is a kustomization/],
  ['bad YAML', yaml('a', '\tdata: 1\n'), /a.yaml:5:\d+: a tab/],
  ['Latin-1', Buffer.from(yaml('a', 'data: {a: é}\n'), 'latin1'), /a.yaml:5: the text is not UTF-8/],
  ['an emptied file', '\n', /no manifests in .*a.yaml/],
];
for (const [title, content, message] of mistakes) {
  test(`the error for ${title} says where it is`, async (t) => {
    const { hint } = await t.throwsAsync(namesIn(join(await folderWith(t, { 'a.yaml': content }), 'a.yaml')), {
      message,
    });
    t.truthy(hint);
  });
}

test('a missing path, an empty folder, a folder to kustomize and a download are refused', async (t) => {
  const folder = await folderWith(t, {
    'a.yaml': yaml('a'),
    'empty/README.md': '',
    'base/Kustomization': 'resources: []',
  });
  const beside = (path) => namesIn(join(folder, 'a.yaml'), path);
  await t.throwsAsync(beside(join(folder, 'none')), {
    code: 'unreadable-file',
    message: /no file or folder at .*none/,
  });
  await t.throwsAsync(beside(join(folder, 'empty')), { code: 'invalid-usage', message: /no manifests in .*empty/ });
  await t.throwsAsync(beside(join(folder, 'base')), { code: 'invalid-object', message: /is a kustomization/ });
  await t.throwsAsync(beside('https://127.0.0.1:1/a.yaml?token=x'), {
    code: 'invalid-usage',
    message: /a.yaml is not a file/,
  });
  for (const options of [
    { name: 'a', files: [] },
    { name: 'a', files: [''] },
    { name: 'a' },
    { name: 'My CNI', files: 'a' },
  ])
    t.throws(() => manifests(options), { code: 'invalid-usage' });
});

test("a file may be larger than a config's limits", async (t) => {
  const folder = await folderWith(t, { 'a.yaml': yaml('a', `data:\n  text: ${'a word, '.repeat(600_000)}\n`) });
  t.deepEqual(await namesIn(folder), ['a']);
});

test('objects come after what they need, and webhooks last', (t) => {
  const types = [
    'apiregistration.k8s.io/v1 APIService',
    'x.test/v1 Service',
    'x.test/v1 Pool',
    'apps/v1 Deployment',
    'v1 Secret',
    'v1 Service',
    'v1 ServiceAccount',
    'v1 Namespace',
  ];
  const stages = inStages(types, (type) => ({ apiVersion: type.split(' ')[0], kind: type.split(' ')[1] }));
  t.deepEqual(
    stages.map((stage) => stage.map((type) => types.indexOf(type))),
    [[7], [6], [4, 5], [3], [1], [2], [0]],
  );
});

test('an object counts as applied only with the same fields, values and order', (t) => {
  const env = (...names) => names.map((name) => ({ name }));
  const item = { '.': {}, 'f:name': {} };
  const owned = { 'f:selector': {}, 'f:env': { 'k:{"name":"a"}': item, 'k:{"name":"b"}': item } };
  const wanted = { selector: { x: '1', y: '1' }, env: env('a', 'b') };
  const live = { ...wanted, defaulted: true };
  t.true(isApplied(wanted, live, owned));
  const edits = [{ selector: { x: '1' } }, { env: env('a') }, { env: env('b', 'a') }, { defaulted: true }];
  for (const edit of edits) t.false(isApplied({ ...wanted, ...edit }, live, owned));
  t.false(isApplied({ env: wanted.env }, live, owned));
});

test("Go's largest integer is sent exactly, and a string that spells its rounding is left alone", (t) => {
  t.is(dumpJson([2 ** 63, 'a 9223372036854776000']), '[9223372036854775807,"a 9223372036854776000"]');
});
