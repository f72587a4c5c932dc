import test from 'ava';
import { generateKey } from '../../../lib/model/pki/keys.js';
import { createSigningRequest } from '../../../lib/model/pki/request.js';
import { objectionTo } from '../../../lib/node/serving/policy.js';
import { namesAskedFor } from '../../../lib/node/serving/request.js';

const IN_USE = {
  networking: { serviceSubnet: '10.96.0.0/12,fd00:96::/112', dnsDomain: 'cluster.local' },
  api: new Set(['192.0.2.10', '192.0.2.11', 'api.example.com']),
  holders: new Map([
    ['192.0.2.11', new Set(['cp1'])],
    ['192.0.2.22', new Set(['w2'])],
  ]),
};

/** A node that has written the name into its own Node. */
function objection(name: string, { node = 'w1', pinned = undefined, labels = {} } = {}) {
  return objectionTo(
    name,
    { metadata: { name: node, labels }, status: { addresses: [{ address: name }] } },
    pinned,
    IN_USE,
  );
}

test('before its first approval, a worker may have its own names and a free address', (t) => {
  for (const name of ['w1', 'w1.example.com', '192.0.2.21', 'fd00::21']) t.is(objection(name), undefined, name);
  for (const name of [
    '192.0.2.10',
    '192.0.2.11',
    '192.0.2.22',
    '127.0.0.2',
    '::1',
    '::',
    '0.0.0.0',
    '169.254.1.1',
    '10.96.0.1',
    'fd00:96::a',
    'localhost',
    'kubernetes',
    'w1.default.svc',
    'w1.a.svc.cluster.local',
    'vault.example.com',
  ])
    t.truthy(objection(name), name);
  t.regex(
    objectionTo('192.0.2.21', { metadata: { name: 'w1' } }, undefined, IN_USE),
    /not one that the Node w1 reports/,
  );
});

test("a node's name does not get it one of the API server's", (t) => {
  for (const node of ['kubernetes', 'kubernetes.default', 'api.example.com', '192.0.2.10', '192.0.2.22'])
    t.truthy(objection(node, { node }), node);
  t.truthy(objection('api.example.com', { node: 'api' }));
});

test("a pin closes the list, and does not outweigh the API server's names", (t) => {
  const pinned = ['192.0.2.21', 'ec2.example.com', '192.0.2.10'];
  t.deepEqual(
    ['w1', ...pinned, '192.0.2.77'].map((name) => objection(name, { pinned }) === undefined),
    [true, true, true, false, false],
  );
});

test("a control plane may have its own address although clients know the API server by it, but not another node's", (t) => {
  const controlPlane = { node: 'cp1', pinned: ['192.0.2.99'], labels: { 'node-role.kubernetes.io/control-plane': '' } };
  t.is(objection('192.0.2.11', controlPlane), undefined);
  t.regex(objection('192.0.2.11', { ...controlPlane, node: 'cp2' }), /of the node cp1/);
});

async function asked(identity, spec = {}) {
  const own = { commonName: 'system:node:w1', organizations: ['system:nodes'], dnsNames: ['w1'] };
  const request = btoa(createSigningRequest({ ...own, ...identity }, await generateKey('ECDSA-P256')));
  return namesAskedFor({
    spec: { request, username: 'system:node:w1', usages: ['server auth', 'digital signature'], ...spec },
  });
}

test("a request must have the requester's own subject, a server's usages and plain names", async (t) => {
  t.deepEqual(await asked({ addresses: ['192.0.2.21', 'FD00:0::21'] }), ['w1', '192.0.2.21', 'fd00::21']);
  t.regex(await asked({ commonName: 'system:node:w2' }), /subject/);
  t.regex(await asked({ organizations: ['system:nodes', 'system:masters'] }), /subject/);
  t.regex(await asked({}, { usages: ['server auth', 'client auth', 'digital signature'] }), /usages/);
  t.regex(await asked({ dnsNames: ['*.example.com'] }), /something other/);
  t.regex(await asked({ dnsNames: [] }), /for none/);
  t.regex(await asked({}, { request: btoa('nonsense') }), /PEM/);
});
