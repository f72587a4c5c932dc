// The library through a real sshd, as a user with sudo.

import type { ExecutionContext } from 'ava';
import { connectHost, run } from 'tkadm';
import { apply, backup, init, join, restore, upgradeApply, upgradeNode } from 'tkadm/phases';
import {
  addUpgradeImages,
  eventually,
  hostTest,
  installPodNetwork,
  KUBERNETES_VERSION,
  PREVIOUS_KUBERNETES_VERSION,
  sharedLab,
  sshOptions,
  startSsh,
  type TestHost,
} from '../hosts/index.js';
import { ARCHIVE } from '../support/backups.js';
import { writeAndRead } from '../support/control-planes.js';
import { ALL_RULES } from '../support/host-contract/index.js';
import { nodeNames } from '../support/hosts.js';
import { manifest, serverVersion, TARGET } from '../support/rollouts.js';

const MOST_FOR_FILES = 150e6;
/** A workflow also loads the Kubernetes client. */
const MOST_FOR_WORKFLOWS = 250e6;

/** Runs one step of transfer.ts on the workstation, in a process of its own. */
async function transfer(t: ExecutionContext, desk: TestHost, step: string, file: string, most = MOST_FOR_FILES) {
  const printed = await desk.run(['node', '/src/dist/test/support/transfer.js', 'ops@cp1', step, file]);
  const { seconds, digest, client, agent } = JSON.parse(printed);
  t.log(`${step}: ${seconds} s, ${Math.round(client / 1e6)} MB here and ${Math.round(agent / 1e6)} MB in the agent`);
  t.true(client < most && agent < 50e6);
  return digest;
}

const sshTest = sharedLab(async (lab) => {
  const hosts = await lab.up({ cp1: 11, desk: 31 }, { images: false });
  await startSsh([hosts.cp1], { clients: [hosts.desk] });
  return hosts;
});

for (const [title, rule] of ALL_RULES) {
  sshTest(`ssh: ${title}`, async (t, { cp1 }) => {
    const host = await connectHost(sshOptions(cp1));
    t.teardown(() => host.close());
    const folder = (await cp1.sh('mktemp -d')).trim();
    await rule(t, { host, folder, machine: { host, folder, node: '/opt/bin/node' } });
  });
}

sshTest('a gibibyte goes each way in less than 150 MB of memory', async (t, { cp1, desk }) => {
  t.is(await desk.sh('ssh ops@cp1 sudo whoami'), 'root\n');
  const sent = await transfer(t, desk, 'up', '/root/large');
  t.is(await cp1.sh('stat -c %s /root/large; sha256sum </root/large'), `${2 ** 30}\n${sent}  -\n`);
  t.is(await transfer(t, desk, 'down', '/root/large'), sent);
});

sshTest('a full disk is named, and leaves the old file', async (t, { cp1 }) => {
  await cp1.sh('mkdir /small; mount -t tmpfs -o size=1m none /small; echo old >/small/file');
  await using host = await connectHost(sshOptions(cp1));
  await t.throwsAsync(host.writeFile('/small/file', Buffer.alloc(2 ** 24), 0o600), { code: 'ENOSPC' });
  t.is(await cp1.sh('ls -A /small; cat /small/file'), 'file\nold\n');
});

sshTest('a jump host works, and asks nothing about a key that it does not know', async (t, { cp1, desk }, lab) => {
  const { w1 } = await lab.up({ w1: 21 }, { images: false });
  await startSsh([w1], { clients: [desk] });
  const script = `import { connectHost } from 'tkadm';
    const options = { ssh: 'ssh://ops@${w1.ipv4}:22', sshArguments: ['-J', 'ops@cp1'] };
    await connectHost(options).then(
      (host) => host.exec({ command: 'hostname' }).then(({ stdout }) => console.log(stdout.trim())).finally(host.close),
      ({ code }) => console.log(code));`;
  // On a terminal, where ssh could ask.
  const connect = async () => {
    const command = 'node --input-type=module -e "$SCRIPT"';
    return (await desk.run(['script', '-qec', command, '/dev/null'], { cwd: '/src', env: { SCRIPT: script } })).trim();
  };
  t.is(await connect(), 'w1');
  await desk.run(['ssh-keygen', '-R', cp1.ipv4]);
  t.is(await connect(), 'unknown-host-key');
});

