import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { V1ConfigMap, V1Service } from '@kubernetes/client-node';
import { createKubeconfig, createToken, deleteToken, listTokens, type PhaseContext, type RunOptions, run } from 'tkadm';
import { fetchKubeletConfig, fetchKubeProxyConfig } from 'tkadm/componentconfigs';
import { builtInScope } from '../../lib/model/objects/built-in.js';
import { collectionPath } from '../../lib/model/objects/refs.js';
import { eventually, programTest, runCommand } from '../hosts/index.js';
import { definition, hurriedClock, object } from '../support/manifests.js';
import { SELF_CONTAINED, scratchFolder } from '../support/scratch.js';
import { folder, shared } from '../support/shared-plane.js';

/** Runs a phase against the shared API server, and returns its changes. */
async function phase(work: (context: PhaseContext) => Promise<unknown>, options: RunOptions = {}) {
  const phases = [{ name: 'mine', summary: '', run: async (context: PhaseContext) => void (await work(context)) }];
  const { kubeconfig } = await shared();
  const { changes } = await run(phases, { root: folder, config: SELF_CONTAINED, kubeconfig, ...options });
  return changes.map(({ action, target }) => `${action} ${target}`);
}

async function asToken(token: string) {
  const { server, stateDirectory } = await shared();
  const caCertificate = await readFile(join(stateDirectory, 'etc/kubernetes/pki/ca.crt'), 'utf8');
  return createKubeconfig({ server, caCertificate, userName: 'joiner', credentials: { token } });
}

const ref = (name: string, namespace = 'default') => ({ apiVersion: 'v1', kind: 'ConfigMap', name, namespace });
function configMap(name: string, data: Record<string, string>, namespace = 'default') {
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, namespace }, data };
}

programTest("each write policy changes only what it should, whatever the server's defaults", async (t) => {
  const service = {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name: 'web', namespace: 'default' },
    spec: { ports: [{ port: 80 }] },
  };
  t.deepEqual(await phase(({ cluster }) => cluster.ensure<V1Service>(service)), ['create Service default/web']);
  t.deepEqual(await phase(({ cluster }) => cluster.ensure<V1Service>(service)), []);
  await phase(async ({ cluster }) => {
    await cluster.ensure(configMap('policies', { a: '1' }));
    t.deepEqual((await cluster.ensure(configMap('policies', { b: '2' }), { policy: 'create' })).data, { a: '1' });
    t.deepEqual((await cluster.ensure(configMap('policies', { b: '2' }))).data, { a: '1', b: '2' });
    t.deepEqual((await cluster.ensure(configMap('policies', { c: '3' }), { policy: 'replace' })).data, { c: '3' });
  });
  t.deepEqual(await phase(({ cluster }) => cluster.remove(ref('policies')), { dryRun: true }), [
    'delete ConfigMap default/policies',
  ]);
  await phase(async ({ cluster }) =>
    t.deepEqual([await cluster.remove(ref('policies')), await cluster.remove(ref('policies'))], [true, false]),
  );
});

