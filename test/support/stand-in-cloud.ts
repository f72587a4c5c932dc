// Stands in for a cloud-controller-manager, since each real one needs its cloud. It takes the same flags and does the
// first job of one, through the kubeconfig and the rights that it is given: it initializes Nodes.
import { readFileSync } from 'node:fs';
import { createServer, request } from 'node:https';
import { json } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';
import type { V1NodeList } from '@kubernetes/client-node';

const TAINT = 'node.cloudprovider.kubernetes.io/uninitialized';

const flags = Object.fromEntries(process.argv.slice(2).map((flag) => flag.slice(2).split('=')));
const kubeconfig = readFileSync(flags.kubeconfig, 'utf8');
const field = (name: string) => new RegExp(`${name}: (?:>-\\s+)?(\\S+)`).exec(kubeconfig)?.[1] ?? '';
const [ca, cert, key] = ['certificate-authority', 'client-certificate', 'client-key'].map((name) =>
  Buffer.from(field(`${name}-data`), 'base64'),
);

function call(method: string, path: string, body?: object): Promise<unknown> {
  const headers = { 'content-type': 'application/merge-patch+json' };
  return new Promise((resolve, reject) =>
    request(field('server') + path, { method, headers, ca, cert, key }, (response) =>
      json(response).then(response.statusCode === 200 ? resolve : reject, reject),
    )
      .on('error', reject)
      .end(body && JSON.stringify(body)),
  );
}

async function initializeNodes(): Promise<void> {
  for (const { metadata, spec } of ((await call('GET', '/api/v1/nodes')) as V1NodeList).items) {
    if (!spec?.taints?.some((taint) => taint.key === TAINT)) continue;
    await call('PATCH', `/api/v1/nodes/${metadata?.name}`, {
      metadata: { resourceVersion: metadata?.resourceVersion },
      spec: {
        providerID: `${flags['cloud-provider']}://${metadata?.name}`,
        taints: spec.taints.filter((taint) => taint.key !== TAINT),
      },
    });
  }
}

let status = 503;
createServer({ cert, key }, (_request, response) => response.writeHead(status).end()).listen(
  Number(flags['secure-port']),
  flags['bind-address'],
);
for (;;) {
  await initializeNodes().then(() => {
    status = 200;
  }, console.error);
  await setTimeout(250);
}
