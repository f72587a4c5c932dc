import { readdirSync, readFileSync } from 'node:fs';
import test from 'ava';
import * as z from 'zod/mini';
import { configJsonSchema } from '../../../lib/model/documents/json-schema.js';
import { DOCUMENT_TYPES } from '../../../lib/model/schema/documents.js';
import { fields, struct } from '../../../lib/model/schema/go-types.js';
import { KUBELET_OWN_DEFAULTS } from '../../../lib/model/schema/kubelet-defaults.js';
import { COMMAND, componentTypeFiles, membersOf } from '../../../scripts/component-types/files.js';
import { fixtureNames, typeErrors } from '../types/support.js';

const publishedSchema = (kind) => configJsonSchema().allOf.find(({ then }) => then.title === kind).then;

/** Every field of a JSON Schema, at any depth, with its path. */
const fieldsIn = (schema, prefix = '') =>
  Object.entries((schema.items ?? schema).properties ?? {}).flatMap(([name, field]) => [
    { path: prefix + name, name, ...field },
    ...fieldsIn(field, `${prefix}${name}.`),
  ]);

test('the generated types are up to date', (t) => {
  for (const [path, text] of componentTypeFiles()) {
    t.true(readFileSync(path, 'utf8') === text, `${path} is stale. Run \`${COMMAND}\`, and commit what it changes.`);
  }
});

test('the generator refuses a field without a description, and a description without a field', (t) => {
  const table = fields('always', struct(fields('always', 'text', 'inner')), 'outer');
  const generate = (docs) => () => membersOf('kubelet', { fields: table, docs });
  t.throws(generate({ outer: 'A.' }), { message: /Describe kubelet\.outer\.inner/ });
  t.throws(generate({ outer: 'A.', 'outer.inner': 'B.', gone: 'C.' }), { message: /lacks: gone$/ });
});

for (const [name, file] of Object.entries({ kubelet: 'kubelet', kubeProxy: 'kube-proxy' })) {
  const { kind, schema } = DOCUMENT_TYPES[name];

  test(`the published declarations and the JSON Schema describe each field of ${kind} alike`, (t) => {
    const declarations = readFileSync(`dist/lib/model/schema/generated/${file}.d.ts`, 'utf8');
    const members = declarations.matchAll(/(?:\/\*\*((?:(?!\*\/).)*)\*\/\s*)?readonly (\w+)\?/gs);
    const hovers = [...members].map(([, doc = '', field]) => `${field}: ${doc.replace(/\n *\*/g, '').trim()}`);
    const described = fieldsIn(publishedSchema(kind)).map((field) => `${field.name}: ${field.description}`);
    t.true(hovers.length > 50);
    t.deepEqual(hovers.sort(), described.sort());
  });

  test(`the fields of ${kind} that tkadm reads have the types that the table gives them`, (t) => {
    const published = new Map(fieldsIn(publishedSchema(kind)).map(({ path, type }) => [path, [type].flat()[0]]));
    for (const { path, type } of fieldsIn(z.toJSONSchema(schema))) t.is(published.get(path), type, path);
  });
}

test("a description names the same default as tkadm's table of the kubelet's defaults", (t) => {
  for (const { path, description } of fieldsIn(publishedSchema('KubeletConfiguration'))) {
    const value = path.split('.').reduce((parent, key) => parent?.[key], KUBELET_OWN_DEFAULTS);
    if (value === undefined || typeof value === 'object' || description.includes('has no effect')) continue;
    const words = description.split('Default: ')[1].split(/[,.]?(?: |$)/);
    t.true(words.includes(String(value)), `${path} should name ${value}: ${description}`);
  }
});

test('of all commands, only `config` loads the descriptions', (t) => {
  const chunks = readdirSync('dist/bin').map((name) => ({ name, text: readFileSync(`dist/bin/${name}`, 'utf8') }));
  const { description } = publishedSchema('KubeletConfiguration').properties.maxPods;
  const [{ name }] = chunks.filter(({ text }) => text.includes(description));
  t.regex(name, /^config-/);
  t.false(chunks.some(({ text }) => text.includes(`from "./${name}"`)));
});

test('the fixtures of component configs also compile with the strictest settings', async (t) => {
  const names = fixtureNames().filter((name) => name.startsWith('component-'));
  t.deepEqual(await typeErrors(names, ['--exactOptionalPropertyTypes', '--noUncheckedIndexedAccess']), []);
});
