// Each host goes round the commands that change a running cluster. Each is killed, and then run once more.

import {
  addUpgradeImages,
  eventually,
  hostTest,
  installPodNetwork,
  PREVIOUS_KUBERNETES_VERSION,
  type TestHost,
} from '../hosts/index.js';
import { ARCHIVE } from '../support/backups.js';
import { writeConfig } from '../support/hosts.js';
import { killAtLine, linePoint } from '../support/kill-lines.js';
import { keysOn } from '../support/kills.js';
import { JOURNAL, serverVersion, storedConfig, TARGET } from '../support/rollouts.js';
import { seeded } from '../support/seeded.js';

const SEED = Number(process.env.TKADM_TEST_SEED ?? 1);
const KILLS = Number(process.env.TKADM_TEST_KILLS ?? 100);
const OLD = `v${PREVIOUS_KUBERNETES_VERSION}`;
const FLAGS = {
  etcd: { local: { extraArgs: [{ name: 'log-level', value: 'warn' }] } },
  apiServer: { extraArgs: [{ name: 'v', value: '1' }], certSANs: ['api.example.test'] },
  scheduler: { extraArgs: [{ name: 'v', value: '1' }] },
};

const secretsOf = (host: TestHost) =>
  host.kubectl('get', 'secrets', '-o=jsonpath={range .items[*]}{.metadata.name}={.data.word} {end}');
const authoritiesOf = async (host: TestHost) =>
  Object.entries(await keysOn(host))
    .filter(([path]) => /^\/etc\/kubernetes\/pki.*(ca|\/sa)\.\w+$/.test(path))
    .sort();
const drafts = (host: TestHost) =>
  host.sh(`find /etc/kubernetes /var/lib/kubelet /var/lib/etcd -name '*.tkadm-new' -o -name '*.tkadm-aside'`);

/** The programs that were started before this file was last written. */
function olderThan(host: TestHost, file: string): Promise<string> {
  return host.sh(`for name in kube-apiserver kube-scheduler; do
    [ $(($(date +%s) - $(ps -o etimes= -C $name) + 1)) -ge "$(stat -c %Y ${file})" ] || echo $name
  done`);
}

async function createCluster(host: TestHost) {
  await addUpgradeImages(host);
  const podSubnet = `10.${host.ipv4.split('.').at(-1)}.0.0/16`;
  await host.tkadm('init', `--kubernetes-version=${OLD}`, `--pod-network-cidr=${podSubnet}`, '--skip-phases=addon');
  await installPodNetwork(host, [host]);
  await host.kubectl('create', 'secret', 'generic', 'backed-up', '--from-literal=word=swordfish');
  await host.tkadm('backup', '--file', ARCHIVE);
  return { secrets: await secretsOf(host), authorities: await authoritiesOf(host) };
}

/** One round, which ends where it began. `run` runs a command to its end. */
async function goRound(
  t,
  host: TestHost,
  first: Awaited<ReturnType<typeof createCluster>>,
  resets: boolean,
  run: (name: string, ...args: string[]) => Promise<string>,
) {
  async function expectWhole(where: string, secrets: string) {
    t.is(await host.kubectl('get', '--raw=/readyz'), 'ok', where);
    t.is(await secretsOf(host), secrets, where);
    t.deepEqual(await authoritiesOf(host), first.authorities, where);
    t.deepEqual([await host.exists(JOURNAL), await drafts(host)], [false, ''], where);
  }
  async function keepingData(name: string, ...args: string[]) {
    await host.kubectl('create', 'secret', 'generic', `before-${name}`, '--from-literal=word=swordfish');
    const secrets = await secretsOf(host);
    const where = await run(name, ...args);
    await expectWhole(where, secrets);
    return where;
  }

  const config = await writeConfig(host, { ClusterConfiguration: FLAGS, KubeletConfiguration: { maxPods: 77 } });
  let where = await keepingData('apply', 'apply', '--yes', '--config', config);
  for (const [name, flag] of [
    ['etcd', /--log-level=warn/],
    ['kube-apiserver', /--v=1/],
    ['kube-scheduler', /--v=1/],
  ] as const)
    t.regex(await host.run(['pgrep', '-ax', name]), flag, where);
  t.is(await host.kubectl('--tls-server-name=api.example.test', 'get', '--raw=/readyz'), 'ok', where);
  t.regex(await storedConfig(host), /log-level/, where);

  const certificate = await host.readFile('/etc/kubernetes/scheduler.conf');
  where = await keepingData('certs', 'certs', 'renew', 'all', '--restart');
  t.not(await host.readFile('/etc/kubernetes/scheduler.conf'), certificate, where);
  t.is(await olderThan(host, '/etc/kubernetes/scheduler.conf'), '', where);

  await eventually(async () => /\sReady/.test(await host.kubectl('get', 'nodes')), { what: 'the Node' });
  where = await keepingData('upgrade', 'upgrade', 'apply', TARGET, '--yes');
  t.is(await serverVersion(host), TARGET, where);
  t.true((await storedConfig(host)).includes(`kubernetesVersion: ${TARGET}`), where);

  if (resets) {
    where = await run('reset', 'reset', '--force');
    t.deepEqual(await keysOn(host), {}, where);
    t.is(await host.sh('find /etc/kubernetes /var/lib/etcd -type f; ctr -n k8s.io tasks list -q'), '', where);
  }
  where = await run(resets ? 'restore on an empty host' : 'restore', 'restore', '--yes', '--file', ARCHIVE);
  await expectWhole(where, first.secrets);
  t.is(await serverVersion(host), OLD, where);
}

hostTest('apply, certs renew, upgrade, reset and restore each finish after a kill at any point', async (t, lab) => {
  const hosts = Object.values(await lab.up({ a: 11, b: 12, c: 13 }, { version: PREVIOUS_KUBERNETES_VERSION }));
  const kills: string[] = [];
  let hasFailed = false;

  async function torment(host: TestHost, index: number) {
    const first = await createCluster(host);
    const random = seeded(SEED * 100 + index);
    /** What each command printed when it ran undisturbed, which it does the first time on each host. */
    const outputs = new Map<string, string>();

    async function run(name: string, ...args: string[]): Promise<string> {
      t.timeout(10 * 60_000);
      const output = outputs.get(name) ?? outputs.get(args[0] ?? '');
      const point = output === undefined ? undefined : linePoint(output, random);
      const printed = point && (await killAtLine(host, args, point));
      if (point && printed === undefined) return `${name} on ${host.name}, which ended before its kill`;
      const { code, stdout, stderr, seconds } = await host.exec(['tkadm', ...args]);
      const where = `${name} on ${host.name}, killed ${point?.milliseconds} ms after line ${point?.lines} of\n${printed}\nThe next run:\n${stdout}${stderr}`;
      if (code !== 0) throw new Error(where);
      if (point) kills.push(args[0] ?? '');
      else outputs.set(name, stdout + stderr);
      if (seconds > 90) t.log(`${seconds} s for ${where}`);
      return where;
    }

    for (let round = 0; kills.length < KILLS && !hasFailed; round++)
      await goRound(t, host, first, round % 3 !== 1, run);
  }

  const outcomes = await Promise.allSettled(
    hosts.map((host, index) =>
      torment(host, index).catch((error) => {
        hasFailed = true;
        throw error;
      }),
    ),
  );
  const counts = [...new Set(kills)].map((name) => `${name} ${kills.filter((kill) => kill === name).length}`);
  t.log(`seed ${SEED}: ${kills.length} kills hit a running command (${counts.join(', ')})`);
  for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
  t.is(counts.length, 5);
});
