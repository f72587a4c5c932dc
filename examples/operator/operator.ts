// The code under test: an operator that runs a Pod for each replica of a Cache, and refuses an even number of them.
import type { IncomingMessage, ServerResponse } from 'node:http';
import { json } from 'node:stream/consumers';
import { CoreV1Api, CustomObjectsApi, type KubeConfig } from '@kubernetes/client-node';

export const CACHES = { group: 'example.com', version: 'v1', plural: 'caches' };

interface Cache {
  readonly spec: { readonly replicas: number };
}

/** Answers the API server's AdmissionReview. */
export async function validate(request: IncomingMessage, response: ServerResponse): Promise<void> {
  const { request: asked, ...review } = (await json(request)) as { request: { uid: string; object: Cache } };
  const allowed = asked.object.spec.replicas % 2 === 1;
  const status = allowed ? undefined : { message: 'a quorum needs an odd number of replicas' };
  response.setHeader('content-type', 'application/json');
  response.end(JSON.stringify({ ...review, response: { uid: asked.uid, allowed, status } }));
}

/** Creates the Pods that a Cache lacks. */
export async function reconcile(kubeConfig: KubeConfig, namespace: string, name: string): Promise<void> {
  const core = kubeConfig.makeApiClient(CoreV1Api);
  const custom = kubeConfig.makeApiClient(CustomObjectsApi);
  const cache: Cache = await custom.getNamespacedCustomObject({ ...CACHES, namespace, name });
  const { items } = await core.listNamespacedPod({ namespace, labelSelector: `cache=${name}` });
  for (let count = items.length; count < cache.spec.replicas; count++) {
    const metadata = { generateName: `${name}-`, labels: { cache: name } };
    const spec = { containers: [{ name: 'cache', image: 'memcached' }] };
    await core.createNamespacedPod({ namespace, body: { metadata, spec } });
  }
}
