import { randomBytes } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { eventually, scriptPod, type TestHost } from '../hosts/index.js';

export const ARCHIVE = '/root/cluster.backup';
export const ENCRYPTION_FOLDER = '/etc/secrets-at-rest';
export const ENCRYPTION_CONFIG = `${ENCRYPTION_FOLDER}/config.yaml`;

/** Gives a host a key for encrypting Secrets in etcd. */
export async function writeEncryptionConfig(host: TestHost): Promise<void> {
  const keys = [{ name: 'one', secret: randomBytes(32).toString('base64') }];
  const resources = [{ resources: ['secrets'], providers: [{ secretbox: { keys } }, { identity: {} }] }];
  const config = { apiVersion: 'apiserver.config.k8s.io/v1', kind: 'EncryptionConfiguration', resources };
  await host.writeFile(ENCRYPTION_CONFIG, JSON.stringify(config), 0o600);
}

/** Takes the archive off a host, and returns what puts it on another. */
export async function carryArchive(from: TestHost): Promise<(to: TestHost) => Promise<void>> {
  const bytes = await readFile(from.rootDirectory + ARCHIVE);
  return (to) => to.writeFile(ARCHIVE, bytes, 0o600);
}

/** Runs kubectl on a worker, with a copy of admin.conf as it is now. */
export async function oldAdmin(controlPlane: TestHost, worker: TestHost) {
  await worker.writeFile('/etc/kubernetes/admin.conf', await controlPlane.readFile('/etc/kubernetes/admin.conf'));
  return (...args: string[]) => worker.kubectl(...args);
}

/** Has a worker start a new pod that prints the Secret `kept`, and returns its log, which the API server fetches. */
export async function secretSeenByPod(worker: TestHost): Promise<string> {
  const pod = JSON.parse(JSON.stringify(scriptPod(`reader-${randomBytes(3).toString('hex')}`, worker, 'echo $word')));
  pod.spec.hostNetwork = true;
  pod.spec.containers[0].envFrom = [{ secretRef: { name: 'kept' } }];
  await eventually(() => worker.apply(pod).then(() => true), { what: 'the pod to be accepted' });
  const log = await eventually(() => worker.kubectl('logs', pod.metadata.name), { what: 'its log', timeout: 90_000 });
  return log.trim();
}
