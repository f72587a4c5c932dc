// Planned nodes on imaginary hosts, whose planned addresses lead to a real API server and etcd on loopback.

import { readFile } from 'node:fs/promises';
import { connect } from 'node:net';
import { dirname } from 'node:path';
import { createHost, type Host, mergeConfig, parseConfig, run } from 'tkadm';
import {
  backup,
  checkExpiration,
  createPlan,
  createPlanSecrets,
  init,
  nodeStatus,
  registerEtcdNode,
  startControlPlane,
  upgradeNode,
  verifyBackup,
} from 'tkadm/phases';
import { programTest, runCommand } from '../hosts/index.js';
import { imaginaryNode } from '../support/imaginary-node.js';
import { linkPrograms } from '../support/programs.js';
import { SELF_CONTAINED, scratchFolder } from '../support/scratch.js';

const [ENDPOINT, CP1, CP2, E1, E2] = ['192.0.2.10', '192.0.2.11', '192.0.2.12', '192.0.2.31', '192.0.2.32'];
const KEY_FILE = '/etc/kubernetes/pki/hardening/encryption.yaml';
const STATE_FILE = '/etc/kubernetes/tkadm/state.json';
const LATER_TOKEN = 'second.0123456789abcdef';
const NEEDS_A_KUBELET = ['wait-control-plane', 'mark-control-plane'];

