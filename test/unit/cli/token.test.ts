import { writeFile } from 'node:fs/promises';
import test from 'ava';
import { documentOf } from '../../../lib/model/kubeconfig/document.js';
import { authority, httpsServer } from '../discovery/support.js';
import { scratch, TOKEN, tkadm } from './support.js';

test('token create prints only the token, or one line that joins', async (t) => {
  const ca = await authority();
  const { url, endpoint } = await httpsServer(t, ca, ({ method }) => ({ status: method === 'POST' ? 201 : 404 }));
  const path = `${await scratch(t)}/admin.conf`;
  const cluster = { server: url, 'certificate-authority-data': ca.data };
  await writeFile(path, JSON.stringify(documentOf({ clusterName: 'c', cluster, userName: 'u', user: {} })));
  const create = async (...args: string[]) => (await tkadm('--kubeconfig', path, 'token', 'create', ...args)).stdout;
  t.regex(await create(), /^[a-z\d]{6}\.[a-z\d]{16}\n$/);
  t.is(
    await create(TOKEN, '--print-join-command'),
    `tkadm join ${endpoint} --token ${TOKEN} --discovery-token-ca-cert-hash ${ca.pin}\n`,
  );
});
