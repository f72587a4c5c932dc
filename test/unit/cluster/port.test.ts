import test from 'ava';
import { withSession } from '../../../lib/engine/session.js';
import { dumpConfig } from '../../../lib/index.js';
import { nodeRef } from '../../../lib/model/objects/refs.js';
import { readNodeConfig } from '../../../lib/node/observe/given-config.js';
import { observeNode } from '../../../lib/node/observe/observe.js';
import { SELF_CONTAINED, scratchFolder } from '../../support/scratch.js';
import { scriptedApi } from '../../support/scripted-api.js';

const wanted = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a', namespace: 'b' }, data: { key: 'new' } };
const stored = (resourceVersion, data) => ({
  body: { ...wanted, metadata: { ...wanted.metadata, resourceVersion }, data },
});
const methods = (requests) => requests.map(({ method }) => method);
const node = (resourceVersion, ready) => ({ metadata: { name: 'n', resourceVersion }, ready });
const stream =
  (...events) =>
  (response) =>
    response.end(events.map((event) => `${JSON.stringify(event)}\n`).join(''));

async function against(t, answers, work) {
  const { kubeconfig, requests } = await scriptedApi(t, answers);
  await withSession({ kubeconfig }, ({ cluster }) => work(cluster));
  return requests;
}

test('an object that already holds our fields is only read', async (t) => {
  const requests = await against(t, [stored('1', { key: 'new', theirs: 'x' })], (cluster) => cluster.ensure(wanted));
  t.deepEqual(methods(requests), ['GET']);
});

test('a create whose reply is lost is not sent again', async (t) => {
  const answers = [{ status: 404 }, (response) => response.destroy(), stored('1', wanted.data)];
  t.deepEqual(methods(await against(t, answers, (cluster) => cluster.ensure(wanted))), ['GET', 'POST', 'GET']);
});

test('a conflict starts over from a fresh read', async (t) => {
  const answers = [stored('1', { key: 'old' }), { status: 409 }, stored('2', { key: 'old' }), stored('3', wanted.data)];
  const requests = await against(t, answers, (cluster) => cluster.ensure(wanted));
  t.deepEqual(methods(requests), ['GET', 'PATCH', 'GET', 'PATCH']);
  t.is(JSON.parse(requests[3].body).metadata.resourceVersion, '2');
});

test('a watch resumes from the last version, and lists again after a 410', async (t) => {
  const answers = [
    { body: { metadata: { resourceVersion: '5' }, items: [] } },
    stream({ type: 'ADDED', object: node('6', false) }),
    stream({ type: 'ERROR', object: { code: 410 } }),
    { body: { metadata: { resourceVersion: '20' }, items: [node('9', false)] } },
    stream({ type: 'BOOKMARK', object: node('21') }, { type: 'MODIFIED', object: node('22', true) }),
  ];
  const wait = { what: 'n', timeout: 30_000, until: (object) => object?.ready || 'not ready' };
  const requests = await against(t, answers, (cluster) => cluster.waitFor(nodeRef('n'), wait));
  t.deepEqual(
    requests.map(({ url }) => /resourceVersion=(\d+)/.exec(url)?.[1] ?? 'list'),
    ['list', '5', '6', 'list', '20'],
  );
});

test("a dry run sends no write, and its diff hides a Secret's values", async (t) => {
  const { kubeconfig, requests } = await scriptedApi(t, [{ status: 404 }]);
  const events = [];
  const secret = { ...wanted, kind: 'Secret', data: { key: 'c2VjcmV0' } };
  await withSession({ kubeconfig, dryRun: true, onEvent: (event) => events.push(event) }, async ({ cluster }) => {
    await cluster.ensure(secret);
    await cluster.ensure(secret);
  });
  t.deepEqual(methods(requests), ['GET']);
  t.is(events.length, 1);
  t.regex(events[0].diff, /key: \(hidden\)/);
  t.notRegex(events[0].diff, /c2VjcmV0/);
});

test('a refusal is waited out while the API server is not ready, and is final once it is', async (t) => {
  const started = Date.now();
  const starting = (response) => {
    const refusal = response.req.url === '/readyz' ? 500 : 403;
    response.writeHead(Date.now() - started < 3_000 ? refusal : 200).end('{"kind":"Status"}');
  };
  await against(t, [starting], (cluster) => t.notThrowsAsync(cluster.get(nodeRef('n'))));
  const ready = (response) => response.writeHead(response.req.url === '/readyz' ? 200 : 403).end('{"kind":"Status"}');
  const requests = await against(t, [ready], (cluster) =>
    t.throwsAsync(cluster.get(nodeRef('n')), { code: 'forbidden' }),
  );
  t.is(requests.filter(({ url }) => url === '/readyz').length, 1);
});

test('a slow API server is not taken for a dead one, whose config is replaced by the defaults', async (t) => {
  const stored = dumpConfig({ cluster: { kubernetesVersion: 'v1.34.3', certificatesDir: '/srv/pki' } });
  const slowly = (response) =>
    setTimeout(() => response.end(JSON.stringify({ data: { ClusterConfiguration: stored } })), 2_500);
  const { kubeconfig } = await scriptedApi(t, [slowly]);
  const { cluster } = await withSession({ root: await scratchFolder(t) }, async ({ host, cluster, gate }) =>
    readNodeConfig(
      { ...gate, host, cluster, options: { kubeconfig }, given: { init: SELF_CONTAINED.init } },
      await observeNode(host),
    ),
  );
  t.is(cluster.certificatesDir, '/srv/pki');
});

test('discovery is asked once for a custom kind, and never for a built-in one', async (t) => {
  const resources = [
    { name: 'redis/status', kind: 'Redis', namespaced: true },
    { name: 'redis', kind: 'Redis', namespaced: true },
  ];
  const requests = await against(t, [{ body: { resources } }, { status: 404 }], async (cluster) => {
    for (const name of ['a', 'b']) await cluster.get({ apiVersion: 'x.test/v1', kind: 'Redis', name });
    await cluster.get({ ...nodeRef('n'), namespace: 'ignored' });
  });
  const redis = '/apis/x.test/v1/namespaces/default/redis';
  t.deepEqual(
    requests.map(({ url }) => url),
    ['/apis/x.test/v1', `${redis}/a`, `${redis}/b`, '/api/v1/nodes/n'],
  );
});