programTest('etcd nodes hold the cluster: one control plane sets it up, and a rebuilt one keeps it', async (t) => {
  t.timeout(120_000);
  const binDirectory = await linkPrograms(await scratchFolder(t));
  const names = { apiServer: { certSANs: [ENDPOINT, CP1] }, etcd: { local: { serverCertSANs: [E1] } } };
  const skip = ['upload-config', 'bootstrap-token'];
  const plane = await startControlPlane({ binDirectory, config: { cluster: names }, skip });
  t.teardown(plane.stop);
  const own = (path: string) => readFile(`${plane.stateDirectory}/etc/kubernetes/${path}`, 'utf8');
  const kubectl = (args: string, input?: object) =>
    runCommand([`${binDirectory}/kubectl`, `--kubeconfig=${plane.kubeconfig}`, ...args.split(' ')], {
      input: JSON.stringify(input),
      env: { HOME: plane.stateDirectory },
    });
  const { ports } = JSON.parse(await readFile(`${plane.stateDirectory}/control-plane.json`, 'utf8'));

  const config = {
    cluster: { ...SELF_CONTAINED.cluster, controlPlaneEndpoint: `${ENDPOINT}:6443` },
    init: { bootstrapTokens: [{}, {}, { token: LATER_TOKEN }] },
    tkadm: { hardening: { encryptSecrets: true } },
  };
  const made = await createPlanSecrets({ config });
  const files = { ...made.files };
  for (const name of ['ca.crt', 'ca.key', 'etcd-ca.crt', 'etcd-ca.key'])
    files[name] = await own(`pki/${name.replace('-', '/')}`);
  const options = {
    secrets: { ...made, files },
    config,
    etcdNodes: [{ name: 'e1', address: E1 }],
    controlPlanes: [CP1, CP2].map((address, index) => ({ name: `cp${index + 1}`, address })),
  };
  const plan = createPlan(options);
  const { 'tkadm-encryption.yaml': otherKey = '' } = (await createPlanSecrets({ config })).files;
  const withOtherKey = createPlan({
    ...options,
    secrets: { ...made, files: { ...files, 'tkadm-encryption.yaml': otherKey } },
  });

  /** A fresh host, from which the API server is at these addresses. */
  async function hostAt(address: string, apiAddresses: string[]): Promise<Host> {
    const { host } = await imaginaryNode(t, {
      cri: { ListContainers: () => ({}) },
      facts: { interfaces: { eth0: [`${address}/24`] } },
    });
    return createHost({
      ...host,
      async connect(target, signal) {
        if ('path' in target) return host.connect(target, signal);
        if (target.port === 6443 && apiAddresses.includes(target.host))
          return connect(Number(new URL(plane.server).port), '127.0.0.1');
        const isEtcd = `${target.host}:${target.port}` === `${E1}:2379` || target.port === ports.etcd;
        return isEtcd ? connect(ports.etcd, '127.0.0.1') : host.connect(target, signal);
      },
    });
  }
  function initOn(host: Host, name: string, skipped: string[], of = plan) {
    const file = parseConfig(of.nodes.find((node) => node.name === name)?.file ?? '');
    const given = {
      init: { certificateKey: plan.certificateKey, timeouts: { discovery: '10s', kubeletHealthCheck: '1ms' } },
    };
    return run(init, { host, config: mergeConfig(file, given), skip: skipped });
  }
  /** A file with another key to Secrets is refused, until the cluster's own is put on the host. */
  async function giveKeyAfterRefusal(host: Host, name: string) {
    await t.throwsAsync(initOn(host, name, NEEDS_A_KUBELET, withOtherKey), { code: 'missing-encryption-key' });
    t.is(await host.stat('/etc/kubernetes'), undefined);
    await host.makeDirectory(dirname(KEY_FILE), 0o700);
    await host.writeFile(KEY_FILE, Buffer.from(files['tkadm-encryption.yaml'] ?? ''), 0o600);
  }
  const keyOf = async (host: Host) => `${await host.readFile(KEY_FILE)}`;
  const manifestOf = async (host: Host) => `${await host.readFile('/etc/kubernetes/manifests/kube-apiserver.yaml')}`;

  const first = await initOn(await hostAt(CP1, [CP1]), 'cp1', NEEDS_A_KUBELET);
  t.like(first, { token: made.token, planned: { isFirst: true } });
  t.is(
    atob(await kubectl('get secret bootstrap-token-second -n=kube-system -o=jsonpath={.data.token-secret}')),
    LATER_TOKEN.slice(7),
  );

  // The second has no token, and makes one that lets its kubelet ask for a certificate.
  const cp2 = await hostAt(CP2, [CP1]);
  const second = await initOn(cp2, 'cp2', ['wait-control-plane']).catch((error) => error);
  t.is(second.phase, 'kubelet-wait-bootstrap', second.stack);
  t.regex(await manifestOf(cp2), /--etcd-servers=https:\/\/192.0.2.31:2379/);
  const token = /token: (\S+)/.exec(`${await cp2.readFile('/etc/kubernetes/bootstrap-kubelet.conf')}`)?.[1];
  t.regex(await kubectl(`get secret bootstrap-token-${token?.slice(0, 6)} -n=kube-system`), /bootstrap/);
  t.is(await keyOf(cp2), files['tkadm-encryption.yaml'] ?? '');

  const outdated = await hostAt(CP2, [CP1]);
  await giveKeyAfterRefusal(outdated, 'cp2');
  const third = await initOn(outdated, 'cp2', ['wait-control-plane'], withOtherKey).catch((error) => error);
  t.deepEqual([third.phase, await keyOf(outdated)], ['kubelet-wait-bootstrap', await keyOf(cp2)], third.stack);

  // The etcd node's token may label that Node, once the kubelet has registered it, and no other.
  const endpointUp: string[] = [];
  const e1 = await hostAt(E1, endpointUp);
  await initOn(e1, 'e1', ['wait-control-plane']);
  const { role, checks } = await nodeStatus({ host: e1 });
  const stateOf = (name: string) => checks.find((check) => check.name === name)?.detail;
  t.deepEqual([role, stateOf('registration'), stateOf('kube-apiserver')], ['etcd', 'deferred', undefined]);
  t.regex(`${stateOf('certificates')} ${stateOf('etcd members')}`, /^first to expire: etcd-.*\(leader\)/);
  const registering = registerEtcdNode({ host: e1 });
  await kubectl('create -f -', { apiVersion: 'v1', kind: 'Node', metadata: { name: 'e1' } });
  const asNode = await plane.kubeconfigFor({ user: 'system:node:e1', groups: ['system:nodes'] });
  await e1.writeFile(
    '/etc/kubernetes/kubelet.conf',
    Buffer.from(asNode.replace(plane.server, `https://${ENDPOINT}:6443`)),
    0o600,
  );
  endpointUp.push(ENDPOINT);
  t.deepEqual([await registering, await registerEtcdNode({ host: e1 })], [{ changed: true }, { changed: false }]);
  t.is(await kubectl('get nodes -l=node-role.kubernetes.io/etcd -o=name'), 'node/e1\n');
  const asToken = '--as=token --as-group=system:bootstrappers:tkadm:etcd-nodes';
  await t.throwsAsync(kubectl(`auth can-i patch node/cp1 ${asToken}`), { message: /\bno\b/ });

  // An upgrade renews etcd's certificates there, and goes by the settings that the node keeps.
  const record = '/etc/kubernetes/tkadm/plan.yaml';
  const edited = `${await e1.readFile(record)}`.replace(/( +)dataDir: .*/, '$&\n$1imageTag: 3.6.99-0');
  await e1.writeFile(record, Buffer.from(edited), 0o600);
  const upgrade = (await run(upgradeNode, { host: e1, dryRun: true })).changes;
  t.regex(upgrade.find(({ target }) => target.endsWith('manifests/etcd.yaml'))?.diff ?? '', /^\+.*etcd:3.6.99-0$/m);
  t.deepEqual(upgrade.flatMap(({ target }) => /pki\/(.*)\.crt$/.exec(target)?.[1] ?? []).sort(), [
    'etcd/healthcheck-client',
    'etcd/peer',
    'etcd/server',
  ]);

  // The cluster has moved on since the files were made.
  const stored = JSON.parse(await kubectl('get configmap kubeadm-config -n=kube-system -o=json'));
  stored.data.ClusterConfiguration = stored.data.ClusterConfiguration.replace('v1.34.3', 'v1.34.9');
  await kubectl('replace -f -', stored);
  await kubectl(`delete secret bootstrap-token-${made.token.slice(0, 6)} -n=kube-system`);
  await giveKeyAfterRefusal(await hostAt(CP1, [CP1]), 'cp1');
  const toRebuilt = [CP1];
  const rebuilt = await hostAt(CP1, toRebuilt);
  const { changes } = await initOn(rebuilt, 'cp1', NEEDS_A_KUBELET);
  t.deepEqual(
    changes.filter(({ port }) => port === 'cluster'),
    [],
  );
  t.regex(await manifestOf(rebuilt), /kube-apiserver:v1.34.9/);
  t.like(JSON.parse(`${await rebuilt.readFile(STATE_FILE)}`), { status: 'finished' });
  t.deepEqual((await initOn(rebuilt, 'cp1', NEEDS_A_KUBELET)).changes, []);

  // An etcd node that joins takes that version too, and keeps to it once it has finished.
  const larger = createPlan({ ...options, etcdNodes: [...options.etcdNodes, { name: 'e2', address: E2 }] });
  const e2 = await hostAt(E2, []);
  const joinEtcd = () => initOn(e2, 'e2', ['etcd', 'wait-control-plane'], larger);
  t.like(await joinEtcd(), { kubernetesVersion: 'v1.34.9', planned: { isFirst: false } });
  await e2.writeFile(
    STATE_FILE,
    Buffer.from(`${await e2.readFile(STATE_FILE)}`.replace('unfinished', 'finished')),
    0o600,
  );
  await e2.writeFile('/etc/kubernetes/kubelet.conf', Buffer.from(asNode), 0o600);
  t.like(await joinEtcd(), { kubernetesVersion: 'v1.34.9' });

  await t.throwsAsync(backup({ host: e1, file: '/bin/backup' }), { message: /This is an etcd node/ });
  toRebuilt.push(ENDPOINT);
  const { certificates } = await checkExpiration({ host: rebuilt });
  t.like(
    certificates.filter(({ caName }) => caName === 'etcd-ca'),
    [{ name: 'apiserver-etcd-client', externallyManaged: false }],
  );
  await backup({ host: rebuilt, file: '/bin/backup' });
  const saved = await verifyBackup({ host: rebuilt, file: '/bin/backup' });
  t.true(saved.snapshotSize > 0 && saved.files.includes('/etc/kubernetes/pki/etcd/ca.key'));
});
