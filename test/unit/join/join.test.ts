import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join as joinPath } from 'node:path';
import test, { type ExecutionContext } from 'ava';
import { dumpYaml } from '../../../lib/base/yaml/dump.js';
import { type Config, run } from '../../../lib/index.js';
import { documentOf, type KubeconfigEntry } from '../../../lib/model/kubeconfig/document.js';
import { join } from '../../../phases/index.js';
import { scratch } from '../cli/support.js';
import { document } from '../config/support.js';
import { authority, httpsServer, type Reply, TOKEN } from '../discovery/support.js';

const nodeRegistration = { name: 'n2', criSocket: 'unix:///none.sock' };
const STORED: Record<string, object> = {
  'kubeadm-config': { ClusterConfiguration: document('Cluster', 'kubernetesVersion: v1.34.3') },
  'kubelet-config': { kubelet: 'apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration' },
};

/** A scratch root, and a cluster that has only the required ConfigMaps. `fault` may answer for any object. */
async function setUp(t: ExecutionContext, fault?: (name: string) => Reply | undefined) {
  const [root, ca] = await Promise.all([scratch(t), authority()]);
  const { url } = await httpsServer(t, ca, (request) => {
    const name = request.url?.split('/').at(-1) ?? '';
    return fault?.(name) ?? (STORED[name] ? { body: { data: STORED[name] } } : { status: 404 });
  });
  async function kubeconfigAt(path: string, user: KubeconfigEntry['user'] = { token: TOKEN }): Promise<string> {
    const cluster = { server: url, 'certificate-authority-data': ca.data };
    const file = joinPath(root, path);
    await mkdir(dirname(file), { recursive: true });
    await writeFile(file, dumpYaml(documentOf({ clusterName: 'c', userName: 'u', cluster, user })));
    return file;
  }
  return { root, url, kubeconfigAt };
}

function byFile(kubeConfigPath: string): Config {
  return { join: { nodeRegistration, discovery: { file: { kubeConfigPath } } } };
}

test("a dry run names the kubelet's first kubeconfig, and shows none of it", async (t) => {
  const { root, kubeconfigAt } = await setUp(t);
  const user = { token: TOKEN, 'auth-provider': { name: 'none', config: { login: 'S3cret' } } };
  const config = byFile(await kubeconfigAt('discovery.conf', user));
  const { changes } = await run(join, { root, config, only: 'kubelet-start', dryRun: true });
  t.true(changes.some(({ target }) => target.endsWith('bootstrap-kubelet.conf')));
  t.notRegex(JSON.stringify(changes), /S3cret/);
});

test("a temporary 401 for tkadm's own ConfigMap is retried, and its 403 is not", async (t) => {
  let reads = 0;
  const { root, kubeconfigAt } = await setUp(t, (name) =>
    name === 'tkadm-config' ? { status: ++reads === 1 ? 401 : 403 } : undefined,
  );
  await run(join, { root, config: byFile(await kubeconfigAt('discovery.conf')), only: 'kubelet-start', dryRun: true });
  t.is(reads, 2);
});

const UNDISCOVERED: Config = {
  join: { nodeRegistration, controlPlane: { localAPIEndpoint: { advertiseAddress: '192.0.2.12' } } },
};

for (const only of [
  'control-plane-prepare/control-plane',
  'etcd-join',
  'control-plane-join',
  'control-plane-join/etcd',
  'control-plane-join/mark-control-plane',
]) {
  test(`without discovery, ${only} finds the cluster by admin.conf`, async (t) => {
    // An external etcd leaves the etcd phases nothing to connect to.
    const etcd = 'etcd: { external: { endpoints: ["http://127.0.0.1:2379"] } }';
    const data = { ClusterConfiguration: document('Cluster', `kubernetesVersion: v1.34.3\n${etcd}`) };
    const { root, url, kubeconfigAt } = await setUp(t, (name) =>
      name === 'kubeadm-config' ? { body: { data } } : undefined,
    );
    const options = { root, config: UNDISCOVERED, only, dryRun: true };
    await t.throwsAsync(run(join, options), { code: 'missing-kubeconfig', message: /admin\.conf/ });
    await kubeconfigAt('etc/kubernetes/admin.conf');
    t.like(await run(join, options), { server: url, role: 'control-plane' });
  });
}

test("the kubelet's credentials never come from admin.conf", async (t) => {
  const { root, kubeconfigAt } = await setUp(t);
  await kubeconfigAt('etc/kubernetes/admin.conf');
  for (const only of [undefined, 'kubelet-start', 'control-plane-prepare'])
    await t.throwsAsync(run(join, { root, config: UNDISCOVERED, only, dryRun: true }), { code: 'invalid-config' });
});
