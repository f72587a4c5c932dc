import { writeFile } from 'node:fs/promises';
import test from 'ava';
import { scriptedApi } from '../../support/scripted-api.js';
import { scratch, tkadm } from './support.js';

test("the bundle's part of the Kubernetes client runs a credential plugin", async (t) => {
  const seen: (string | undefined)[] = [];
  const { url } = await scriptedApi(t, [
    (response) => {
      seen.push(response.req.headers.authorization);
      response.end('{"items":[]}');
    },
  ]);
  const apiVersion = 'client.authentication.k8s.io/v1';
  const credential = JSON.stringify({ apiVersion, kind: 'ExecCredential', status: { token: 'from-plugin' } });
  const kubeconfig = {
    'current-context': 'c',
    contexts: [{ name: 'c', context: { cluster: 'c', user: 'u' } }],
    clusters: [{ name: 'c', cluster: { server: url, 'insecure-skip-tls-verify': true } }],
    users: [{ name: 'u', user: { exec: { apiVersion, command: 'echo', args: [credential] } } }],
  };
  const path = `${await scratch(t)}/kubeconfig`;
  await writeFile(path, JSON.stringify(kubeconfig));
  t.like(await tkadm('token', 'list', `--kubeconfig=${path}`), { code: 0, stderr: '' });
  t.deepEqual(seen, ['Bearer from-plugin']);
});
