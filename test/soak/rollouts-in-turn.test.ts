import { controlPlaneArguments, joinArguments, sharedLab, startLoadBalancer, type TestHost } from '../hosts/index.js';
import { VERSION_FLAG } from '../support/control-planes.js';
import {
  applying,
  etcdLogging,
  giveLeaseTo,
  keepWriting,
  killAfter,
  leaseHolder,
  manifest,
} from '../support/rollouts.js';

const clusterTest = sharedLab(async (lab) => {
  const { cp1, cp2, cp3, w1 } = await lab.up({ cp1: 11, cp2: 12, cp3: 13, w1: 21 });
  const endpoint = await startLoadBalancer(w1, [cp1, cp2, cp3]);
  const printed = await cp1.tkadm(
    'init',
    VERSION_FLAG,
    `--control-plane-endpoint=${endpoint}`,
    '--upload-certs',
    '--skip-phases=addon',
  );
  for (const host of [cp2, cp3]) await host.tkadm(...controlPlaneArguments(printed));
  await w1.tkadm(...joinArguments(printed));
  return { cp1, cp2, cp3, w1 };
});

/** Applies a change to etcd, and returns when its restart began and ended. */
async function restartingEtcd(host: TestHost, args: readonly string[]) {
  const running = host.spawn(['tkadm', ...args]);
  const timeOf = (text: string) => running.waitForOutput(text).then(() => Date.now());
  const [began, etcdIsBack] = await Promise.all([timeOf('Restarting etcd'), timeOf('Restarting kube-apiserver')]);
  return { began, etcdIsBack, ...(await running.result) };
}

clusterTest(
  'apply on two control planes at once restarts one etcd member after the other',
  async (t, { cp1, cp2, cp3, w1 }) => {
    const stopWriting = await keepWriting(w1, cp3);
    const args = await Promise.all([cp1, cp2].map((host) => applying(host, etcdLogging('warn'))));
    const runs = await Promise.all([cp1, cp2].map((host, index) => restartingEtcd(host, args[index] ?? [])));
    const [first, second] = runs.sort((a, b) => a.began - b.began);
    for (const { code, stdout, stderr } of runs) t.is(code, 0, stdout + stderr);
    t.true((second?.began ?? 0) > (first?.etcdIsBack ?? Number.POSITIVE_INFINITY));
    t.regex(`${second?.stdout}${second?.stderr}`, /cp[12] is restarting its own/);
    const { acknowledged, longestGap } = await stopWriting();
    t.log(`${acknowledged.length} writes, longest gap ${longestGap} ms`);
    t.is(await leaseHolder(cp3), '');
  },
);

clusterTest(
  'a killed holder keeps the next control plane waiting only until its Lease runs out',
  async (t, { cp1, cp3 }) => {
    await killAfter(
      cp1,
      'Restarting kube-scheduler',
      ...(await applying(cp1, { scheduler: { extraArgs: [{ name: 'v', value: '1' }] } })),
    );
    t.is(await leaseHolder(cp3), 'cp1');
    const { code, stderr, seconds } = await cp3.exec(['tkadm', 'apply', '--yes']);
    t.log(`${seconds} s`);
    t.is(code, 0, stderr);
    t.true(seconds > 20 && seconds < 75);
    t.regex(await manifest(cp3, 'etcd'), /--log-level=warn/);
    await cp1.tkadm('apply', '--yes');
  },
);

clusterTest('a worker does not wait for the Lease', async (t, { cp1, w1 }) => {
  await giveLeaseTo(cp1, 'cp2');
  const JoinConfiguration = { nodeRegistration: { kubeletExtraArgs: [{ name: 'v', value: '1' }] } };
  const { code, stdout, stderr } = await w1.exec(['tkadm', ...(await applying(w1, undefined, { JoinConfiguration }))]);
  t.is(code, 0, stderr);
  t.regex(stdout, /Restarting kubelet/);
  t.notRegex(stdout + stderr, /turn/);
  t.is(await leaseHolder(cp1), 'cp2');
});

clusterTest('a repair goes on while no API server runs', async (t, { cp1, cp2, cp3 }) => {
  const broken = { apiServer: { extraArgs: [{ name: 'no-such-flag', value: '1' }] } };
  await giveLeaseTo(cp1, '');
  await killAfter(cp1, 'Ran stop container kube-apiserver', ...(await applying(cp1, broken)));
  for (const host of [cp2, cp3])
    await host.sh('rm /etc/kubernetes/manifests/kube-apiserver.yaml; pkill -9 -x kube-apiserver');
  const { code, stderr, seconds } = await cp1.exec(['tkadm', 'apply', '--yes']);
  t.log(`${seconds} s`, stderr);
  t.is(code, 0);
  t.regex(stderr, /Going on without the Lease/);
  t.is(await cp1.kubectl(`--server=https://${cp1.ipv4}:6443`, 'get', '--raw=/readyz'), 'ok');
});
