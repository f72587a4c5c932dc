import { KUBERNETES_VERSION, type TestHost } from '../hosts/index.js';
import { writeConfig } from './hosts.js';

export const TARGET = `v${KUBERNETES_VERSION}`;
export const JOURNAL = '/etc/kubernetes/tkadm/rollout.json';

export function manifest(host: TestHost, component: string): Promise<string> {
  return host.readFile(`/etc/kubernetes/manifests/${component}.yaml`);
}

/** The process IDs of the control plane's programs and the kubelet, which change with a restart. */
export async function processIds(host: TestHost): Promise<Record<string, string>> {
  const lines = (await host.run(['ps', '-eo', 'comm=,pid='])).matchAll(/^(etcd|kubelet|kube-[acs]\S+) +(\d+)$/gm);
  return Object.fromEntries(
    [...lines].map(([, name = '', pid]) => [name.replace(/^(kube-c).*/, '$1ontroller-manager'), pid]),
  );
}

/** The programs that have been restarted since `before`, sorted. */
export async function restartedSince(host: TestHost, before: Record<string, string>): Promise<string[]> {
  const now = await processIds(host);
  return Object.keys(before)
    .filter((name) => now[name] !== before[name])
    .sort();
}

export function storedConfig(host: TestHost): Promise<string> {
  return host.kubectl(
    'get',
    'configmap',
    'kubeadm-config',
    '-n=kube-system',
    '-o=jsonpath={.data.ClusterConfiguration}',
  );
}

/** Of the API server on this very host. */
export async function serverVersion(host: TestHost): Promise<string> {
  return JSON.parse(await host.kubectl(`--server=https://${host.ipv4}:6443`, 'get', '--raw=/version')).gitVersion;
}

/** The arguments that apply these changes to the cluster's config, and any other documents. */
export async function applying(host: TestHost, cluster: object | undefined, others: Record<string, object> = {}) {
  const file = await writeConfig(host, { ...(cluster && { ClusterConfiguration: cluster }), ...others });
  return ['apply', '--yes', '--config', file];
}

/** A change that restarts etcd. */
export const etcdLogging = (value: string) => ({ etcd: { local: { extraArgs: [{ name: 'log-level', value }] } } });

export function leaseHolder(host: TestHost): Promise<string> {
  return host.kubectl('get', 'lease', 'tkadm-rollout', '-n=kube-system', '-o=jsonpath={.spec.holderIdentity}');
}

/** Writes the Lease of rollouts as that node would, and never renews it. */
export function giveLeaseTo(host: TestHost, holderIdentity: string): Promise<void> {
  const metadata = { name: 'tkadm-rollout', namespace: 'kube-system' };
  return host.apply({ apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata, spec: { holderIdentity } });
}

/** Runs tkadm, and kills it as soon as it has printed this. */
export async function killAfter(host: TestHost, text: string, ...args: string[]): Promise<void> {
  const process = host.spawn(['tkadm', ...args]);
  await process.waitForOutput(text);
  await process.kill('SIGKILL');
  await process.result;
}

const WRITER = `
const [server, ca, cert, key] = process.argv.slice(1).map((word, index) => (index ? Buffer.from(word, 'base64') : word));
const write = (name) => new Promise((resolve) => {
  const options = { method: 'POST', ca, cert, key, agent: false, signal: AbortSignal.timeout(5000), headers: { 'content-type': 'application/json' } };
  require('https').request(server + '/api/v1/namespaces/default/configmaps', options, (answer) => resolve(answer.resume().statusCode))
    .on('error', () => resolve(0)).end(JSON.stringify({ metadata: { name } }));
});
(async () => {
  for (let count = 0; ; count++) {
    console.log(await write('write-' + count), 'write-' + count, Date.now());
    await new Promise((resolve) => setTimeout(resolve, 200));
  }
})();`;

/** Creates ConfigMaps from `host`, one after another, with a control plane's admin.conf. The result stops it. */
export async function keepWriting(host: TestHost, controlPlane: TestHost) {
  const admin = await controlPlane.readFile('/etc/kubernetes/admin.conf');
  const fields = ['server', 'certificate-authority-data', 'client-certificate-data', 'client-key-data'];
  const writer = host.spawn([
    'node',
    '-e',
    WRITER,
    ...fields.map((field) => new RegExp(`${field}: (\\S+)`).exec(admin)?.[1] ?? ''),
  ]);
  await writer.waitForOutput('201 ');
  return async () => {
    await writer.kill('SIGTERM');
    const writes = (await writer.result).stdout
      .trim()
      .split('\n')
      .map((line) => line.split(' '));
    const accepted = writes.filter(([status]) => status === '201');
    const gaps = accepted.slice(1).map(([, , time], index) => Number(time) - Number(accepted[index]?.[2]));
    return {
      acknowledged: accepted.map(([, name = '']) => name),
      failed: writes.length - accepted.length,
      longestGap: Math.max(...gaps),
    };
  };
}
