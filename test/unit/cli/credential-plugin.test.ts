import { readFile, writeFile } from 'node:fs/promises';
import test from 'ava';
import { tryCommand } from '../../hosts/command.js';
import { programPath, programTest } from '../../hosts/index.js';
import { scriptedApi } from '../../support/scripted-api.js';
import { scratch, TKADM, tkadm } from './support.js';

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

programTest('a credential plugin is told in KUBERNETES_EXEC_INFO what kubeadm tells it', async (t) => {
  const { url } = await scriptedApi(t, [{ body: { items: [] } }]);
  const folder = await scratch(t);
  const apiVersion = 'client.authentication.k8s.io/v1';
  const extensions = [{ name: 'client.authentication.k8s.io/exec', extension: { audience: 'here' } }];
  // kubeadm asks for credentials only for an https server. That none answers there does not matter.
  const cluster = {
    server: url.replace('http', 'https'),
    'insecure-skip-tls-verify': true,
    'tls-server-name': 'api',
    extensions,
  };

  async function toldBy(program: string[], provideClusterInfo: boolean) {
    const told = `${folder}/told-${program.length}-${provideClusterInfo}`;
    const args = ['-c', `echo "$OWN $KUBERNETES_EXEC_INFO" >${told}; exit 1`];
    const exec = {
      apiVersion,
      command: 'sh',
      args,
      env: [{ name: 'OWN', value: 'own' }],
      interactiveMode: 'Never',
      provideClusterInfo,
    };
    const kubeconfig = {
      'current-context': 'c',
      contexts: [{ name: 'c', context: { cluster: 'c', user: 'u' } }],
      clusters: [{ name: 'c', cluster }],
      users: [{ name: 'u', user: { exec } }],
    };
    await writeFile(`${folder}/kubeconfig`, JSON.stringify(kubeconfig));
    await tryCommand([...program, 'token', 'list', `--kubeconfig=${folder}/kubeconfig`]);
    const [own, info] = (await readFile(told, 'utf8')).split(' ');
    return { own, info: JSON.parse(info) };
  }

  for (const provideClusterInfo of [false, true]) {
    const reference = await toldBy([await programPath('kubeadm')], provideClusterInfo);
    t.deepEqual(await toldBy([process.execPath, TKADM], provideClusterInfo), reference);
  }
});
