// Cases that installers have got wrong, as far as they can be shown without a node.

import { X509Certificate } from 'node:crypto';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import test, { type ExecutionContext } from 'ava';
import { withSession } from '../../../lib/engine/session.js';
import { type Config, createHost, mergeConfig, run } from '../../../lib/index.js';
import { podProbe } from '../../../lib/node/diagnosis/health.js';
import { observeNode } from '../../../lib/node/observe/observe.js';
import { addonObjects, certs, controlPlane, init, kubeconfig } from '../../../phases/index.js';
import { imaginaryNode } from '../../support/imaginary-node.js';
import { SELF_CONTAINED, scratchFolder } from '../../support/scratch.js';
import { scriptedApi } from '../../support/scripted-api.js';
import { authority, httpsServer } from '../discovery/support.js';

const PROXY = { HTTPS_PROXY: 'http://me:hunter2@proxy.test:3128', PATH: '/bin' };

async function written(t: ExecutionContext, settings: Config = {}) {
  const root = await scratchFolder(t);
  await mkdir(`${root}/etc/kubernetes/manifests`, { recursive: true });
  await writeFile(`${root}/etc/kubernetes/manifests/kube-vip.yaml`, 'as placed');
  const host = createHost({
    ...createHost(),
    facts: async () => ({ ...(await createHost().facts()), hostname: 'host', env: PROXY }),
  });
  await run([certs, kubeconfig, controlPlane], { root, host, config: mergeConfig(SELF_CONTAINED, settings) });
  return { root, read: (path: string) => readFile(`${root}/etc/kubernetes/${path}`, 'utf8') };
}

/** By target, what a whole init would write. */
async function rehearsed(t: ExecutionContext, settings: Config, files = {}) {
  const { host } = await imaginaryNode(t, { files, facts: { env: PROXY } });
  const { changes } = await run(init, { host, dryRun: true, config: mergeConfig(SELF_CONTAINED, settings) });
  return Object.fromEntries(changes.map(({ target, diff = '' }) => [target, diff]));
}

test('authorization-config takes the place of the default authorization mode', async (t) => {
  const extraArgs = [{ name: 'authorization-config', value: '/etc/authz.yaml' }];
  const [usual, own] = [await written(t), await written(t, { cluster: { apiServer: { extraArgs } } })];
  t.regex(await usual.read('manifests/kube-apiserver.yaml'), /--authorization-mode=Node,RBAC/);
  t.notRegex(await own.read('manifests/kube-apiserver.yaml'), /--authorization-mode/);
});

test('certificates start five minutes early, a static pod placed before stays, and pods get the proxy', async (t) => {
  const before = Date.now() - 1_000;
  const { read } = await written(t);
  for (const name of ['ca', 'apiserver']) {
    const made = Date.parse(new X509Certificate(await read(`pki/${name}.crt`)).validFrom) + 300_000;
    t.true(made >= before && made <= Date.now(), name);
  }
  t.is(await read('manifests/kube-vip.yaml'), 'as placed');
  t.true((await read('manifests/kube-scheduler.yaml')).includes(PROXY.HTTPS_PROXY));
});

test("later commands take the node's name from the kubelet's certificate", async (t) => {
  const { root } = await written(t, { init: { nodeRegistration: { name: 'not-the-hostname' } } });
  t.like(await withSession({ root }, ({ host }) => observeNode(host)), { name: 'not-the-hostname' });
});

test("the first node's kubelet patch is its own, and is not uploaded", async (t) => {
  const files = { '/patches/kubeletconfiguration.yaml': 'maxPods: 61' };
  const diffs = await rehearsed(t, { init: { patches: { directory: '/patches' } } }, files);
  t.regex(diffs['/var/lib/kubelet/config.yaml'], /maxPods: 61/);
  t.regex(diffs['ConfigMap kube-system/kubelet-config'], /KubeletConfiguration/);
  t.notRegex(diffs['ConfigMap kube-system/kubelet-config'], /maxPods/);
});

