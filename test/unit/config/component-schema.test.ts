import test from 'ava';
import { fromJSONSchema } from 'zod';
import { parseYamlDocuments } from '../../../lib/base/yaml/parse.js';
import { configJsonSchema } from '../../../lib/model/documents/json-schema.js';
import { withZeroValues } from '../../../lib/model/schema/component-types.js';
import { COMPONENT_CASES } from '../../parity/component-cases.js';

const branches = JSON.parse(JSON.stringify(configJsonSchema())).allOf.map(({ then }) => then);
const schemas = new Map(branches.map((branch) => [branch.title, fromJSONSchema(branch)]));
const problemsOf = (document) => schemas.get(document.kind).safeParse(document).error?.issues ?? [];
const read = (kind, body) => parseYamlDocuments(`kind: ${kind}Configuration\n${body}`, 'file')[0].value;

test('the JSON Schema accepts every field as null, zero or set, both as given and as stored', (t) => {
  const documents = COMPONENT_CASES.flatMap(({ config }) => config).filter(({ kind }) => kind.startsWith('Kube'));
  for (const document of documents) {
    t.deepEqual(problemsOf(document), []);
    t.deepEqual(problemsOf(withZeroValues(document)), []);
  }
});

test('the JSON Schema accepts unknown fields of a component at any depth', (t) => {
  t.deepEqual(problemsOf(read('Kubelet', 'addedLater: 1\nreservedMemory: [{addedLater: 1}]')), []);
  t.deepEqual(problemsOf(read('KubeProxy', 'ipvs: {addedLater: 1}\nfeatureGates: {AddedLater: null}')), []);
});

test("the JSON Schema refuses a wrong value in a component's field", (t) => {
  for (const [kind, body] of [
    ['Kubelet', 'maxPods: x'],
    ['Kubelet', 'podsPerCore: 1.5'],
    ['Kubelet', 'syncFrequency: 1d'],
    ['Kubelet', 'kubeReserved: {cpu: 1}'],
    ['Kubelet', 'reservedMemory: [{numaNode: first}]'],
    ['KubeProxy', 'ipvs: {strictARP: "true"}'],
    ['KubeProxy', 'nodePortAddresses: primary'],
  ]) {
    t.is(problemsOf(read(kind, body)).length, 1, body);
  }
});
