import test, { type ExecutionContext } from 'ava';
import { type Problem, TkadmError } from '../../../lib/base/errors/error.js';
import type { History } from '../../../lib/engine/phase.js';
import type { Config } from '../../../lib/model/config/config.js';
import { mergeConfig } from '../../../lib/model/config/merge.js';
import { resolveCluster, resolveInit, resolveJoinNode } from '../../../lib/model/documents/resolve.js';
import { joinPreflight, preflight } from '../../../phases/preflight.js';
import { run } from '../../../phases/workflows/run/run.js';
import { CGROUP_V1, imaginaryNode, type NodeDescription } from '../../support/imaginary-node.js';
import { SELF_CONTAINED } from '../../support/scratch.js';

const FOUND = { hostname: 'cp1', criSocket: '/run/containerd/containerd.sock', advertiseAddress: '192.0.2.11' };

interface Case extends NodeDescription {
  config?: Config;
  history?: History;
  dryRun?: boolean;
}

async function check(t: ExecutionContext, { config: given = {}, history, dryRun, ...description }: Case) {
  const { host, calls } = await imaginaryNode(t, description);
  const config = given.join
    ? { cluster: resolveCluster(SELF_CONTAINED.cluster), node: resolveJoinNode(given, FOUND).node, given }
    : resolveInit(mergeConfig(SELF_CONTAINED, given), FOUND).config;
  const phases = [given.join ? joinPreflight : preflight];
  const warned: Problem[] = [];
  let problems: readonly Problem[] = [];
  await run(
    { name: 'test', phases, prepare: async () => ({ config, history }), result: () => ({}) },
    { host, dryRun, onEvent: (event) => event.kind === 'warning' && warned.push(event) },
  ).catch((error) => {
    if (!(error instanceof TkadmError && error.code === 'preflight-failed')) throw error;
    problems = error.problems;
  });
  const names = (list: readonly Problem[]) => list.map(({ subject }) => subject);
  return { errors: names(problems), warnings: names(warned), text: JSON.stringify([problems, warned]), calls };
}

const ON_1_35 = { kubelet: 'v1.35.0', files: CGROUP_V1, cri: { RuntimeConfig: () => ({ linux: {} }) } };
const V1_35 = { kubernetesVersion: 'v1.35.0' };
const JOIN = {
  discovery: {
    bootstrapToken: {
      token: 'abcdef.0123456789abcdef',
      apiServerEndpoint: '192.0.2.1:6443',
      unsafeSkipCAVerification: true,
    },
  },
};
const LEFT_OVER = { '/etc/kubernetes/manifests/etcd.yaml': '', '/var/lib/etcd/member/wal': '' };
const LEFT_OVER_NAMES = ['FileAvailable--etc-kubernetes-manifests-etcd.yaml', 'DirAvailable--var-lib-etcd'];
const ignoring = (...ignorePreflightErrors: string[]) => ({ init: { nodeRegistration: { ignorePreflightErrors } } });

/** A process that listens on 2379. */
function etcdPortHeldBy(program: string, cgroup: string): NodeDescription {
  return {
    files: {
      '/proc/net/tcp': '  0: 0100007F:094B 00000000:0000 0A 0:0 00:0 0 0 0 777 1\n',
      '/proc/42/cmdline': `${program}\0--password=hunter2\0`,
      '/proc/42/cgroup': `0::${cgroup}\n`,
      '/proc/42/fd/3': '',
    },
    overrides: {
      isPortFree: async (port, address = '127.0.0.1') => port !== 2379 || address !== '127.0.0.1',
      readLink: async () => 'socket:[777]',
    },
  };
}

