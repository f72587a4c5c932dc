// Tests a controller against a real API server with real RBAC. Without root: node controller-test.js
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { CoreV1Api, KubeConfig } from '@kubernetes/client-node';
import { startControlPlane } from 'tkadm/phases';

/** The code under test: it gives every namespace a ConfigMap. */
async function reconcile(kubeConfig: KubeConfig): Promise<void> {
  const api = kubeConfig.makeApiClient(CoreV1Api);
  for (const { metadata: { name: namespace = '' } = {} } of (await api.listNamespace()).items) {
    await api.createNamespacedConfigMap({ namespace, body: { metadata: { name: 'greeting' }, data: { namespace } } });
  }
}

test('the controller greets each namespace, if it may', async () => {
  await using plane = await startControlPlane();
  const admin = new KubeConfig();
  admin.loadFromFile(plane.kubeconfig);
  const stranger = new KubeConfig();
  stranger.loadFromString(await plane.kubeconfigFor({ user: 'stranger' }));

  await assert.rejects(reconcile(stranger), { code: 403 });
  await reconcile(admin);
  const greeting = await admin
    .makeApiClient(CoreV1Api)
    .readNamespacedConfigMap({ namespace: 'default', name: 'greeting' });
  assert.deepEqual(greeting.data, { namespace: 'default' });
});
