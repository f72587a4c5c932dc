import { writeFile } from 'node:fs/promises';
import test, { type ExecutionContext } from 'ava';
import { createHost, validateConfig } from '../../../lib/index.js';
import { documentOf, type KubeconfigCluster, type KubeconfigUser } from '../../../lib/model/kubeconfig/document.js';
import { scratchFolder } from '../../support/scratch.js';
import { scriptedApi } from '../../support/scripted-api.js';
import { authority, discovered, httpsServer, published, type Reply, TOKEN } from './support.js';

const [ca, webCa] = await Promise.all([authority(), authority('web')]);

function kubeconfig(cluster: KubeconfigCluster, user: KubeconfigUser = {}) {
  const entry = {
    clusterName: 'c',
    cluster: { 'certificate-authority-data': ca.data, ...cluster },
    userName: 'u',
    user,
  };
  return JSON.stringify(documentOf(entry));
}

async function saved(t: ExecutionContext, text: string) {
  const path = `${await scratchFolder(t)}/file`;
  await writeFile(path, text);
  return path;
}

const byFile = (kubeConfigPath: string, tlsBootstrapToken?: string) => ({
  file: { kubeConfigPath },
  tlsBootstrapToken,
});

/** A web server, and a host that trusts it. */
async function site(t: ExecutionContext, reply: (path: string) => Reply, signer = webCa) {
  const env = { SSL_CERT_FILE: await saved(t, webCa.pem) };
  const host = createHost({ ...createHost(), facts: async () => ({ ...(await createHost().facts()), env }) });
  return { ...(await httpsServer(t, signer, ({ url = '' }) => reply(url))), host };
}

test("an https file's credentials are used, and the cluster tells its present address", async (t) => {
  const api = await httpsServer(t, ca, () => published(ca.data));
  const { url, host } = await site(t, () => ({ body: kubeconfig({ server: api.url }, { token: 'from-file' }) }));
  t.like(await discovered(byFile(url), { host }), {
    cluster: { server: 'https://api.test:6443' },
    user: { token: 'from-file' },
  });
  t.like(api.requests, [{ authorization: 'Bearer from-file' }]);
});

test('an https file without credentials needs a token, and no anonymous access', async (t) => {
  const api = await httpsServer(t, ca, () => ({ status: 401 }));
  const { url, host } = await site(t, () => ({ body: kubeconfig({ server: api.url }) }));
  t.like(await discovered(byFile(url, TOKEN), { host }), { cluster: { server: api.url }, user: { token: TOKEN } });
  await t.throwsAsync(discovered(byFile(url), { host }), { code: 'no-credentials' });
});

test("a URL's login is sent to its own server only, and is not shown", async (t) => {
  const elsewhere = await site(t, () => ({ status: 404 }));
  const { endpoint, host, requests } = await site(t, (path) => ({
    status: 302,
    headers: { location: path === '/b' ? elsewhere.url : '/b' },
  }));
  const attempt = discovered(byFile(`HTTPS://me:hunter%402@${endpoint}/a?signature=hunter`), { host });
  t.notRegex(JSON.stringify(await t.throwsAsync(attempt, { message: /answered 404/ })), /hunter/);
  const login = `Basic ${btoa('me:hunter@2')}`;
  t.like(requests, [{ authorization: login }, { authorization: login }]);
  t.deepEqual(
    elsewhere.requests.map(({ authorization }) => authorization),
    [undefined],
  );
});

test('a file is taken neither from an unknown server nor over plain http', async (t) => {
  const unknown = await site(t, () => ({}), ca);
  await t.throwsAsync(discovered(byFile(unknown.url), unknown), { code: 'untrusted-server' });
  const plain = await scriptedApi(t, [{}]);
  const { url, host } = await site(t, () => ({ status: 302, headers: { location: plain.url } }));
  await t.throwsAsync(discovered(byFile(url), { host }), { message: /answered 302/ });
  t.deepEqual([unknown.requests, plain.requests], [[], []]);
});

test("no credential is sent, and no CA taken, where the file's CA does not vouch for the server", async (t) => {
  const stranger = await httpsServer(t, webCa, () => published(webCa.data));
  const plain = await scriptedApi(t, [published(webCa.data)]);
  for (const [code, cluster] of [
    ['untrusted-server', { server: stranger.url }],
    ['invalid-kubeconfig', { server: stranger.url, 'insecure-skip-tls-verify': true }],
    ['invalid-kubeconfig', { server: plain.url, 'insecure-skip-tls-verify': true }],
    ['invalid-kubeconfig', { server: plain.url }],
    ['invalid-kubeconfig', { server: stranger.url, 'certificate-authority-data': '' }],
  ] as const) {
    await t.throwsAsync(discovered(byFile(await saved(t, kubeconfig(cluster, { token: TOKEN })))), { code });
  }
  t.deepEqual([stranger.requests, plain.requests], [[], []]);
});

test('an API server error is not reported as a missing cluster-info', async (t) => {
  const api = await httpsServer(t, ca, () => ({ status: 500 }));
  const path = await saved(t, kubeconfig({ server: api.url }));
  await t.throwsAsync(discovered(byFile(path, TOKEN), { timeout: 3_000 }), { code: 'api-unavailable' });
});

test('a location that is no https URL is refused with the config', (t) => {
  for (const kubeConfigPath of ['http://a.test/f', 'https://', 'https://a.test:port/f'])
    t.throws(() => validateConfig({ join: { discovery: { file: { kubeConfigPath } } } }), { code: 'invalid-config' });
});
