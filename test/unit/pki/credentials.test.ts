import { X509Certificate } from 'node:crypto';
import test from 'ava';
import { formatExpiration } from '../../../cli/commands/certs-expiration.js';
import { createHost, generateCertificateKey, mergeConfig } from '../../../lib/index.js';
import {
  checkExpiration,
  createUserKubeconfig,
  generateSigningRequests,
  renewCertificates,
} from '../../../phases/index.js';
import { credentialsIn, DAY, daysAhead, handshake, scratchNode } from './support.js';

test('expiration shows expired, missing and externally managed certificates', async (t) => {
  const node = scratchNode(t);
  const made = new Date('2030-01-02T03:04:05Z');
  const at = (days: number) => ({ ...daysAhead(0), now: () => new Date(made.getTime() + days * DAY) });
  await node.run({ clock: at(0) });
  node.remove('super-admin.conf', 'pki/front-proxy-ca.key');
  const report = await checkExpiration({ ...node.options, clock: at(366) });
  t.is(report.certificates.length, 11);
  t.like(report.certificates[0], { name: 'admin.conf', expirationDate: '2031-01-02T03:04:05Z', residualTime: -86_400 });
  const table = formatExpiration(report);
  t.regex(table, /^front-proxy-client +Jan 02, 2031 03:04 UTC +<invalid> +front-proxy-ca +yes$/m);
  t.regex(table, /^!MISSING! super-admin.conf$/m);
  t.regex(table, /^ca +Dec 31, 2039 03:04 UTC +8y +no$/m);
});

test('renewal revives expired certificates with their names and algorithm, with no config and no API server', async (t) => {
  const node = scratchNode(t, {
    cluster: { controlPlaneEndpoint: '127.0.0.1:1', apiServer: { certSANs: ['old.test'] } },
  });
  await node.run({ clock: daysAhead(-400) });
  const [old, oldAdmin] = [node.certificate('apiserver'), node.kubeconfig('admin')];
  const api = () => ({ ...node.pair('apiserver'), ca: oldAdmin.ca });
  await t.throwsAsync(handshake(api(), oldAdmin), { code: 'CERT_HAS_EXPIRED' });
  node.remove('super-admin.conf', 'pki/front-proxy-ca.key', 'pki/etcd/peer.key');

  const { certificates } = await renewCertificates({ ...node.options, config: { init: node.options.config.init } });
  t.deepEqual(
    certificates.filter(({ status }) => status !== 'renewed'),
    [
      { name: 'front-proxy-client', status: 'external' },
      { name: 'super-admin.conf', status: 'missing' },
    ],
  );
  t.is(await handshake(api(), node.kubeconfig('admin'), 'old.test'), 'kubernetes-admin');
  t.is(node.certificate('apiserver').subjectAltName, old.subjectAltName);
  t.not(node.kubeconfig('admin').key, oldAdmin.key);
  for (const key of [node.kubeconfig('admin').key, node.read('pki/etcd/peer.key')]) t.regex(key, /BEGIN EC/);
});

test('a renewal that is cut off at any write leaves every pair matching', async (t) => {
  const node = scratchNode(t);
  await node.run();
  const real = createHost();
  for (let allowed = 0; allowed < 11; allowed += 1) {
    let left = allowed;
    const host = createHost({
      ...real,
      writeFile: (...args) => (left-- > 0 ? real.writeFile(...args) : Promise.reject(new Error('cut'))),
    });
    await t.throwsAsync(renewCertificates({ ...node.options, host }), { code: 'unwritable-file' });
    t.deepEqual((await node.run()).changes, []);
  }
});

test('a wrong name, an expired CA, a damaged file or a dry run renews nothing', async (t) => {
  const node = scratchNode(t);
  await node.run();
  node.write('scheduler.conf', '');
  const before = node.files();
  const names = ['apiserver'];
  await t.throwsAsync(renewCertificates({ ...node.options, names: [...names, 'ca'] }), { code: 'unknown-certificate' });
  await t.throwsAsync(renewCertificates({ ...node.options, names, clock: daysAhead(4000) }), {
    code: 'expired-certificate',
  });
  await t.throwsAsync(renewCertificates(node.options), { message: /scheduler\.conf is empty/ });
  await renewCertificates({ ...node.options, names, dryRun: true });
  t.deepEqual(node.files(), before);
});

test('openssl signs the requests, and the result passes as the work of an external CA', async (t) => {
  const node = scratchNode(t);
  await node.run({ only: 'certs/ca' });
  t.is((await generateSigningRequests(node.options)).requests.length, 12);
  const admin = node.read('admin.conf');
  await generateSigningRequests(node.options);
  t.is(node.read('admin.conf'), admin);
  const sign = (name: string) =>
    node.openssl(`x509 -req -in ${name}.csr -CA ca.crt -CAkey ca.key -copy_extensions copy`);
  node.write('pki/apiserver.crt', sign('apiserver'));
  const cert = sign('../admin.conf');
  node.remove('pki/ca.key');
  await node.run({ only: 'certs/apiserver' });
  t.deepEqual(node.warnings, []);
  t.is(new X509Certificate(cert).subject, 'O=kubeadm:cluster-admins\nCN=kubernetes-admin');
  const ca = node.read('pki/ca.crt');
  t.is(
    await handshake({ ...node.pair('apiserver'), ca }, { ...node.kubeconfig('admin'), cert, ca }),
    'kubernetes-admin',
  );
});

test("a user's kubeconfig holds a working certificate, or a token", async (t) => {
  const node = scratchNode(t);
  await node.run();
  const config = mergeConfig(node.options.config, { cluster: { controlPlaneEndpoint: 'api.test' } });
  const options = { ...node.options, config, clientName: 'zoë: "x"' };
  const user = credentialsIn(
    await createUserKubeconfig({ ...options, organizations: ['b', 'a'], validityPeriod: '1h' }),
  );
  const { validFrom, validTo, subject } = new X509Certificate(user.cert);
  t.is(user.server, 'https://api.test:6443');
  t.is(Date.parse(validTo) - Date.parse(validFrom), 65 * 60_000);
  t.regex(subject, /^O=a \+ O=b\n/);
  t.is(await handshake({ ...node.pair('apiserver'), ca: user.ca }, user), options.clientName);
  await t.throwsAsync(createUserKubeconfig({ ...options, validityPeriod: '-1h' }), { code: 'invalid-config' });

  node.remove('pki/ca.key');
  await t.throwsAsync(createUserKubeconfig(options), { code: 'external-ca' });
  t.like(credentialsIn(await createUserKubeconfig({ ...options, token: 'abc' })), {
    token: 'abc',
    key: '',
    ca: user.ca,
  });
});

test('a certificate key is 32 new bytes in hex', (t) => {
  t.regex(generateCertificateKey(), /^[\da-f]{64}$/);
  t.not(generateCertificateKey(), generateCertificateKey());
});