const CASES: [title: string, fault: Case, errors: string[], warnings?: string[]][] = [
  ['a good host', {}, []],
  ['a small host', { facts: { cpus: 1, memory: 2 ** 30 } }, ['NumCPU', 'Mem']],
  ['an ignored check', { facts: { cpus: 1, memory: 2 ** 30 }, config: ignoring('numCPU') }, ['Mem'], ['NumCPU']],
  ['all checks ignored', { files: LEFT_OVER, config: ignoring('all') }, [], LEFT_OVER_NAMES],
  ['a user who is not root', { facts: { isRoot: false, cpus: 1 } }, ['IsPrivilegedUser']],
  ['a dry run without root', { facts: { isRoot: false }, dryRun: true }, []],
  ['swap', { files: { '/proc/swaps': 'Filename Type\n/swapfile file\n' } }, [], ['Swap']],
  ['an old kernel', { facts: { kernel: '4.19.0' } }, [], ['SystemVerification']],
  ['a bare kernel', { files: { '/boot/config-6.1.0-18-amd64': 'CONFIG_INET=y\n' } }, ['SystemVerification']],
  [
    'no memory cgroup',
    { files: { '/sys/fs/cgroup/cgroup.controllers': 'cpuset cpu io hugetlb pids' } },
    ['SystemVerification'],
  ],
  ['cgroup v1 with 1.34', { files: CGROUP_V1 }, [], ['SystemVerification']],
  ['cgroup v1 with 1.35', { ...ON_1_35, config: { cluster: V1_35 } }, ['SystemVerification']],
  [
    'cgroup v1 allowed',
    { ...ON_1_35, config: { cluster: V1_35, kubelet: { failCgroupV1: false } } },
    [],
    ['SystemVerification'],
  ],
  [
    'cgroup v1 refused by 1.34',
    { files: CGROUP_V1, config: { kubelet: { failCgroupV1: true } } },
    ['SystemVerification'],
  ],
  ['a runtime without RuntimeConfig in 1.35', { config: { cluster: V1_35 } }, [], ['ContainerRuntimeVersion']],
  ['a kubelet three versions behind', { kubelet: 'v1.31.0' }, []],
  ['a kubelet four versions behind', { kubelet: 'v1.30.9' }, ['KubeletVersion']],
  ['a runtime without the CRI', { cri: { Status: () => [12, 'unknown service'] } }, ['CRI']],
  [
    'a runtime that is not ready',
    { cri: { Status: () => ({ status: { conditions: [{ type: 'RuntimeReady' }] } }) } },
    ['CRI'],
  ],
  ['a static pod placed before init', { files: { '/etc/kubernetes/manifests/kube-vip.yaml': '' } }, []],
  ['a fresh volume for etcd', { files: { '/var/lib/etcd/lost+found/x': '' } }, []],
  ["someone else's files", { files: LEFT_OVER }, LEFT_OVER_NAMES],
  ["an earlier run's files", { files: LEFT_OVER, history: 'unfinished' }, []],
  ["someone else's etcd pod", etcdPortHeldBy('etcd', '/kubepods.slice/a'), ['Port-2379']],
  ["an earlier run's etcd pod", { ...etcdPortHeldBy('etcd', '/kubepods.slice/a'), history: 'finished' }, []],
  [
    'an etcd service after an earlier run',
    { ...etcdPortHeldBy('/usr/bin/etcd', '/system.slice'), history: 'unfinished' },
    ['Port-2379'],
  ],
  [
    'another pod after an earlier run',
    { ...etcdPortHeldBy('haproxy', '/kubepods.slice/a'), history: 'unfinished' },
    ['Port-2379'],
  ],
  ['a small worker', { config: { join: JOIN }, facts: { cpus: 1 }, files: LEFT_OVER }, []],
  ['a worker with a newer kubelet', { config: { join: JOIN }, kubelet: 'v1.35.0' }, ['KubeletVersion']],
  [
    'a worker with a CA',
    { config: { join: JOIN }, files: { '/etc/kubernetes/pki/ca.crt': '' } },
    ['FileAvailable--etc-kubernetes-pki-ca.crt'],
  ],
  [
    'a control plane that joins',
    { config: { join: { ...JOIN, controlPlane: {} } }, files: { ...LEFT_OVER, '/etc/kubernetes/pki/ca.crt': '' } },
    LEFT_OVER_NAMES,
  ],
];

for (const [title, fault, errors, warnings = []] of CASES) {
  test(`${title}: ${errors.join(', ') || 'no error'}`, async (t) => {
    const found = await check(t, fault);
    t.deepEqual([found.errors, found.warnings], [errors, warnings], found.text);
  });
}

test("a port's holder is named without its arguments", async (t) => {
  const { text } = await check(t, etcdPortHeldBy('/usr/sbin/haproxy', '/'));
  t.regex(text, /haproxy \(process 42\)/);
  t.notRegex(text, /hunter2/);
});

test('a proxy is named without its password, unless NO_PROXY covers the address', async (t) => {
  const env = { PATH: '/bin', https_proxy: 'user:hunter2@proxy.test:3128', NO_PROXY: '192.0.2.0/24' };
  const { warnings, text } = await check(t, { facts: { env } });
  t.deepEqual(warnings, ['HTTPProxyCIDR']);
  t.regex(text, /proxy.test:3128/);
  t.notRegex(text, /hunter2/);
});

test('images are pulled as the policy says, and only on a control plane that is unfinished and passes', async (t) => {
  const pulls = async (fault: Case) => {
    const { calls } = await check(t, { ...fault, cri: { PullImage: () => ({}), ...fault.cri } });
    return calls.filter((method) => method === 'PullImage').length;
  };
  const absent = { cri: { ImageStatus: () => ({}) } };
  t.is(await pulls({}), 0);
  t.is(await pulls(absent), 7);
  t.is(
    await pulls({ config: { init: { nodeRegistration: { imagePullPolicy: 'Always', imagePullSerial: false } } } }),
    7,
  );
  t.is(await pulls({ ...absent, config: { init: { nodeRegistration: { imagePullPolicy: 'Never' } } } }), 0);
  t.is(await pulls({ ...absent, facts: { cpus: 1 } }), 0);
  t.is(await pulls({ ...absent, history: 'finished' }), 0);
  t.is(await pulls({ ...absent, config: { join: JOIN } }), 0);
});

test('the hints for what `tkadm prepare` mends name it', async (t) => {
  const files = {
    '/proc/swaps': 'Filename\n/swapfile\n',
    '/proc/sys/net/ipv4/ip_forward': '0',
    '/bin/mount': undefined,
  };
  const exec = async ({ command }) => ({
    code: command === 'kubelet' ? 127 : 0,
    stdout: 'LoadState=not-found',
    stderr: '',
  });
  const { text } = await check(t, { files, cri: { Status: () => [12, 'unknown service'] }, overrides: { exec } });
  const naming = (JSON.parse(text).flat() as Problem[]).filter(({ hint }) => hint?.includes('`tkadm prepare'));
  t.deepEqual(
    naming.map(({ subject }) => subject),
    [
      'CRI',
      'FileExisting-mount',
      'KubeletVersion',
      'FileContent--proc-sys-net-ipv4-ip_forward',
      'Swap',
      'Service-Kubelet',
    ],
  );
});
