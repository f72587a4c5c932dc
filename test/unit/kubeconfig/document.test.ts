import test from 'ava';
import { fetchKubeProxyConfig } from '../../../componentconfigs/index.js';
import { listTokens } from '../../../lib/index.js';
import { scriptedApi } from '../../support/scripted-api.js';
import { skippingClock } from '../discovery/support.js';

const kubeconfigOf = (server: string, cluster: object, user: object = {}) =>
  JSON.stringify({
    clusters: [{ name: 'c', cluster: { server, 'insecure-skip-tls-verify': true, ...cluster } }],
    users: [{ name: 'u', user }],
    contexts: [{ name: 'x', context: { cluster: 'c', user: 'u' } }],
    'current-context': 'x',
  });

test("a slash after the server's URL is no part of a request's path", async (t) => {
  const { url, requests } = await scriptedApi(t, [{ status: 404 }]);
  await fetchKubeProxyConfig({ kubeconfig: kubeconfigOf(`${url}/`, {}) });
  t.is(requests[0]?.url, '/api/v1/namespaces/kube-system/configmaps/kube-proxy');
});

for (const [field, cluster, user] of [
  ['certificate-authority', { 'certificate-authority': 5 }, {}],
  ['certificate-authority-data', { 'certificate-authority-data': ['hunter2'] }, {}],
  ['proxy-url', { 'proxy-url': 'me:hunter2 proxy' }, {}],
  ['client-key', {}, { 'client-key': { path: 'hunter2' } }],
  ['token', {}, { token: 'hunter2\nhunter2' }],
] as const) {
  test(`a wrong ${field} is named at once, without its value`, async (t) => {
    const { url, requests } = await scriptedApi(t, [{ body: { items: [] } }]);
    const listing = listTokens({ kubeconfig: kubeconfigOf(url, cluster, user), clock: skippingClock() });
    const error = await t.throwsAsync(listing, { code: 'invalid-kubeconfig', message: new RegExp(` ${field} `) });
    t.notRegex(JSON.stringify(error), /hunter2/);
    t.deepEqual(requests, []);
  });
}

test('a token may end in the newline of a block scalar', async (t) => {
  const { url } = await scriptedApi(t, [{ body: { items: [] } }]);
  t.deepEqual(await listTokens({ kubeconfig: kubeconfigOf(url, {}, { token: 'a\n' }), clock: skippingClock() }), []);
});

test("JSON that is not the API's is neither an empty list nor an absent config", async (t) => {
  const { kubeconfig } = await scriptedApi(t, [{ body: { ok: true } }, (response) => response.end('null')]);
  await t.throwsAsync(listTokens({ kubeconfig, clock: skippingClock() }), { code: 'api-unavailable' });
  await t.throwsAsync(fetchKubeProxyConfig({ kubeconfig, clock: skippingClock() }), { code: 'api-unavailable' });
});
