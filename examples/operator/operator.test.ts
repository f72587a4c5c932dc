// Tests an operator with a CRD and a validating webhook. Without root: npx vitest run operator.test.ts
import { once } from 'node:events';
import { createServer } from 'node:https';
import { CoreV1Api, CustomObjectsApi, KubeConfig } from '@kubernetes/client-node';
import { startControlPlane } from 'tkadm/phases';
import { afterAll, expect, test } from 'vitest';
import { CACHES, reconcile, validate } from './operator.js';

const plane = await startControlPlane({
  version: '1.34',
  controllers: false,
  crds: new URL('config/crd', import.meta.url),
  webhooks: new URL('config/webhook', import.meta.url),
});
const server = createServer(plane.webhooks, validate).listen(plane.webhooks.port, plane.webhooks.host);
await once(server, 'listening');
afterAll(() => plane.stop().finally(() => server.close()));
const kubeConfig = new KubeConfig();
kubeConfig.loadFromFile(plane.kubeconfig);

function createCache(name: string, replicas: number): Promise<unknown> {
  const body = { apiVersion: 'example.com/v1', kind: 'Cache', metadata: { name }, spec: { replicas } };
  return kubeConfig
    .makeApiClient(CustomObjectsApi)
    .createNamespacedCustomObject({ ...CACHES, namespace: 'default', body });
}

test.concurrent('the webhook refuses an even number of replicas', { timeout: 30_000 }, async () => {
  await expect(createCache('even', 2)).rejects.toThrow('a quorum needs an odd number of replicas');
});

test.concurrent('a Cache gets a Pod for each replica', { timeout: 30_000 }, async () => {
  await createCache('odd', 3);
  await reconcile(kubeConfig, 'default', 'odd');
  const pods = await kubeConfig.makeApiClient(CoreV1Api).listNamespacedPod({ namespace: 'default' });
  expect(pods.items).toHaveLength(3);
});
