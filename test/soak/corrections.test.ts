// Another config after an init that did not finish.

import { controlPlaneArguments, joinArguments, type TestHost } from '../hosts/index.js';
import { etcdHealth, inTurn, memberNames, writeAndRead } from '../support/control-planes.js';
import { startExternalEtcd } from '../support/external-etcd.js';
import { expectFault, FAULTS } from '../support/faults.js';
import { nodeFiles, nodeNames, tkadmJson, writeConfig } from '../support/hosts.js';

const hostTest = inTurn();
const TOKEN = 'abcdef.0123456789abcdef';
const TUNED = { apiServer: { extraArgs: [{ name: 'event-ttl', value: '2h' }] } };

/** Runs an init that fails at its first addon, whose patch the API server refuses. */
async function failAtAddon(host: TestHost, documents: Record<string, object>) {
  await host.writeFile('/root/patches/corednsdeployment.yaml', 'spec: {replicas: -1}');
  const InitConfiguration = { patches: { directory: '/root/patches' }, bootstrapTokens: [{ token: TOKEN }] };
  const init = ['init', '--config', await writeConfig(host, { InitConfiguration, ...documents })];
  const { json, stdout } = await tkadmJson(host, ...init);
  if (json.error?.phase !== 'addon/coredns') throw new Error(stdout);
  return init;
}

async function expectRefusal(t, host: TestHost, args: string[], message: RegExp) {
  const before = await nodeFiles(host);
  const { json, stdout } = await tkadmJson(host, ...args);
  t.regex(JSON.stringify(json.error ?? {}), message, stdout);
  t.is(await nodeFiles(host), before);
}

hostTest('a cluster that single phases completed takes no other config from init', async (t, lab) => {
  const { cp1 } = await lab.up({ cp1: 11 });
  const TkadmConfiguration = { hardening: { profile: 'standard' } };
  const init = await failAtAddon(cp1, { ClusterConfiguration: TUNED, TkadmConfiguration });
  await cp1.tkadm('init', 'phase', 'addon', 'all');
  await expectRefusal(t, cp1, ['init'], /gone into use.*apiServer\.extraArgs/);
  // The same config may go on, and so meets the same failure.
  t.is((await tkadmJson(cp1, ...init)).json.error?.phase, 'addon/coredns');

  const script =
    'kubectl -n kube-system get cm kubeadm-config -o yaml | sed "s/value: 2h/value: 3h/" | kubectl replace -f -';
  await cp1.sh(`export KUBECONFIG=/etc/kubernetes/admin.conf; ${script}`);
  await expectRefusal(t, cp1, init, /gone into use.*3h/);
});

hostTest('nor does one that a worker has joined, and apply ends the unfinished run', async (t, lab) => {
  const { cp1, w1 } = await lab.up({ cp1: 11, w1: 21 });
  const init = await failAtAddon(cp1, { ClusterConfiguration: TUNED });
  await w1.tkadm(...joinArguments(await cp1.tkadm('token', 'create', '--print-join-command')));
  await expectRefusal(t, cp1, ['init'], /gone into use/);
  await cp1.tkadm('apply', '--yes');
  await expectRefusal(t, cp1, init, /did not make/);
});

hostTest(
  'a late failure is corrected with another address, which etcd tells the next control plane',
  async (t, lab) => {
    const { cp1, cp2 } = await lab.up({ cp1: 11, cp2: 12 });
    await failAtAddon(cp1, { ClusterConfiguration: {} });
    await expectRefusal(t, cp1, ['init', '--node-name=other'], /registered under the name cp1/);
    await cp1.writeFile('/srv/other/member/wal/0.wal', 'data');
    const elsewhere = await writeConfig(cp1, { ClusterConfiguration: { etcd: { local: { dataDir: '/srv/other' } } } });
    await expectRefusal(t, cp1, ['init', '--config', elsewhere], /DirAvailable--srv-other/);

    const address = '10.213.0.111';
    await cp1.sh(`device=$(ip -o route get ${cp2.ipv4} | cut -d' ' -f3); ip address add ${address}/32 dev $device`);
    const flags = [`--apiserver-advertise-address=${address}`, `--control-plane-endpoint=${address}`, '--upload-certs'];
    const { code, stdout, stderr } = await cp1.exec(['tkadm', 'init', ...flags]);
    t.is(code, 0, stderr);
    t.regex(stderr, /tkadm token delete abcdef/);
    t.like((await etcdHealth(cp1)).members, [{ peerUrls: [`https://${address}:2380`] }]);
    await cp2.tkadm(...controlPlaneArguments(stdout));
    t.deepEqual(await memberNames(cp2), ['cp1', 'cp2']);
  },
);

hostTest('an early failure is corrected with another name, and with an external etcd', async (t, lab) => {
  const { db, cp1 } = await lab.up({ db: 31, cp1: 11 });
  await expectFault(t, cp1, FAULTS['a misspelt etcd flag, which also takes the API server down']);
  const external = await startExternalEtcd(db, cp1);
  const config = await writeConfig(cp1, { ClusterConfiguration: { etcd: { external } } });
  await cp1.tkadm('init', '--config', config, '--node-name=other', '--ignore-preflight-errors=ExternalEtcdVersion');
  t.deepEqual(await nodeNames(cp1), ['other']);
  t.false(await cp1.exists('/etc/kubernetes/manifests/etcd.yaml'));
  t.is(await writeAndRead(cp1, 'corrected'), 'corrected');
});

hostTest('another timeout changes only the manifests, and that too ends the earlier pods', async (t, lab) => {
  const { cp1 } = await lab.up({ cp1: 11 });
  await expectFault(t, cp1, FAULTS['a port in use, which preflight does not know of']);
  const { code, stdout, stderr } = await cp1.exec(['tkadm', 'init']);
  t.is(code, 0, stderr);
  t.regex(stdout, /\[kubelet-start\] Ran systemctl stop kubelet/);
  t.notRegex(stdout, /address already in use/);
});
