import test, { type ExecutionContext } from 'ava';
import { redact } from '../../../lib/base/effects/redact.js';
import { dumpYaml } from '../../../lib/base/yaml/dump.js';

for (const [text, shown] of [
  ['use abcdef.0123456789abcdef.', 'use abcdef.(hidden).'],
  ['http://me:p@ss@proxy.test:3128', 'http://me:(hidden)@proxy.test:3128'],
  ['- name: HTTPS_PROXY\n  value: me:pw@proxy.test', '- name: HTTPS_PROXY\n  value: me:(hidden)@proxy.test'],
  ['    client-key-data: QUJD', '    client-key-data: (hidden)'],
  ['-----BEGIN EC PRIVATE KEY-----\nQUJD\n-----END EC PRIVATE KEY-----\n', '(hidden)\n'],
  ['- name: DB_PASSWORD\n  value: pw', '- name: DB_PASSWORD\n  value: (hidden)'],
  ['- name: client-secret\n  value: pw', '- name: client-secret\n  value: (hidden)'],
  ['[{"name":"db-password","value":"p\\"w"}]', '[{"name":"db-password","value":"(hidden)"}]'],
  ['https_proxy=http://u:a/b@p:3128 is set', 'https_proxy=http://u:(hidden)@p:3128 is set'],
  ['https://me@corp.test:pw@etcd.test', 'https://me@corp.test:(hidden)@etcd.test'],
  ['- token: |\n    a\n  ttl: 1h\n', '- token: (hidden)\n  ttl: 1h\n'],
  ['    refresh-token: a', '    refresh-token: (hidden)'],
  ['`a --db-password=pw` failed', '`a --db-password=(hidden) failed'],
  ['- name: tls-private-key-file\n  value: /a.key', '- name: tls-private-key-file\n  value: /a.key'],
  ['https://[fd00::1]:6443/a@b', 'https://[fd00::1]:6443/a@b'],
  ['master.kubernetescluste.test', 'master.kubernetescluste.test'],
]) {
  test(`${JSON.stringify(text)} is shown as ${JSON.stringify(shown)}`, (t) => t.is(redact(text), shown));
}

function assertHidden(t: ExecutionContext, items: unknown[]): void {
  const shown = redact(dumpYaml({ spec: { items, last: 'kept' } }));
  t.notRegex(shown, /S3/);
  t.regex(shown, /next\n {2}last: kept\n$/);
}

test("a proxy's password is hidden, whatever it and the user's name hold", (t) => {
  for (const login of ['alice@corp.test:S3', 'u:S3/S3', 'u:S3@S3', 'u:S3 #S3', 'S3']) {
    for (const scheme of ['http://', ''])
      assertHidden(t, [{ name: 'HTTPS_PROXY', value: `${scheme}${login}@proxy.test:3128` }, 'next']);
  }
});

test('all of a secret variable or flag is hidden, and nothing after it', (t) => {
  for (const value of ['S3', 'S3 S3', 'S3: "S3"', 'S3\n\n  S3\nS3\n', ' S3\nS3', '\nS3']) {
    for (const name of ['API_KEY', 'vault_token', 'AZURE_CREDENTIALS', 'oidc-client-secret'])
      assertHidden(t, [{ name, value }, 'next']);
    assertHidden(t, [`--oidc-client-secret=${value}`, 'next']);
  }
});

test('long texts take linear time', (t) => {
  const started = process.cpuUsage();
  for (const start of ['', 'name: ', 'name: A', 'name: A_PROXY\n  value: ', 'token: a', '- --', '://']) {
    for (const piece of ['-', '\n', ' ', 'KEY', '_proxy=', ':', '@', 'name: a', '- |\n'])
      redact(start + piece.repeat(100_000));
  }
  t.true(process.cpuUsage(started).user < 5_000_000);
});
