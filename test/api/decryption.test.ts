import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { startControlPlane } from 'tkadm/phases';
import { withSession } from '../../lib/engine/session.js';
import { describeStorage, readabilityWith } from '../../lib/model/hardening/decryption.js';
import { programTest, runCommand } from '../hosts/index.js';
import { linkPrograms } from '../support/programs.js';
import { scratchFolder } from '../support/scratch.js';

const CIPHERS = { secrets: 'secretbox', configmaps: 'aescbc', nodes: 'aesgcm' };

/** Each resource has a cipher of its own. `change` may alter a resource's providers. */
function encryption(change = (_resource: string, providers: object[]) => providers): string {
  const resources = Object.entries(CIPHERS).map(([resource, cipher]) => ({
    resources: [resource],
    providers: change(resource, [{ [cipher]: { keys: [{ name: 'first', secret: btoa('a'.repeat(32)) }] } }]),
  }));
  return JSON.stringify({ apiVersion: 'apiserver.config.k8s.io/v1', kind: 'EncryptionConfiguration', resources });
}

programTest('what a real API server has encrypted is readable only with the same provider, name and key', async (t) => {
  t.timeout(120_000);
  const folder = await scratchFolder(t);
  const [binDirectory, value] = [await linkPrograms(folder), join(folder, 'encryption.json')];
  await writeFile(value, encryption());
  const config = { cluster: { apiServer: { extraArgs: [{ name: 'encryption-provider-config', value }] } } };
  const plane = await startControlPlane({ binDirectory, config });
  t.teardown(plane.stop);
  const kubectl = [`${binDirectory}/kubectl`, `--kubeconfig=${plane.kubeconfig}`, `--cache-dir=${folder}`];
  const items = ['Secret', 'Node'].map((kind) => ({ apiVersion: 'v1', kind, metadata: { name: 'probe' } }));
  await runCommand([...kubectl, 'create', '-f', '-'], {
    input: JSON.stringify({ apiVersion: 'v1', kind: 'List', items }),
  });

  const [, port] = /--listen-client-urls=https:\/\/[\d.]+:(\d+)/.exec(
    await runCommand(['pgrep', '-af', `etcd .*${plane.stateDirectory}`]),
  );
  const stored = await withSession({ root: plane.stateDirectory }, async ({ etcd, host }) => {
    const [ca, cert, key] = await Promise.all(
      ['ca.crt', 'healthcheck-client.crt', 'healthcheck-client.key'].map((name) =>
        host.readText(`/etc/kubernetes/pki/etcd/${name}`),
      ),
    );
    const all = [];
    for await (const entry of etcd
      .using({ endpoints: [`https://127.0.0.1:${port}`], tls: { ca, cert, key } })
      .scan('/registry/'))
      all.push(entry);
    return all;
  });
  t.true(stored.length > 200, 'there is more than one page');
  t.is(new Set(stored.map(({ key }) => key)).size, stored.length);

  const unreadable = async (text?: string) => {
    const isReadable = await readabilityWith(text, '/registry/');
    return [...new Set(stored.filter((entry) => !isReadable(entry)).map(({ key }) => key.split('/')[2]))];
  };
  t.deepEqual(await unreadable(encryption()), []);
  t.deepEqual(await unreadable(encryption((_, providers) => [{ identity: {} }, ...providers])), []);
  for (const text of [
    undefined,
    '{ damaged',
    encryption().replaceAll('first', 'second'),
    encryption().replaceAll('YWFh', 'YmJi'),
  ])
    t.deepEqual(await unreadable(text), ['configmaps', 'minions', 'secrets']);
  t.deepEqual(
    await unreadable(encryption((resource, providers) => (resource === 'secrets' ? [{ identity: {} }] : providers))),
    ['secrets'],
  );
  // Service accounts were stored in the clear, and this names no provider for that.
  t.deepEqual(await unreadable(encryption().replace('["secrets"]', '["secrets","serviceaccounts"]')), [
    'serviceaccounts',
  ]);
  t.is(
    describeStorage(stored.find(({ key }) => key.includes('/minions/')).value),
    'encrypted by aesgcm with the key first',
  );
});
