import { readFileSync } from 'node:fs';
import test, { type ExecutionContext } from 'ava';
import { withSession } from '../../../lib/engine/session.js';
import { findNodeDefaults } from '../../../lib/node/defaults/found.js';
import { continueFrom } from '../../../lib/node/history/earlier-run.js';
import { parseState, readState, STATE_FILE } from '../../../lib/node/store/state.js';
import { imaginaryNode } from '../../support/imaginary-node.js';
import { authority } from '../discovery/support.js';

const FORMAT_1 = readFileSync('test/fixtures/state/format-1.json', 'utf8');
const KUBELET_CONF = '/etc/kubernetes/kubelet.conf';
const CA = '/etc/kubernetes/pki/ca.crt';

const changed = (fields: object) => JSON.stringify({ ...JSON.parse(FORMAT_1), ...fields });

async function stateOf(t: ExecutionContext, text: string, files = {}) {
  const node = await imaginaryNode(t, { files: { [STATE_FILE]: text, [KUBELET_CONF]: '', ...files } });
  return withSession(node, ({ host }) => readState(host));
}

test('a state of format 1 is read, and what it found outweighs what the host says now', async (t) => {
  const state = await stateOf(t, FORMAT_1);
  t.like(state, { workflow: 'init', status: 'finished', found: { kubernetesVersion: 'v1.33.4' } });
  const facts = { interfaces: { eth0: ['192.0.2.100/24', '192.0.2.11/24'] }, env: { HTTPS_PROXY: 'other.test' } };
  const node = await imaginaryNode(t, { facts });
  t.like(await withSession(node, ({ host }) => findNodeDefaults(host, { isControlPlane: true }, state)), {
    hostname: 'first-name',
    advertiseAddress: '192.0.2.11',
    proxyVariables: [{ value: 'http://proxy.test:3128' }],
  });
});

test('a newer or a damaged state is refused by name', async (t) => {
  await t.throwsAsync(stateOf(t, changed({ formatVersion: 3 })), { code: 'newer-format', message: /format 3/ });
  for (const text of ['', FORMAT_1.slice(0, 99), '[]', changed({ status: 'x' }), changed({ ca: { pins: 1 } })])
    await t.throwsAsync(stateOf(t, text), { code: 'invalid-state', message: /state.json/ });
});

test('a state that `kubeadm reset` left behind counts for nothing', async (t) => {
  t.is(await stateOf(t, FORMAT_1, { [KUBELET_CONF]: undefined }), undefined);
  const unfinished = changed({ status: 'unfinished', ca: undefined });
  t.is(await stateOf(t, unfinished), undefined);
  t.like(await stateOf(t, unfinished, { '/var/lib/kubelet/tkadm-unfinished': '' }), { status: 'unfinished' });
});

test('a control plane keeps its state while its kubelet.conf is being repaired', async (t) => {
  const files = { [KUBELET_CONF]: undefined, '/etc/kubernetes/manifests/kube-apiserver.yaml': '' };
  t.like(await stateOf(t, FORMAT_1, files), { status: 'finished' });
});

test('an unfinished control plane does not become a worker', async (t) => {
  const earlier = parseState(
    changed({ workflow: 'join', status: 'unfinished', settings: { role: '"control-plane"' } }),
  );
  const joinAs = (role) => continueFrom(earlier, { ...earlier, settings: { role } });
  t.is(joinAs('"control-plane"').history, 'unfinished');
  t.throws(() => joinAs('"worker"'), { code: 'already-set-up' });
});

test('with no older file to vouch for it, a state of format 1 needs its CA, and a damaged CA is named', async (t) => {
  const { pem, pin } = await authority();
  t.is(await stateOf(t, FORMAT_1, { [CA]: pem }), undefined);
  t.truthy(await stateOf(t, changed({ ca: { path: CA, pins: [pin] } }), { [CA]: pem }));
  await t.throwsAsync(stateOf(t, FORMAT_1, { [CA]: 'damaged' }), { code: 'invalid-certificate', message: /ca.crt/ });
});
