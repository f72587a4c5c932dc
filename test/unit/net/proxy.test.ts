import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import test from 'ava';
import { proxyFor } from '../../../lib/base/addresses/proxy.js';
import { withSession } from '../../../lib/engine/session.js';
import { scriptedApi } from '../../support/scripted-api.js';

for (const [url, noProxy, isProxied] of [
  ['https://192.0.2.5:6443', '', true],
  ['https://192.0.2.5:6443', 'a.test, 192.0.2.0/24', false],
  ['https://192.0.3.5:6443', '192.0.2.0/24', true],
  ['https://192.0.2.5:6443', '192.0.2.5:443', true],
  ['https://192.0.2.5:6443', '192.0.2.5:6443', false],
  ['https://[fd00::5]:6443', 'FD00:0::/64', false],
  ['https://[fd00::5]:6443', '[fd00::5]:6443', false],
  ['https://api.a.test', 'a.test', false],
  ['https://a.test', '.a.test', true],
  ['https://notata.test', 'a.test', true],
  ['https://a.test', '*', false],
  ['https://127.0.0.1:10257', '', false],
  ['https://localhost', '', false],
]) {
  test(`${url} with NO_PROXY="${noProxy}" goes ${isProxied ? 'through the proxy' : 'directly'}`, (t) => {
    t.is(
      proxyFor(new URL(url), { https_proxy: 'proxy.test:3128', NO_PROXY: noProxy }),
      isProxied ? 'http://proxy.test:3128' : undefined,
    );
  });
}

test("a request is tunnelled with the proxy's login, and a refusal does not show the password", async (t) => {
  const { url } = await scriptedApi(t, [{ body: 'through' }]);
  const proxy = createServer().on('connect', (request, client) => {
    if (request.headers['proxy-authorization'] !== `Basic ${btoa('me:p@ss')}`)
      return client.end('HTTP/1.1 407 No\r\n\r\n');
    const upstream = connect(Number(new URL(url).port), '127.0.0.1', () => client.write('HTTP/1.1 200 OK\r\n\r\n'));
    client
      .on('error', () => {})
      .pipe(upstream)
      .on('error', () => {})
      .pipe(client);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => proxy.close());
  const get = (login) =>
    withSession({}, ({ host }) =>
      host.http.request({ url, proxy: `http://${login}@127.0.0.1:${proxy.address().port}` }),
    );
  t.is(`${(await get('me:p%40ss')).body}`, '"through"');
  const { message } = await t.throwsAsync(get('me:hunter2'), { message: /407/ });
  t.notRegex(message, /hunter2/);
  await t.throwsAsync(get('me:100%'), { message: /407/ });
});
