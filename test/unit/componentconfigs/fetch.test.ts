import test from 'ava';
import {
  fetchKubeletConfig,
  fetchKubeProxyConfig,
  kubeletConfig,
  kubeProxyConfig,
} from '../../../componentconfigs/index.js';
import { resolveInit } from '../../../lib/model/documents/resolve.js';
import { SELF_CONTAINED } from '../../support/scratch.js';
import { scriptedApi } from '../../support/scripted-api.js';

const PROXY = { apiVersion: 'kubeproxy.config.k8s.io/v1alpha1', kind: 'KubeProxyConfiguration', mode: 'ipvs' };
const found = { body: { data: { 'config.conf': JSON.stringify(PROXY) } } };
const resolved = (given) =>
  resolveInit({ ...SELF_CONTAINED, ...given }, { hostname: 'cp1', criSocket: 'unix:///c.sock' }).config;

for (const [status, expected] of [
  [403, 'forbidden'],
  [404, 'absent'],
]) {
  test(`kube-proxy: a ${status} is an answer, with one warning and no long wait`, async (t) => {
    const { kubeconfig, requests } = await scriptedApi(t, [{ status }]);
    const warnings = [];
    const onEvent = (event) => event.kind === 'warning' && warnings.push(event.message);
    t.deepEqual(await fetchKubeProxyConfig({ kubeconfig, onEvent, timeout: 600_000 }), { status: expected });
    t.is(warnings.length, 1);
    t.regex(warnings[0], new RegExp(`kube-system/kube-proxy .*${status}`));
    t.true(requests.length < 10);
  });

  test(`kube-proxy: a ${status} from something in between is no answer`, async (t) => {
    const { kubeconfig } = await scriptedApi(t, [{ status, body: 'nginx' }]);
    await t.throwsAsync(fetchKubeProxyConfig({ kubeconfig, timeout: 3_000 }), { code: 'api-unavailable' });
  });

  test(`kubelet: a ${status} is an error`, async (t) => {
    const { kubeconfig } = await scriptedApi(t, [{ status }]);
    await t.throwsAsync(fetchKubeletConfig({ kubeconfig }), {
      code: `config-${expected}`,
      message: /kube-system\/kubelet-config/,
    });
  });
}

test('a 403 is an answer under a deadline that is shorter than its grace', async (t) => {
  const { kubeconfig } = await scriptedApi(t, [{ status: 403 }]);
  t.deepEqual(await fetchKubeProxyConfig({ kubeconfig, timeout: 50 }), { status: 'forbidden' });
  await t.throwsAsync(fetchKubeletConfig({ kubeconfig, timeout: 50 }), { code: 'config-forbidden' });
});

test('errors, dropped connections and a passing 403 are retried', async (t) => {
  const answers = [{ status: 500 }, (response) => response.destroy(), { status: 429 }, { status: 403 }, found];
  const { kubeconfig } = await scriptedApi(t, answers);
  t.deepEqual(await fetchKubeProxyConfig({ kubeconfig }), { status: 'found', config: PROXY });
});

test('a lasting 500, a hang or a refused connection fails, and is never "absent"', async (t) => {
  const failing = await scriptedApi(t, [{ status: 500 }]);
  await t.throwsAsync(fetchKubeProxyConfig({ kubeconfig: failing.kubeconfig, timeout: 3_000 }), {
    code: 'api-unavailable',
    message: /500/,
  });
  t.true(failing.requests.length > 1);
  const hanging = await scriptedApi(t, [() => {}]);
  await t.throwsAsync(fetchKubeProxyConfig({ kubeconfig: hanging.kubeconfig, timeout: 300 }), { code: 'timeout' });
  hanging.close();
  await t.throwsAsync(fetchKubeProxyConfig({ kubeconfig: hanging.kubeconfig, timeout: 300 }), {
    code: 'api-unreachable',
  });
});

test('a 401 is an error for the optional config too', async (t) => {
  const { kubeconfig } = await scriptedApi(t, [{ status: 401 }]);
  await t.throwsAsync(fetchKubeProxyConfig({ kubeconfig }), { code: 'unauthorized' });
});

test('Retry-After is honoured', async (t) => {
  const { kubeconfig, requests } = await scriptedApi(t, [{ status: 429, headers: { 'retry-after': '1' } }, found]);
  await fetchKubeProxyConfig({ kubeconfig });
  t.true(requests[1].at - requests[0].at >= 990);
});

test('a ConfigMap without its key is an error that names both', async (t) => {
  const { kubeconfig } = await scriptedApi(t, [{ body: { data: { other: '' } } }]);
  await t.throwsAsync(fetchKubeProxyConfig({ kubeconfig }), {
    code: 'config-key-missing',
    message: /kube-system\/kube-proxy has no key "config.conf"/,
  });
});

test('a document of another kind is an error', async (t) => {
  const { kubeconfig } = await scriptedApi(t, [{ body: { data: { kubelet: JSON.stringify(PROXY) } } }]);
  await t.throwsAsync(fetchKubeletConfig({ kubeconfig }), { code: 'invalid-stored-config' });
});

test('unknown fields survive the way into a ConfigMap and back', async (t) => {
  const kubelet = {
    fromTheFuture: { list: ['no', '0644', 1e21], nothing: null },
    authentication: { webhook: { cacheTTL: '1m' } },
  };
  const { kubeconfig } = await scriptedApi(t, [{ body: kubeletConfig.configMap(resolved({ kubelet })) }]);
  const { config } = await fetchKubeletConfig({ kubeconfig });
  t.deepEqual(config.fromTheFuture, kubelet.fromTheFuture);
  t.deepEqual(config.authentication.webhook, { cacheTTL: '1m0s', enabled: true });
});

test('only a generated config carries the hash', (t) => {
  const hashIn = (given) =>
    kubeProxyConfig.configMap(resolved(given)).metadata.annotations?.['kubeadm.kubernetes.io/component-config.hash'];
  t.regex(hashIn({}), /^sha256:[0-9a-f]{64}$/);
  t.is(hashIn({ kubeProxy: PROXY }), undefined);
});
