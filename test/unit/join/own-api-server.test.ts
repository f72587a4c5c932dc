import { basename } from 'node:path';
import test from 'ava';
import { dumpYaml } from '../../../lib/base/yaml/dump.js';
import { resolveConfig } from '../../../lib/index.js';
import { clientIdentity } from '../../../lib/model/catalogs/certificates.js';
import { presenting } from '../../../lib/model/kubeconfig/client.js';
import { documentOf } from '../../../lib/model/kubeconfig/document.js';
import { parseBundle } from '../../../lib/model/pki/bundle.js';
import { issueCertificate } from '../../../lib/model/pki/issue.js';
import { parseKey } from '../../../lib/model/pki/keys.js';
import { kubeletWaitBootstrap } from '../../../phases/join/kubelet-wait-bootstrap.js';
import { SELF_CONTAINED } from '../../support/scratch.js';
import { secrets } from '../plan/support.js';

const HOUR = 3_600_000;
const POD = JSON.stringify({ apiVersion: 'v1', kind: 'Pod', spec: { containers: [{ name: 'any' }] } });

/** What the phase does before it first turns to the cluster, this long after the kubelet got a two-hour certificate. */
async function stepsAfter(elapsed: number) {
  const key = parseKey(secrets.files['ca.key'], 'ca');
  const signer = { key, certificate: parseBundle(secrets.files['ca.crt'], 'ca')[0] };
  const terms = { key, now: new Date(), lifetime: 2 * HOUR };
  const user = presenting(key, issueCertificate(clientIdentity('system:node:cp1'), signer, terms));
  const cluster = { server: 'https://127.0.0.1:6443' };
  const kubeconfig = dumpYaml(documentOf({ clusterName: 'kubernetes', cluster, userName: 'cp1', user }));
  const steps: string[] = [];
  const reachedCluster = new Error('reached the cluster');
  await kubeletWaitBootstrap
    .run({
      config: resolveConfig({ config: SELF_CONTAINED, hostname: 'cp1' }),
      clock: { now: () => new Date(Date.now() + elapsed) },
      host: {
        readFile: async (path) => Buffer.from(path.endsWith('.conf') ? kubeconfig : POD),
        async readText(path) {
          if (path.includes('/manifests/')) steps.push(`look at ${basename(path, '.yaml')}`);
          return POD;
        },
        waitFor: async ({ what }) => steps.push(`wait for ${what}`),
        services: { restart: async (name) => steps.push(`restart ${name}`) },
      },
      options: {},
      cluster: {
        using() {
          throw reachedCluster;
        },
      },
    })
    .catch((error) => {
      if (error !== reachedCluster) throw error;
    });
  return steps;
}

test('a control plane whose kubelet certificate has expired waits for its API server and restarts the kubelet', async (t) => {
  t.deepEqual(await stepsAfter(3 * HOUR), [
    'look at etcd',
    'look at kube-apiserver',
    'wait for the kubelet',
    'wait for the control plane',
    'restart kubelet',
  ]);
});

test('a kubelet with a valid certificate is left running', async (t) => {
  t.deepEqual(await stepsAfter(HOUR), []);
});