hostTest('init, join, apply, upgrade, backup and restore work over SSH', async (t, lab) => {
  const { cp1, w1 } = await lab.up({ cp1: 11, w1: 21 }, { version: PREVIOUS_KUBERNETES_VERSION });
  await Promise.all([startSsh([cp1, w1]), addUpgradeImages(cp1), addUpgradeImages(w1)]);
  await using host = await connectHost(sshOptions(cp1));
  await using worker = await connectHost(sshOptions(w1));

  const cluster = { kubernetesVersion: `v${PREVIOUS_KUBERNETES_VERSION}`, networking: { podSubnet: '10.244.0.0/16' } };
  const named = new Set();
  const made = await run(init, { host, config: { cluster }, onEvent: (event) => named.add(event.host) });
  t.deepEqual([...named], ['cp1']);
  await run(join, { host: worker, config: made.joinConfig });
  await installPodNetwork(cp1, [cp1, w1]);
  t.deepEqual(await nodeNames(cp1), ['cp1', 'w1']);

  const config = { cluster: { ...cluster, scheduler: { extraArgs: [{ name: 'v', value: '3' }] } } };
  await run(apply, { host, config });
  t.regex(await manifest(cp1, 'kube-scheduler'), /--v=3/);
  const started = performance.now();
  t.deepEqual((await run(apply, { host, config })).changes, []);
  t.log(`apply with nothing to change: ${Math.round(performance.now() - started)} ms`);

  for (const node of [cp1, w1]) await node.use(KUBERNETES_VERSION, { only: 'programs' });
  await run(upgradeApply, { host, config: { upgrade: { apply: { kubernetesVersion: TARGET } } } });
  t.like(await run(upgradeNode, { host: worker }), { kubernetesVersion: TARGET });
  t.is(await serverVersion(cp1), TARGET);

  await writeAndRead(cp1, 'saved');
  await backup({ host, file: ARCHIVE, passphrase: 'correct horse' });
  await writeAndRead(cp1, 'mistake');
  await restore({ host, file: ARCHIVE, passphrase: 'correct horse' });
  const probe = () => cp1.kubectl('get', 'configmap', 'probe', '-o=jsonpath={.data.value}');
  t.is(await eventually(probe, { what: 'the API' }), 'saved');
});

hostTest('300 MB of etcd data is backed up and restored over SSH without being held in memory', async (t, lab) => {
  const { cp1, desk } = await lab.up({ cp1: 11, desk: 31 });
  await startSsh([cp1], { clients: [desk] });
  await cp1.tkadm('init', `--kubernetes-version=${TARGET}`);
  const pki = '/etc/kubernetes/pki/etcd';
  const etcdctl = `etcdctl --cacert=${pki}/ca.crt --cert=${pki}/server.crt --key=${pki}/server.key`;
  await cp1.sh(`for key in $(seq 300); do head -c 1000000 /dev/urandom | ${etcdctl} put "filler/$key"; done`);
  await transfer(t, desk, 'backup', ARCHIVE, MOST_FOR_WORKFLOWS);
  t.true(Number(await cp1.sh(`stat -c %s ${ARCHIVE}`)) > 300e6);
  await cp1.sh(`${etcdctl} del filler/300`);
  await transfer(t, desk, 'restore', ARCHIVE, MOST_FOR_WORKFLOWS);
  t.is((await cp1.sh(`${etcdctl} get --keys-only filler/300`)).trim(), 'filler/300');
});