programTest('a list in a dry run shows what the same list shows after the real writes', async (t) => {
  const object = (kind: string, namespace: string, name: string, labels = {}, rest = {}) => ({
    apiVersion: 'v1',
    kind,
    metadata: { namespace, name, labels: { listed: 'yes', ...labels } },
    ...rest,
  });
  await phase(async ({ cluster }) => {
    for (const name of ['kept', 'removed', 'leaves', 'remade'])
      await cluster.ensure(object('ConfigMap', 'default', name, { tier: 'a' }));
    await cluster.ensure(object('ConfigMap', 'default', 'enters', { tier: 'b' }));
  });
  const labelSelectors = [
    'tier=a',
    'tier == b',
    'tier!=a',
    'tier',
    '!tier',
    'tier in (a, c)',
    'tier notin (a,c)',
    'rank>1',
    'rank<1',
  ];
  const fieldSelectors = ['metadata.name=added', 'metadata.name!=added,metadata.namespace==default'];
  const queries = [
    ...labelSelectors.map((selector) => ({ labelSelector: `listed,${selector}` })),
    ...fieldSelectors.map((fieldSelector) => ({ fieldSelector })),
    ...['default', 'kube-public', 'kube-system'].map((namespace) => ({ namespace })),
    ...['type=Opaque', 'type!=Opaque', 'type=a\\,b'].map((fieldSelector) => ({ kind: 'Secret', fieldSelector })),
  ];
  async function listsAfterWrites(dryRun: boolean) {
    const lists: Record<string, string[]> = {};
    await phase(
      async ({ cluster }) => {
        await cluster.ensure(object('ConfigMap', 'default', 'added', { tier: 'a', rank: '2' }));
        await cluster.ensure(object('ConfigMap', 'kube-public', 'added'));
        await cluster.ensure(object('Secret', 'default', 'kept'));
        await cluster.ensure(object('Secret', 'default', 'typed', {}, { type: 'a,b' }));
        await cluster.update(ref('leaves'), () => ({ metadata: { labels: { tier: null } } }));
        await cluster.update(ref('enters'), () => ({ metadata: { labels: { tier: 'a' } }, data: { new: '1' } }));
        for (const name of ['removed', 'remade']) await cluster.remove(ref(name));
        await cluster.ensure(object('ConfigMap', 'default', 'remade', { tier: 'c' }));
        for (const query of queries) {
          const items = await cluster.list<V1ConfigMap>({
            apiVersion: 'v1',
            kind: 'ConfigMap',
            labelSelector: 'listed',
            ...query,
          });
          lists[JSON.stringify(query)] = items.map(
            ({ metadata, data }) => `${metadata?.namespace}/${metadata?.name}${data?.new ?? ''}`,
          );
        }
      },
      { dryRun },
    );
    return lists;
  }
  const rehearsed = await listsAfterWrites(true);
  t.deepEqual(rehearsed['{"labelSelector":"listed,tier=a"}'], ['default/added', 'default/enters1', 'default/kept']);
  t.deepEqual(rehearsed, await listsAfterWrites(false));
});

programTest('updates at the same time lose nothing, and a watch sees them', async (t) => {
  await phase(async ({ cluster }) => {
    await cluster.ensure(configMap('counter', { count: '0' }));
    const until = (map?: V1ConfigMap) => map?.data?.count === '5' || `it is ${map?.data?.count}`;
    const watch = cluster.waitFor(ref('counter'), { what: 'five', timeout: 20_000, until });
    const add = () =>
      cluster.update<V1ConfigMap>(ref('counter'), ({ data }) => ({ data: { count: `${Number(data?.count) + 1}` } }));
    await Promise.all([watch, add(), add(), add(), add(), add()]);
    const never = cluster.waitFor(ref('counter'), { what: 'six', timeout: 100, until: () => 'it is five' });
    await t.throwsAsync(never, { code: 'timeout', message: /six: it is five/ });
  });
});

programTest('a 404 is nothing, and a 403 is an error', async (t) => {
  await phase(async ({ cluster }) => t.is(await cluster.get(ref('none')), undefined));
  const kubeconfig = await (await shared()).kubeconfigFor({ user: 'stranger' });
  await t.throwsAsync(
    phase(({ cluster }) => cluster.get(ref('none')), { kubeconfig }),
    { code: 'forbidden' },
  );
  await t.throwsAsync(fetchKubeletConfig({ kubeconfig }), { message: /kubelet-config/ });
});

programTest('a token is let in until it is deleted', async (t) => {
  const { kubeconfig } = await shared();
  const { token } = await createToken({ kubeconfig, ttl: '0s' });
  t.like(
    (await listTokens({ kubeconfig })).find((listed) => listed.token === token),
    { token, expires: undefined },
  );
  await t.throwsAsync(createToken({ kubeconfig, token }), { code: 'token-exists' });
  t.like(await fetchKubeletConfig({ kubeconfig: await asToken(token) }), { status: 'found' });
  await deleteToken({ kubeconfig, token });
  await t.throwsAsync(deleteToken({ kubeconfig, token }), { code: 'token-not-found' });

  // The API server remembers for ten seconds a token that it has let in, so this one is never used first.
  const unused = (await createToken({ kubeconfig })).token;
  await deleteToken({ kubeconfig, token: unused });
  const refused = async () =>
    fetchKubeletConfig({ kubeconfig: await asToken(unused) }).then(
      () => undefined,
      ({ code }) => code,
    );
  t.is(await eventually(refused, { timeout: 15_000 }), 'unauthorized');
});

