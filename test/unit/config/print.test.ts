import { readdirSync, readFileSync } from 'node:fs';
import test from 'ava';
import { fromJSONSchema } from 'zod';
import { parseYamlDocuments } from '../../../lib/base/yaml/parse.js';
import { configJsonSchema } from '../../../lib/model/documents/json-schema.js';
import { parseConfig } from '../../../lib/model/documents/load.js';
import { migrateConfig } from '../../../lib/model/documents/migrate.js';
import { defaultConfig, dumpConfig } from '../../../lib/model/documents/print.js';
import { resolveInit } from '../../../lib/model/documents/resolve.js';
import { validateConfig } from '../../../lib/model/documents/validate.js';
import { document, FIXTURES, HOST } from './support.js';

const validFiles = () =>
  readdirSync(`${FIXTURES}/valid`).map((name) => readFileSync(`${FIXTURES}/valid/${name}`, 'utf8'));

test('a migrated file means what the old one did', (t) => {
  const meaning = (text: string) => {
    const { cluster, node, given } = resolveInit(parseConfig(text, { strict: true }), HOST).config;
    return [cluster, node, given.kubelet, given.kubeProxy];
  };
  for (const input of validFiles()) {
    const { yaml } = migrateConfig({ input });
    t.false(yaml.includes('v1beta3'));
    t.deepEqual(meaning(yaml), meaning(input));
  }
});

test('v1beta2 migrates with its old version, but not with kube-dns', (t) => {
  const input = document('Cluster', 'kubernetesVersion: v1.21.0\ndns: {type: CoreDNS}', 'v1beta2');
  const { yaml, warnings } = migrateConfig({ input });
  t.regex(yaml, /^dns: \{\}$.*^kubernetesVersion: v1.21.0$/ms);
  t.is(warnings[0]?.subject, 'kubernetesVersion');
  t.throws(() => migrateConfig({ input: input.replace('CoreDNS', 'kube-dns') }), { message: /dns.type/ });
});

test('the printed defaults are valid without a warning', (t) => {
  for (const command of ['init', 'join', 'reset', 'upgrade'] as const) {
    const config = parseConfig(dumpConfig(defaultConfig({ command })), { strict: true });
    t.deepEqual(validateConfig(config), []);
    t.is(config[command]?.timeouts?.discovery, '5m0s');
  }
});

test('the printed defaults leave the taints null, and none stay none', (t) => {
  for (const command of ['init', 'join'] as const)
    t.regex(dumpConfig(defaultConfig({ command })), /^ {2}taints: null$/m);
  t.regex(dumpConfig({ init: { nodeRegistration: { taints: [] } } }), /taints: \[\]/);
});

test('the JSON Schema accepts valid files and refuses wrong shapes', (t) => {
  const { allOf } = JSON.parse(JSON.stringify(configJsonSchema()));
  const validate = fromJSONSchema({ anyOf: allOf.map((branch: { then: object }) => branch.then) });
  const accepts = (text: string) =>
    parseYamlDocuments(text, 'f').every(({ value }) => validate.safeParse(value).success);
  for (const text of [...validFiles(), document('Init', 'nodeRegistration: {taints: null}')])
    t.true(accepts(text), text);
  for (const body of ['clustername: a', 'apiServer: {extraArgs: {v: "2"}}', 'certificateValidityPeriod: 1y']) {
    t.false(accepts(document('Cluster', body)), body);
  }
});
