import { once } from 'node:events';
import { createServer } from 'node:https';
import { type AddressInfo, connect } from 'node:net';
import test, { type ExecutionContext } from 'ava';
import { withSession } from '../../../lib/engine/session.js';
import { type Config, type Host, run } from '../../../lib/index.js';
import { observeNode } from '../../../lib/node/observe/observe.js';
import { componentStatus } from '../../../lib/operations/status/programs.js';
import { init, type NodeStatus, nodeStatus } from '../../../phases/index.js';
import { imaginaryNode } from '../../support/imaginary-node.js';
import { configOf } from '../upgrade/support.js';

const API = '/etc/kubernetes/manifests/kube-apiserver.yaml';
const ETCD = '/etc/kubernetes/manifests/etcd.yaml';

/** The files of a control plane, on which nothing listens. */
async function controlPlane(t: ExecutionContext, given: Config = {}): Promise<Host> {
  const { host } = await imaginaryNode(t, { cri: { ListContainers: () => ({}) } });
  const cluster = { kubernetesVersion: 'v1.33.5', encryptionAlgorithm: 'ECDSA-P256', ...given.cluster } as const;
  const only = ['certs', 'kubeconfig', 'etcd', 'control-plane', 'kubelet-start'];
  for (const phase of only) await run(init, { host, config: { ...given, cluster }, only: phase });
  return host;
}

async function textOf(host: Host, path: string): Promise<string> {
  return Buffer.from((await host.readFile(path)) ?? []).toString();
}

async function edit(host: Host, path: string, change: (text: string) => string): Promise<void> {
  await host.writeFile(path, Buffer.from(change(await textOf(host, path))), 0o600);
}

/** A check's problems as text, or nothing if there is no such check. */
function said({ checks }: NodeStatus, name: string): string | undefined {
  const found = checks.find((check) => check.name === name);
  return found?.problems.map(({ message, hint }) => `${message} ${hint}`).join('\n');
}

test('a damaged manifest is reported with its fault, and not as missing', async (t) => {
  const host = await controlPlane(t);
  await edit(host, API, (text) => `${text}\t- x: [`);
  await edit(host, ETCD, (text) => text.replace('--data-dir=', '--data-dir: '));
  const status = await nodeStatus({ host });
  t.regex(`${said(status, 'kube-apiserver')}`, /kube-apiserver.yaml:\d+:\d+.*a tab is used.* Indent with spaces/);
  t.regex(`${said(status, 'etcd')}`, /etcd.yaml has no container .* Correct that in the file/);
  t.notRegex(`${said(status, 'versions')}`, /upgrade node/);
});

test('a missing etcd.yaml is named while the API is down', async (t) => {
  const host = await controlPlane(t);
  await host.remove(ETCD);
  t.regex(`${said(await nodeStatus({ host }), 'etcd')}`, /There is no .*etcd.yaml/);
});

test("an external etcd is not missed, even when the API server's manifest is damaged", async (t) => {
  const host = await controlPlane(t, { cluster: { etcd: { external: { endpoints: ['http://127.0.0.1:12379'] } } } });
  t.is(said(await nodeStatus({ host }), 'etcd'), undefined);
  await edit(host, API, (text) => `${text}\t- x: [`);
  const status = await nodeStatus({ host });
  t.deepEqual([said(status, 'etcd'), said(status, 'certificates')], [undefined, '']);
});

test('a slow API server is waited for, and one that refuses connections is not', async (t) => {
  const host = await controlPlane(t);
  t.regex(`${said(await nodeStatus({ host }), 'cluster API')}`, /Gave up after 1s .*cannot reach/);

  const [key, cert] = await Promise.all(
    ['key', 'crt'].map((end) => textOf(host, `/etc/kubernetes/pki/apiserver.${end}`)),
  );
  const ClusterConfiguration =
    'apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nkubernetesVersion: v1.33.5';
  const server = createServer({ key, cert }, (_, response) => {
    setTimeout(() => response.end(JSON.stringify({ data: { ClusterConfiguration }, items: [] })), 1_200);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => server.close().closeAllConnections());
  const slow: Host = {
    ...host,
    connect: async (address, ...rest) =>
      'port' in address && address.port === 6443
        ? connect((server.address() as AddressInfo).port, '127.0.0.1')
        : host.connect(address, ...rest),
  };
  const status = await nodeStatus({ host: slow });
  t.deepEqual([said(status, 'cluster API'), said(status, 'CSRs')], ['', '']);
});

test('a control plane without kubelet.conf is still checked, and told how to write it again', async (t) => {
  const host = await controlPlane(t, { init: { nodeRegistration: { name: 'named' } } });
  await host.remove('/etc/kubernetes/kubelet.conf');
  const status = await nodeStatus({ host });
  t.like(status, { role: 'control-plane', nodeName: 'named', healthy: false });
  t.regex(
    `${said(status, 'setup')}`,
    /no \S+kubelet.conf.*kubeconfig kubelet --node-name named \S+ 192.0.2.11 \S+ 6443 /,
  );
  t.not(said(status, 'kube-apiserver'), undefined);

  await host.remove('/etc/kubernetes/pki/ca.key');
  t.regex(`${said(await nodeStatus({ host }), 'setup')}`, /kubeconfig user .* system:node:named/);
  await host.remove('/etc/kubernetes/manifests');
  t.like(await nodeStatus({ host }), { role: 'none' });
});

test('a file that a running component will need at its next start is missed', async (t) => {
  const given = { tkadm: { hardening: { encryptSecrets: true } } };
  const host = await controlPlane(t, given);
  await host.remove('/etc/kubernetes/pki/hardening/encryption.yaml');
  const { problems } = await withSession({ host }, async (session) =>
    componentStatus(
      { ...session, config: configOf(given), observed: await observeNode(session.host) },
      'kube-apiserver',
    ),
  );
  t.regex(`${problems?.[0]?.message}`, /no \S+encryption\.yaml, so kube-apiserver cannot start again/);
});