programTest(
  'without kube-proxy, an administrator finds its config absent and a token finds it forbidden',
  async (t) => {
    const { kubeconfig, token = '' } = await shared();
    const limited = join(await scratchFolder(t), 'token.conf');
    await writeFile(limited, await asToken(token));
    const example = (path: string) => runCommand([process.execPath, 'dist/examples/component-configs.js', path]);
    t.is(await example(kubeconfig), 'kubelet: the cgroup driver is systemd\nkube-proxy: absent\nmesh: absent\n');
    t.is(await example(limited), 'kubelet: the cgroup driver is systemd\nkube-proxy: forbidden\nmesh: forbidden\n');
  },
);

programTest("kube-proxy's ConfigMap without its key is an error, and unknown fields come through", async (t) => {
  const { kubeconfig } = await shared();
  const store = (data: Record<string, string>) =>
    phase(({ cluster }) => cluster.ensure(configMap('kube-proxy', data, 'kube-system')));
  await store({ other: '' });
  await t.throwsAsync(fetchKubeProxyConfig({ kubeconfig }), { message: /config\.conf/ });
  const config = { apiVersion: 'kubeproxy.config.k8s.io/v1alpha1', kind: 'KubeProxyConfiguration', future: { x: 1 } };
  await store({ 'config.conf': JSON.stringify(config) });
  t.deepEqual(await fetchKubeProxyConfig({ kubeconfig }), { status: 'found', config });
});

programTest('each call finds the plural and the scope of a kind whose CRD was only just made', async (t) => {
  const redis = { apiVersion: 'kinds.test/v1', kind: 'Redis', name: 'r' };
  const work = async ({ cluster }: PhaseContext) => {
    t.deepEqual([await cluster.get(redis), await cluster.remove(redis)], [undefined, false]);
    const until = (found) => found?.spec.size === 2 || 'it is not';
    const waiting = cluster.waitFor(redis, { what: 'a size of 2', timeout: 20_000, until });
    await cluster.ensure(definition('kinds.test', 'Redis', 'redis'));
    await cluster.ensure(definition('kinds.test', 'Goose', 'geese', { scope: 'Cluster' }));
    await cluster.ensure(object('kinds.test/v1', 'Redis', 'r', { spec: { size: 1 } }));
    await cluster.ensure(object('kinds.test/v1', 'Redis', 'kube-public/r'), { plural: 'redis' });
    await cluster.ensure(object('kinds.test/v1', 'Goose', 'ignored/g'));
    await cluster.update(redis, () => ({ spec: { size: 2 } }));
    await waiting;
    t.is((await cluster.list(redis)).length, 2);
    t.is((await cluster.list({ ...redis, kind: 'Goose', namespace: 'ignored' })).length, 1);
    t.is(await cluster.get({ ...redis, plural: 'others', namespace: 'default' }), undefined);
    t.true(await cluster.remove(redis));
  };
  const rehearsed = await phase(work, { dryRun: true });
  t.deepEqual(rehearsed.slice(2), [
    'create Redis default/r',
    'create Redis kube-public/r',
    'create Goose g',
    'update Redis default/r',
    'delete Redis default/r',
  ]);
  t.deepEqual(await phase(work), rehearsed);
});

programTest('an unknown kind is an error that names the nearest, and in a dry run a warning', async (t) => {
  const ensure = ({ cluster }: PhaseContext) => cluster.ensure(object('v1', 'Configmap', 'default/a'));
  const { hint } = await t.throwsAsync(phase(ensure, { clock: hurriedClock() }), {
    code: 'unknown-kind',
    message: /Configmap in v1/,
  });
  t.regex(hint, /It serves ConfigMap in v1/);
  const kinds: string[] = [];
  await phase(ensure, { dryRun: true, onEvent: ({ kind }) => kinds.push(kind) });
  t.true(kinds.includes('warning') && kinds.includes('change'));
});

programTest('the table of built-in kinds agrees with the API server', async (t) => {
  await phase(async ({ cluster }) => {
    const known = (await cluster.storedKinds()).filter(builtInScope);
    t.true(known.length > 40);
    for (const { plural, namespaced, ...type } of known) {
      t.is(builtInScope(type) === 'namespaced', namespaced, type.kind);
      t.is(collectionPath(type), collectionPath({ ...type, plural }));
    }
  });
});