test('a shared address is published, and init talks to its own API server', async (t) => {
  const settings = { cluster: { controlPlaneEndpoint: 'balancer.test:443' } };
  t.regex((await rehearsed(t, settings))['ConfigMap kube-public/cluster-info'], /https:\/\/balancer.test:443/);

  const { root } = await written(t, settings);
  const dialled = new Set<string>();
  const host = createHost({
    ...createHost(),
    facts: async () => ({ ...(await createHost().facts()), env: {} }),
    async connect(address) {
      dialled.add(JSON.stringify(address));
      throw new Error('connection refused');
    },
  });
  const config = mergeConfig(mergeConfig(SELF_CONTAINED, settings), {
    init: { timeouts: { kubernetesAPICall: '1ms' } },
  });
  await t.throwsAsync(run(init, { root, host, config, only: 'bootstrap-token' }), { code: 'api-unreachable' });
  t.deepEqual([...dialled], [JSON.stringify({ host: '192.0.2.11', port: 6443 })]);
});

test('no password, key or token shows in a dry run or among the printed objects of an addon', async (t) => {
  const apiServer = {
    extraArgs: [{ name: 'plugin-secret', value: 'hunter2' }],
    extraEnvs: [{ name: 'DB_PASSWORD', value: 'hunter2' }],
  };
  const bootstrapTokens = [{ token: 'abcdef.0123456789abcdef' }];
  const shown = JSON.stringify(await rehearsed(t, { cluster: { apiServer }, init: { bootstrapTokens } }));
  t.regex(shown, /proxy\.test/);
  t.notRegex(shown, new RegExp(`hunter2|PRIVATE KEY|0123456789abcdef|${btoa('0123456789abcdef')}`));

  const { host } = await imaginaryNode(t, { facts: { env: PROXY } });
  const objects = await addonObjects({ host, addon: 'kube-proxy', config: SELF_CONTAINED });
  t.is(objects[0]?.kind, 'DaemonSet');
  t.notRegex(JSON.stringify(objects), /proxy\.test/);
});

test("the API server's health is asked with credentials, since anonymous requests may be off", async (t) => {
  const ca = await authority();
  const { endpoint, requests } = await httpsServer(t, ca, () => ({}));
  const { root, read } = await written(t);
  const admin = (await read('admin.conf')).replace(/(certificate-authority-data: ).*/, `$1${ca.data}`);
  const httpGet = { scheme: 'HTTPS', host: '127.0.0.1', port: Number(endpoint.split(':')[1]), path: '/readyz' };
  const pod = {
    metadata: { name: 'kube-apiserver' },
    spec: { containers: [{ name: 'a', readinessProbe: { httpGet } }] },
  };
  t.true(await withSession({ root }, (session) => podProbe(session, pod, admin)(session.gate.signal)));
  t.like(requests, [{ url: '/readyz', hasCertificate: true }]);
});

test("init waits for admin.conf's rights for as long as an API call may take", async (t) => {
  let passed = 0;
  const clock = {
    now: () => new Date(Date.now() + passed),
    async sleep(milliseconds: number) {
      passed += milliseconds;
    },
  };
  const statusOf = ({ method, url }) =>
    url === '/readyz' ? 200 : passed < 30_000 ? 403 : method === 'GET' ? 404 : 201;
  const { kubeconfig: admin } = await scriptedApi(t, [
    (response) => response.writeHead(statusOf(response.req)).end('{"kind":"Status"}'),
  ]);
  const root = await scratchFolder(t);
  await mkdir(`${root}/etc/kubernetes`, { recursive: true });
  await writeFile(`${root}/etc/kubernetes/admin.conf`, admin);
  await run(init, { root, clock, config: SELF_CONTAINED, only: 'upload-config/kubeadm' });
  t.true(passed >= 30_000);
});
