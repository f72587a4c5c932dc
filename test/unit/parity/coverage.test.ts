import test from 'ava';
import * as z from 'zod/mini';
import { clusterSchema, initSchema } from '../../../lib/model/schema/v1beta4.js';
import { FIELD_CASES } from '../../parity/cases.js';
import { rewrite } from '../../parity/meaning.js';
import { PATCH_CASES } from '../../parity/patch-cases.js';

function leavesOf(schema, path = '') {
  if (schema.items) return leavesOf(schema.items, `${path}[]`);
  if (!schema.properties) return [path];
  return Object.entries(schema.properties).flatMap(([key, field]) => leavesOf(field, path ? `${path}.${key}` : key));
}

for (const [kind, schema, untestable] of [
  // kubeadm refuses `expires` beside the `ttl` that it fills in itself, and a dry run writes no files.
  ['InitConfiguration', initSchema, ['bootstrapTokens[].expires', 'dryRun']],
  // The kubeadm that is compared with is older than this field.
  ['ClusterConfiguration', clusterSchema, ['etcd.external.httpEndpoints[]']],
] as const) {
  test(`the cases that are compared with kubeadm set every field of the ${kind}`, (t) => {
    const set = new Set();
    for (const document of [...FIELD_CASES, ...PATCH_CASES].flatMap(({ config }) => config)) {
      if (typeof document !== 'string' && document.kind === kind) rewrite(document, (_, path) => set.add(path));
    }
    t.deepEqual(
      leavesOf(z.toJSONSchema(schema)).filter((path) => !set.has(path)),
      [...untestable],
    );
  });
}
