import test from 'ava';
import { redact } from '../../../lib/effects/redact.js';

for (const [text, shown] of [
  ['use abcdef.0123456789abcdef.', 'use abcdef.(hidden).'],
  ['http://me:p@ss@proxy.test:3128', 'http://me:(hidden)@proxy.test:3128'],
  ['- name: HTTPS_PROXY\n  value: me:pw@proxy.test', '- name: HTTPS_PROXY\n  value: me:(hidden)@proxy.test'],
  ['    client-key-data: QUJD', '    client-key-data: (hidden)'],
  ['-----BEGIN EC PRIVATE KEY-----\nQUJD\n-----END EC PRIVATE KEY-----\n', '(hidden)\n'],
  ['- name: DB_PASSWORD\n  value: pw', '- name: DB_PASSWORD\n  value: (hidden)'],
  ['- name: client-secret\n  value: pw', '- name: client-secret\n  value: (hidden)'],
  ['[{"name":"db-password","value":"p\\"w"}]', '[{"name":"db-password","value":"(hidden)"}]'],
  ['https://[fd00::1]:6443/a@b', 'https://[fd00::1]:6443/a@b'],
  ['master.kubernetescluste.test', 'master.kubernetescluste.test'],
]) {
  test(`${JSON.stringify(text)} is shown as ${JSON.stringify(shown)}`, (t) => t.is(redact(text), shown));
}
