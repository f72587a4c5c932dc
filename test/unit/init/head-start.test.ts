import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import test from 'ava';
import { createHost, insertAfter, run } from '../../../lib/index.js';
import { init } from '../../../phases/index.js';
import { imaginaryNode } from '../../support/imaginary-node.js';
import { SELF_CONTAINED } from '../../support/scratch.js';

const RSA = { ...SELF_CONTAINED, cluster: { kubernetesVersion: 'v1.34.3' } };
const names = init.phases.map(({ name }) => name);
const AFTER_START = names.slice(names.indexOf('wait-control-plane'));
const ADMIN = '/etc/kubernetes/admin.conf';
const API_SERVER = '/etc/kubernetes/manifests/kube-apiserver.yaml';
const [RESTART, HEALTHY] = ['restart kubelet', 'the kubelet is healthy'];

/** Runs init up to the wait. `effects` is what the host saw, in order, and `events` is what the caller saw. */
async function start(t, { workflow = init, config = RSA, files = {}, failAt = '', skip = [] } = {}) {
  const { host: node } = await imaginaryNode(t, { files });
  const [effects, events] = [[], []];
  let probes = 0;
  const kubelet = createServer((_request, response) => {
    if (++probes === 3) effects.push(HEALTHY);
    response.writeHead(probes < 3 ? 503 : 200).end();
  });
  await once(kubelet.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => kubelet.close());
  const host = createHost({
    ...node,
    async writeFile(path, ...rest) {
      if (path === failAt) throw Object.assign(new Error('no space left'), { code: 'ENOSPC' });
      effects.push(path);
      return node.writeFile(path, ...rest);
    },
    exec(command) {
      effects.push(command.args?.join(' '));
      return node.exec(command);
    },
    connect: async (address) =>
      address.port === 10248 ? connect(kubelet.address().port, '127.0.0.1') : node.connect(address),
  });
  const onEvent = ({ kind, phase, target, status }) => events.push([kind, phase, target ?? status].join(' ').trim());
  const options = { host, config, onEvent, skip: ['preflight', ...AFTER_START, ...skip] };
  const error = await run(workflow, options).then(
    () => undefined,
    (failure) => failure,
  );
  const isBefore = (first, second) => effects.includes(first) && effects.indexOf(first) < effects.indexOf(second);
  return { effects, events, error, isBefore };
}

test('on a blank host each program starts once it has its files, and the caller sees the usual order', async (t) => {
  const [early, usual] = await Promise.all([start(t), start(t, { config: SELF_CONTAINED })]);
  t.is(early.error, undefined);
  t.true(early.isBefore('/etc/kubernetes/manifests/etcd.yaml', RESTART));
  t.true(early.isBefore(RESTART, '/etc/kubernetes/pki/apiserver.key'));
  t.true(early.isBefore(API_SERVER, ADMIN));
  t.true(usual.isBefore(ADMIN, RESTART));
  t.deepEqual(early.events, usual.events);
});

test('no manifest is written while the kubelet starts, since it could miss that one', async (t) => {
  const { effects } = await start(t);
  const whileStarting = effects.slice(effects.indexOf(RESTART), effects.indexOf(HEALTHY));
  t.true(effects.includes(HEALTHY));
  t.deepEqual(
    whileStarting.filter((effect) => effect.includes('/manifests/')),
    [],
  );
});

const mine = { name: 'mine', summary: 'Mine', run() {} };
const volume = { name: 'admin', hostPath: ADMIN, mountPath: '/admin' };

for (const [reason, options] of Object.entries({
  'another static pod': { files: { '/etc/kubernetes/manifests/kube-vip.yaml': 'kind: Pod\n' } },
  'a config that names a later file': {
    config: { ...RSA, cluster: { ...RSA.cluster, apiServer: { extraVolumes: [volume] } } },
  },
  "a caller's phase before the keys": { workflow: insertAfter(init, 'preflight', mine) },
  "a caller's phase among the keys": { workflow: insertAfter(init, 'certs/ca', mine) },
  'a skipped phase': { skip: ['certs/sa'] },
})) {
  test(`the kubelet starts last with ${reason}`, async (t) => {
    const { error, isBefore } = await start(t, options);
    t.is(error, undefined);
    t.true(isBefore(ADMIN, RESTART));
  });
}

test('a phase that fails ahead fails at its own turn, and all that was done is reported', async (t) => {
  const { error, events, effects } = await start(t, { failAt: '/etc/kubernetes/pki/front-proxy-ca.key' });
  t.like(error, { phase: 'certs/front-proxy-ca' });
  t.true(events.includes('phase-end certs/apiserver-kubelet-client done'));
  t.true(events.includes('phase-end certs/front-proxy-ca failed'));
  t.true(events.includes('change kubelet-start /var/lib/kubelet/config.yaml'));
  t.false(effects.includes(API_SERVER));
});
