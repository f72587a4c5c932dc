import { KubeConfig } from '@kubernetes/client-node';
import test from 'ava';
import { documentOf } from '../../../lib/model/kubeconfig/document.js';
import { credentialsOf } from '../../../lib/ports/cluster/credentials.js';
import { plainKubeconfig } from '../../../lib/ports/cluster/kubeconfig-object.js';

const entryOf = (cluster: object, user: object) => ({
  clusterName: 'cluster',
  userName: 'user',
  cluster: { server: 'https://api.test:6443/', ...cluster },
  user,
});

test('a certificate or a token gives the same credentials as through the Kubernetes client', async (t) => {
  const pair = { 'client-certificate-data': btoa('certificate'), 'client-key-data': btoa('key') };
  const clusters = [
    { 'certificate-authority-data': btoa('ca'), 'tls-server-name': 'other.test' },
    { 'insecure-skip-tls-verify': true },
    { 'insecure-skip-tls-verify': 'false' },
  ];
  for (const cluster of clusters) {
    for (const user of [pair, { token: 'secret' }, { ...pair, token: 'secret' }, {}]) {
      const entry = entryOf(cluster, user);
      const client = new KubeConfig();
      client.loadFromString(JSON.stringify(documentOf(entry)));
      t.deepEqual(await credentialsOf(plainKubeconfig(entry), undefined), await credentialsOf(client, undefined));
    }
  }
});

test('plugins, passwords, impersonation, proxies and plain HTTP are left to the Kubernetes client', (t) => {
  for (const user of [{ exec: {} }, { 'auth-provider': {} }, { username: 'a' }, { token: 'secret', as: 'b' }])
    t.is(plainKubeconfig(entryOf({}, user)), undefined);
  for (const cluster of [{ 'proxy-url': 'http://proxy.test' }, { server: 'http://api.test' }])
    t.is(plainKubeconfig(entryOf(cluster, { token: 'secret' })), undefined);
});
