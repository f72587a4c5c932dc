// Replacing kubelets and copying tkadm, through a real sshd as a user with sudo.

import { mkdtemp, rm, symlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { ExecutionContext } from 'ava';
import { withSession } from '../../lib/engine/session.js';
import { connectHost, type RunOptions, run, type Workflow } from '../../lib/index.js';
import { ownCommand } from '../../lib/ports/host/own-command.js';
import { installTkadm } from '../../phases/workflows/cluster/own-program.js';
import { fetchKubelet, replaceKubelet } from '../../phases/workflows/kubelet/index.js';
import {
  eventually,
  joinArguments,
  KUBERNETES_VERSION as NEW,
  PREVIOUS_KUBERNETES_VERSION as OLD,
  runCommand,
  sharedLab,
  sshOptions,
  startSsh,
  type TestHost,
} from '../hosts/index.js';
import { checkoutDirectory } from '../hosts/places.js';
import {
  APT_KEY,
  APT_SOURCE,
  KUBELET,
  PACKAGE_HOOK,
  programsFolder,
  repositoryUrl,
  useKubeletFile,
  useKubeletPackage,
  withoutNodeAndTkadm,
} from '../support/kubelets.js';

const copyTkadm: Workflow = { ...fetchKubelet, phases: [installTkadm] };

// cp1 has the package, w1 a plain file, and w2 the hosts' wrapper script. w1 has neither Node.js nor tkadm.
const kubeletTest = sharedLab(async (lab) => {
  const { cp1, w1, w2 } = await lab.up({ cp1: 11, w1: 21, w2: 22 }, { version: OLD });
  await Promise.all([useKubeletPackage(cp1, w2), useKubeletFile(w1), startSsh([cp1, w1, w2])]);
  const words = joinArguments(await cp1.kubeadm('init', `--kubernetes-version=v${OLD}`));
  await Promise.all([w1.kubeadm(...words), w2.kubeadm(...words)]);
  await withoutNodeAndTkadm(w1);
  return { cp1, w1, w2, programs: pathToFileURL(await programsFolder(NEW)).href };
});

/** Returns the targets of the run's changes. */
async function on(node: TestHost, workflow: Workflow, options: RunOptions & { version?: string } = {}) {
  await using host = await connectHost(sshOptions(node));
  const config = { cluster: { kubernetesVersion: options.version ?? NEW } };
  return (await run(workflow, { host, config, ...options })).changes.map(({ target }) => target);
}

async function timed<T>(t: ExecutionContext, what: string, work: Promise<T>) {
  const start = performance.now();
  const result = await work;
  t.log(`${what}: ${((performance.now() - start) / 1000).toFixed(1)} s`);
  return result;
}

/** Cuts the connection right after a change. */
async function killedAfter(t: ExecutionContext, node: TestHost, target: RegExp, options: RunOptions) {
  const host = await connectHost(sshOptions(node));
  const onEvent: RunOptions['onEvent'] = (event) =>
    event.kind === 'change' && target.test(event.target) && host.close();
  const config = { cluster: { kubernetesVersion: NEW } };
  await t.throwsAsync(run(replaceKubelet, { host, config, onEvent, ...options }));
}

const pidOf = async (node: TestHost) => (await node.sh('systemctl show -P MainPID kubelet')).trim();
const running = async (node: TestHost) => (await node.sh(`/proc/${await pidOf(node)}/exe --version`)).slice(12, -1);
const leftovers = (node: TestHost) => node.sh('find /opt/bin /opt/k8s -name ".*" 2>/dev/null || true');
const packages = (node: TestHost) => node.sh(`dpkg-query -Wf '\${Package} \${Version} \${Status}\\n'`);
const upgraded = (want: string) =>
  `kubeadm ${OLD}-1.1 hold ok installed\nkubelet ${NEW}-1.1 ${want} ok installed\nkubernetes-cni ${OLD}-1.1 install ok installed\n`;

kubeletTest('a plain file is fetched without a restart, and then swapped', async (t, { cp1, w1, programs }) => {
  const pid = await pidOf(w1);
  await t.throwsAsync(on(w1, fetchKubelet, { programs: `${programs}/none`, dryRun: true }), {
    code: 'missing-program',
  });
  const wrong = pathToFileURL(await programsFolder(OLD)).href;
  await t.throwsAsync(on(w1, fetchKubelet, { programs: wrong }), { message: /is v1.33.4, not v1.34.3/ });
  const preview = await on(w1, replaceKubelet, { programs, dryRun: true });
  t.is(await leftovers(w1), '');

  const fetched = await timed(t, 'fetch', on(w1, fetchKubelet, { programs }));
  t.deepEqual(await on(w1, fetchKubelet, { programs }), []);
  t.deepEqual([await pidOf(w1), await w1.sh('kubelet --version')], [pid, `Kubernetes v${OLD}\n`]);
  const replaced = await timed(t, 'replace', on(w1, replaceKubelet, { programs }));
  t.deepEqual([...fetched, ...replaced].slice(0, preview.length), preview);
  t.deepEqual([await running(w1), await leftovers(w1)], [NEW, '']);
  t.deepEqual([...(await on(w1, fetchKubelet)), ...(await timed(t, 'again', on(w1, replaceKubelet)))], []);
  t.deepEqual(await on(w1, replaceKubelet, { version: '1.34.1' }), []);
  const reported = () => cp1.kubectl('get', 'node', 'w1', '-ojsonpath={.status.nodeInfo.kubeletVersion}');
  await eventually(async () => (await reported()) === `v${NEW}`, { what: 'the Node to have the new version' });
});

kubeletTest('a run that is killed after any change to a plain file is finished', async (t, { w1, programs }) => {
  for (const target of [/tkadm-next$/, /^ln /, /^move /, /daemon-reload/, /restart kubelet/]) {
    await useKubeletFile(w1);
    await killedAfter(t, w1, target, { programs });
    await on(w1, replaceKubelet, { programs });
    t.deepEqual([await running(w1), await leftovers(w1)], [NEW, ''], `${target}`);
    t.false(await w1.exists('/etc/kubernetes/tkadm/rollout.json'));
  }
});

kubeletTest('a file behind a link is put back if the new one does not come up', async (t, { w1, programs }) => {
  await useKubeletFile(w1);
  // The new kubelet has lost this feature gate.
  await w1.sh(`
    mkdir /opt/k8s; mv ${KUBELET} /opt/k8s; ln -s /opt/k8s/kubelet ${KUBELET}
    cp /etc/default/kubelet /root/flags
    sed -i 's/"$/ --feature-gates=DevicePluginCDIDevices=true"/' /etc/default/kubelet`);
  await t.throwsAsync(on(w1, replaceKubelet, { programs }), { message: /The old kubelet was put back$/ });
  t.is(await running(w1), OLD);
  await killedAfter(t, w1, /restart kubelet/, { programs });
  await t.throwsAsync(on(w1, replaceKubelet, { programs }), { message: /The old kubelet was put back$/ });
  t.deepEqual([await running(w1), await leftovers(w1)], [OLD, '']);

  await w1.sh('cp /root/flags /etc/default/kubelet');
  await on(w1, replaceKubelet, { programs });
  t.deepEqual([await running(w1), await w1.sh(`readlink ${KUBELET}`)], [NEW, '/opt/k8s/kubelet\n']);
});

kubeletTest(
  'a kubelet that cannot be replaced is refused, and restarted once it is on disk',
  async (t, { w2, programs }) => {
    await t.throwsAsync(on(w2, fetchKubelet, { programs }), { code: 'wrong-kubelet', message: /is a script/ });
    await useKubeletFile(w2);
    await w2.sh('mount --bind -o ro /opt/bin /opt/bin');
    await t.throwsAsync(on(w2, fetchKubelet, { programs, dryRun: true }), { message: /read-only file system/ });
    await rm(join(w2.rootDirectory, KUBELET));
    await w2.use(NEW, { only: 'programs' });
    t.deepEqual(await on(w2, fetchKubelet), []);
    t.deepEqual(await on(w2, replaceKubelet), ['systemctl daemon-reload', 'systemctl restart kubelet']);
    t.is(await running(w2), NEW);
    t.deepEqual(await on(w2, replaceKubelet), []);
  },
);

kubeletTest('a package that cannot be had leaves the source as it was', async (t, { cp1 }) => {
  const source = await cp1.readFile(APT_SOURCE);
  await cp1.sh(`mv ${APT_KEY} /root/key; touch ${APT_KEY}`);
  const error = await t.throwsAsync(on(cp1, fetchKubelet), { code: 'missing-program' });
  t.regex(error.hint, /Release\.key/);
  t.is(await cp1.readFile(APT_SOURCE), source);
  await cp1.sh(`mv /root/key ${APT_KEY}`);
  await t.throwsAsync(on(cp1, fetchKubelet, { version: '1.34.2' }), {
    message: /offers the package kubelet at v1.34.2/,
  });
  t.is(await cp1.readFile(APT_SOURCE), source);
});

kubeletTest('a held package is upgraded alone, and stays held', async (t, { cp1, w2 }) => {
  const [pid, before, flags] = [await pidOf(cp1), await packages(cp1), await cp1.readFile('/etc/default/kubelet')];
  t.true((await on(cp1, replaceKubelet, { dryRun: true })).includes(APT_SOURCE));
  t.true((await cp1.readFile(APT_SOURCE)).includes(repositoryUrl(w2, OLD)));
  await timed(t, 'fetch', on(cp1, fetchKubelet));
  t.true((await cp1.readFile(APT_SOURCE)).includes(repositoryUrl(w2, NEW)));
  t.deepEqual(await on(cp1, fetchKubelet), []);
  t.deepEqual([await pidOf(cp1), await packages(cp1)], [pid, before]);

  const etcd = () => cp1.sh('pgrep -x etcd || true');
  const oldEtcd = await etcd();
  await w2.sh('systemctl stop packages');
  await timed(t, 'replace', on(cp1, replaceKubelet)).finally(() => w2.sh('systemctl start packages'));
  t.false((await etcd()).includes(oldEtcd), 'the new kubelet has yet to replace the static pods');
  t.deepEqual([await running(cp1), await packages(cp1)], [NEW, upgraded('hold')]);
  t.is(await cp1.readFile('/etc/default/kubelet'), flags);
  t.deepEqual([...(await on(cp1, fetchKubelet)), ...(await on(cp1, replaceKubelet))], []);
});

kubeletTest(
  'a control plane takes its turn unless the caller has it, and needs no API server',
  async (t, { cp1, w2 }) => {
    await useKubeletPackage(cp1, w2);
    for (const hasTurn of [false, true]) {
      const messages: string[] = [];
      const onEvent: RunOptions['onEvent'] = (event) => event.kind === 'info' && messages.push(event.message);
      await on(cp1, replaceKubelet, { dryRun: true, hasTurn, onEvent });
      t.is(/turn to restart/.test(messages.join()), !hasTurn);
    }
    const rule = 'INPUT -p tcp --dport 6443 -j REJECT';
    await cp1.sh(`iptables -I ${rule}`);
    await on(cp1, replaceKubelet, { hasTurn: true }).finally(() => cp1.sh(`iptables -D ${rule}`));
    t.is(await running(cp1), NEW);
    // They started beside the old ones and exited, so a kubelet that was left alone would be backing off.
    const started = await cp1.sh('ps -eo comm');
    for (const name of ['etcd', 'kube-apiserver', 'kube-controller', 'kube-scheduler']) t.regex(started, RegExp(name));
  },
);

for (const script of ['preinst', 'postinst']) {
  kubeletTest(`a dpkg that is killed in ${script} is recovered, with the hold`, async (t, { cp1, w2 }) => {
    await useKubeletPackage(cp1, w2);
    await cp1.writeFile(
      PACKAGE_HOOK,
      `#!/bin/sh\n[ $1 != ${script} ] || { echo $$ >/run/hook; exec sleep 600; }\n`,
      0o755,
    );
    const host = await connectHost(sshOptions(cp1));
    const first = t.throwsAsync(run(replaceKubelet, { host, config: { cluster: { kubernetesVersion: NEW } } }));
    await eventually(() => cp1.exists('/run/hook'), { what: `the package's ${script}` });
    // The hook, the package's script, dpkg and apt.
    const pids = await cp1.sh('p=$(cat /run/hook); for _ in 1 2 3 4; do echo $p; p=$(($(ps -o ppid= -p $p))); done');
    await host.close();
    await cp1.exec(['kill', '-KILL', ...pids.trim().split('\n').reverse()]);
    await cp1.sh(`rm ${PACKAGE_HOOK} /run/hook`);
    await first;
    t.regex(await packages(cp1), /kubelet \S+ \w+ \w+ half-/);

    const pid = await pidOf(cp1);
    await on(cp1, fetchKubelet);
    t.regex(await packages(cp1), /kubelet \S+ \w+ \w+ half-/);
    t.is(await pidOf(cp1), pid);
    await on(cp1, replaceKubelet);
    t.deepEqual([await running(cp1), await packages(cp1)], [NEW, upgraded('hold')]);
  });
}

kubeletTest(
  'an unheld package from a deb822 source waits for another apt, and may restart itself',
  async (t, { cp1, w2 }) => {
    await useKubeletPackage(cp1, w2);
    const stanza = `Types: deb\nURIs: ${repositoryUrl(w2, OLD)}\nSuites: /\nSigned-By: ${APT_KEY}\n`;
    await cp1.writeFile('/etc/apt/sources.list.d/kubernetes.sources', stanza);
    await cp1.writeFile(PACKAGE_HOOK, '#!/bin/sh\n[ $1 != postinst ] || systemctl restart kubelet\n', 0o755);
    await cp1.sh(`rm ${APT_SOURCE}; apt-mark unhold kubelet; apt-get clean`);
    const wait = 'DPkg::Pre-Invoke::=touch /run/busy; while [ -e /run/busy ]; do sleep 0.1; done';
    const other = cp1.run(['apt-get', 'install', '-y', '--reinstall', '-o', wait, 'kubernetes-cni']);
    await eventually(() => cp1.exists('/run/busy'), { what: 'the other apt' });
    const onEvent: RunOptions['onEvent'] = (event) =>
      event.kind === 'warning' && /at work/.test(event.message) && cp1.sh('rm /run/busy');
    await Promise.all([on(cp1, replaceKubelet, { onEvent }), other]);
    t.deepEqual([await running(cp1), await packages(cp1)], [NEW, upgraded('install')]);
  },
);

async function commandOn(node: TestHost) {
  await using host = await connectHost(sshOptions(node));
  return await withSession({ host }, (session) => ownCommand(session.host));
}

kubeletTest('a host with Node.js gets the bundled CLI, and keeps a tkadm of its own', async (t, { cp1 }) => {
  t.deepEqual(await on(cp1, copyTkadm), []);
  t.deepEqual(await commandOn(cp1), ['/opt/bin/tkadm']);
  const older = '#!/bin/sh\necho tkadm version: v0.0.1\n';
  await cp1.writeFile('/opt/bin/tkadm', older, 0o755);
  t.true((await on(cp1, copyTkadm, { dryRun: true })).length > 0);
  t.false(await cp1.exists('/opt/tkadm'));
  await timed(t, 'copy', on(cp1, copyTkadm));
  t.regex(await cp1.run([...(await commandOn(cp1)), 'certs', 'check-expiration']), /apiserver/);
  t.is(await cp1.readFile('/opt/bin/tkadm'), older);
  t.deepEqual(await on(cp1, copyTkadm), []);
});

kubeletTest('a host without Node.js gets a single executable, or is told what to do', async (t, { w1, programs }) => {
  for (const dryRun of [true, false])
    await t.throwsAsync(on(w1, copyTkadm, { programs, dryRun }), {
      code: 'missing-program',
      message: /needs Node\.js/,
    });
  const folder = await mkdtemp(join(tmpdir(), 'tkadm-programs-'));
  t.teardown(() => rm(folder, { recursive: true }));
  const options = { programs: pathToFileURL(folder).href };
  await symlink('/bin/false', join(folder, 'tkadm'));
  await t.throwsAsync(on(w1, copyTkadm, options), {
    code: 'missing-program',
    message: /tkadm does not run on the host/,
  });
  t.is(await w1.sh('ls -A /opt/tkadm'), '');

  await runCommand([
    process.execPath,
    join(checkoutDirectory(), 'dist/scripts/build-binary.js'),
    join(folder, 'tkadm'),
  ]);
  await timed(t, 'copy', on(w1, copyTkadm, options));
  t.regex(await w1.run([...(await commandOn(w1)), 'version']), /^tkadm version/);
  t.deepEqual(await on(w1, copyTkadm, options), []);
});
