// What goes away by itself is named within 20 seconds, and then waited for as long as kubeadm waits.

import { setTimeout as sleep } from 'node:timers/promises';
import { eventually, hostTest, joinArguments, startRegistry } from '../hosts/index.js';
import { VERSION_FLAG } from '../support/control-planes.js';
import { nodeNames, withFlag, writeConfig } from '../support/hosts.js';

const PROMISED = 20_000;
const LATE = 35_000;

/** Starts a command, and checks that it names the cause in time. */
async function startAndExpect(t, host, argv, cause: RegExp) {
  const started = performance.now();
  const process = host.spawn(argv);
  await process.waitForOutput(cause);
  t.log(`${cause} after ${Math.round(performance.now() - started)} ms`);
  t.true(performance.now() - started < PROMISED, `${cause}`);
  return process;
}

async function expectSuccess(t, ...processes) {
  for (const { result } of processes) {
    const { code, stderr } = await result;
    t.is(code, 0, stderr);
  }
}

hostTest(
  'both tools join through a control plane that is off, dropped packets, a late token and a late approval',
  async (t, lab) => {
    const { cp1, ...workers } = await lab.up({ cp1: 11, ours: 21, theirs: 22 });
    const join = joinArguments(await cp1.tkadm('init', VERSION_FLAG));
    const { ours, theirs } = workers;

    async function joinThrough(cause: RegExp, mend: () => Promise<unknown>, args = join) {
      const late = sleep(LATE);
      const kubeadm = theirs.spawn(['kubeadm', ...args]);
      const tkadm = await startAndExpect(t, ours, ['tkadm', ...args], cause);
      await late;
      await mend();
      await expectSuccess(t, tkadm, kubeadm);
      await cp1.kubectl('wait', '--for=create', 'node/theirs');
      t.deepEqual(await nodeNames(cp1), ['cp1', 'ours', 'theirs']);
      await Promise.all([ours.tkadm('reset', '--force'), theirs.tkadm('reset', '--force')]);
      await cp1.kubectl('delete', 'node', 'ours', 'theirs');
    }

    await cp1.powerOff();
    await joinThrough(/Still waiting for the cluster.*cannot reach/, () => cp1.powerOn());

    const drop = 'INPUT -i eth0 -p tcp --dport 6443 -j DROP';
    await cp1.sh(`iptables -I ${drop}`);
    await joinThrough(/Still waiting for the cluster.*cannot reach/, () => cp1.sh(`iptables -D ${drop}`));

    const token = 'zzzzzz.0123456789abcdef';
    await joinThrough(
      /Still waiting for the cluster.*does not know the token ID zzzzzz/,
      () => cp1.tkadm('token', 'create', token),
      withFlag(join, '--token', token),
    );

    await cp1.kubectl('delete', 'clusterrolebinding/kubeadm:node-autoapprove-bootstrap');
    await joinThrough(/Still waiting for the kubelet's certificate.*nobody approves the CSR/, async () => {
      const requests = (await cp1.kubectl('get', 'csr')).match(/^csr-\S+(?=.*Pending)/gm) ?? [];
      await cp1.kubectl('certificate', 'approve', ...requests);
    });
  },
);

for (const [title, cause, isMissing] of [
  ['sandbox image', /Still waiting.*cannot get its sandbox image/, 'pause'],
  ["etcd's image", /Still waiting.*its image \S+etcd\S+ cannot be had/, 'etcd'],
] as const) {
  hostTest(`init waits for a kubelet that cannot pull the ${title} until the registry is back`, async (t, lab) => {
    const { cp1 } = await lab.up({ cp1: 11 });
    const registry = await startRegistry(cp1);
    await registry.serve(cp1);
    await registry.failNext(Number.POSITIVE_INFINITY);
    await cp1.sh(`ctr -n k8s.io images remove $(ctr -n k8s.io images list -q | grep /${isMissing}:)`);
    const config = await writeConfig(cp1, { InitConfiguration: { nodeRegistration: { imagePullPolicy: 'Never' } } });
    const init = await startAndExpect(t, cp1, ['tkadm', 'init', VERSION_FLAG, '--config', config], cause);
    await registry.failNext(0);
    await expectSuccess(t, init);
  });
}

hostTest('a service that hides its lack of a config behind a script is named at once', async (t, lab) => {
  const { cp1 } = await lab.up({ cp1: 11 });
  await cp1.writeFile('/opt/bin/start-kubelet', '#!/bin/sh\nexec /opt/bin/kubelet\n', 0o755);
  await cp1.sh(`sed -i 's#/opt/bin/kubelet#/opt/bin/start-kubelet#' /etc/systemd/system/kubelet.service
    systemctl daemon-reload; systemctl restart kubelet`);
  await eventually(() => cp1.run(['ss', '-Hltn', 'sport = :10250']), { what: 'the standalone kubelet' });
  const init = await startAndExpect(t, cp1, ['tkadm', 'init', VERSION_FLAG], /The kubelet reads no config/);
  const { code, stderr } = await init.result;
  t.is(code, 1);

  const flags = stderr.match(/--[a-z-]+=\/[\w./-]*\w/g)?.join(' ');
  await cp1.writeFile('/opt/bin/start-kubelet', `#!/bin/sh\nexec /opt/bin/kubelet ${flags}\n`, 0o755);
  await cp1.tkadm('init', VERSION_FLAG);
});
