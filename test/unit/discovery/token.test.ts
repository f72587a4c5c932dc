import test from 'ava';
import type { TkadmEvent } from '../../../lib/index.js';
import { scriptedApi } from '../../support/scripted-api.js';
import { authority, discovered, HOUR, httpsServer, published, skippingClock, TOKEN } from './support.js';

const [ca, other] = await Promise.all([authority(), authority('other')]);
const OTHER_TOKEN = 'zzzzzz.0123456789abcdef';

const byToken = (apiServerEndpoint: string, caCertHashes = [ca.pin], token = TOKEN) => ({
  bootstrapToken: { token, apiServerEndpoint, caCertHashes, unsafeSkipCAVerification: caCertHashes.length === 0 },
});

test('cluster-info is fetched twice, and no credential is sent', async (t) => {
  const { endpoint, requests } = await httpsServer(t, ca, () => published(ca.data));
  t.like(await discovered(byToken(endpoint)), {
    cluster: { server: 'https://api.test:6443', 'certificate-authority-data': ca.data },
    user: { token: TOKEN },
  });
  t.is(requests.length, 2);
  for (const { url, authorization, hasCertificate, headers } of requests) {
    t.deepEqual([authorization, hasCertificate], [undefined, false]);
    t.notRegex(url + headers, /abcdef/);
  }
});

test('a wrong pin or secret fails on the first answer, and the error holds no secret', async (t) => {
  const { endpoint, requests } = await httpsServer(t, ca, () => published(ca.data));
  await t.throwsAsync(discovered(byToken(endpoint, [other.pin])), { code: 'ca-pin-mismatch' });
  const wrong = byToken(endpoint, [ca.pin], 'abcdef.9999999999999999');
  t.notRegex(JSON.stringify(await t.throwsAsync(discovered(wrong), { code: 'wrong-token-secret' })), /9999999/);
  t.is(requests.length, 2);
});

test('without a pin, the signature must still be right', async (t) => {
  const { endpoint } = await httpsServer(t, ca, () => published(ca.data));
  await t.notThrowsAsync(discovered(byToken(endpoint, [])));
  await t.throwsAsync(discovered(byToken(endpoint, [], 'abcdef.9999999999999999')), { code: 'wrong-token-secret' });
});

test("a true cluster-info from a server without that CA's certificate is refused", async (t) => {
  const { endpoint, requests } = await httpsServer(t, other, () => published(ca.data));
  await t.throwsAsync(discovered(byToken(endpoint)), { code: 'untrusted-server' });
  t.is(requests.length, 1);
});

test('bytes that change between the two fetches are refused', async (t) => {
  const { endpoint } = await httpsServer(t, ca, (_, number) =>
    published(ca.data, [TOKEN], `https://api${number}.test`),
  );
  await t.throwsAsync(discovered(byToken(endpoint)), { code: 'untrusted-server', message: /another after/ });
});

test('either CA of a bundle may match, by a pin in upper case too, and the whole bundle is kept', async (t) => {
  const bundle = btoa(other.pem + ca.pem);
  const { endpoint } = await httpsServer(t, ca, () => published(bundle));
  for (const pins of [[other.pin], [`sha256:${'0'.repeat(64)}`, ca.pin.toUpperCase()]])
    t.is((await discovered(byToken(endpoint, pins))).cluster['certificate-authority-data'], bundle);
});

test("a certificate that is not valid yet is blamed on this host's clock, which may still be set right", async (t) => {
  const { endpoint } = await httpsServer(t, ca, () => published(ca.data), 2.5 * HOUR);
  await t.throwsAsync(discovered(byToken(endpoint)), {
    code: 'clock-skew',
    message: /^Gave up.*clock is 2h\S+ behind/,
  });
});

test('a skew that the certificate covers is a warning', async (t) => {
  const { endpoint } = await httpsServer(t, ca, () => published(ca.data), -HOUR / 6);
  const events: TkadmEvent[] = [];
  await discovered(byToken(endpoint), { onEvent: (event) => events.push(event) });
  t.regex(JSON.stringify(events.filter(({ kind }) => kind === 'warning')), /clock is 10m\S* ahead of/);
});

for (const [code, reply] of [
  ['unknown-token', published(ca.data, [OTHER_TOKEN])],
  ['anonymous-refused', { status: 401 }],
  ['api-not-up', { status: 403 }],
  ['not-an-api-server', { status: 404, body: '<html>' }],
] as const) {
  test(`${code} is named once within 20 seconds, and waited for until the timeout`, async (t) => {
    const clock = skippingClock();
    const { endpoint } = await httpsServer(t, ca, () => (clock.elapsed() < 50_000 ? reply : published(ca.data)));
    const warnedAt: number[] = [];
    const onEvent = (event: TkadmEvent) => event.kind === 'warning' && event.hint && warnedAt.push(clock.elapsed());
    await discovered(byToken(endpoint), { clock, onEvent });
    t.deepEqual(
      warnedAt.map((time) => time < 20_000),
      [true],
    );

    const never = await httpsServer(t, ca, () => reply);
    await t.throwsAsync(discovered(byToken(never.endpoint)), { code, message: /^Gave up after 60s/ });
  });
}

test('a short wait is shown, and brings no warning', async (t) => {
  const clock = skippingClock();
  const { endpoint } = await httpsServer(t, ca, () =>
    clock.elapsed() < 8_000 ? { status: clock.elapsed() < 4_000 ? 503 : 403 } : published(ca.data),
  );
  const kinds: string[] = [];
  await discovered(byToken(endpoint), { clock, onEvent: ({ kind }) => kinds.push(kind) });
  t.deepEqual(kinds, ['wait', 'wait', 'wait-end']);
});

test('a server that does not speak HTTPS is reported as not being an API server', async (t) => {
  const plain = await scriptedApi(t, [{}]);
  await t.throwsAsync(discovered(byToken(new URL(plain.url).host)), { code: 'not-an-api-server' });
});
