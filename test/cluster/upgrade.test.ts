import { eventually, sharedLab, type TestHost } from '../hosts/index.js';
import { nodeFiles, tkadmJson, writeConfig } from '../support/hosts.js';
import { JOURNAL, manifest, processIds, restartedSince, storedConfig, TARGET } from '../support/rollouts.js';

const PATCH = 'metadata:\n  labels:\n    patched: "yes"\n';
const SANS = { certSANs: ['api.example.test'] };

const configWith = (host: TestHost, cluster: object) =>
  writeConfig(host, { ClusterConfiguration: { kubernetesVersion: TARGET, ...cluster } });

// Each test starts from where the one before left the cluster.
const clusterTest = sharedLab(async (lab) => {
  const { cp1 } = await lab.up({ cp1: 11 });
  await cp1.writeFile('/root/patches/kube-apiserver.yaml', PATCH);
  await cp1.run(['tkadm', 'init', '--config', await configWith(cp1, {}), '--patches=/root/patches'], {
    env: { NO_PROXY: 'inner.example.test' },
  });
  await cp1.sh('mv /root/patches /root/patches-moved');
  return cp1;
});

clusterTest('a downgrade, a skipped minor and an unsafe change are refused before anything changes', async (t, cp1) => {
  const before = await nodeFiles(cp1);
  for (const [version, reason] of [
    ['v1.33.4', /downgraded/],
    ['v1.36.0', /skip a minor/],
  ] as const) {
    const { code, json } = await tkadmJson(cp1, 'upgrade', 'apply', version, '--force');
    t.deepEqual([code, json.error.code], [1, 'version-skew']);
    t.regex(json.error.message, reason);
  }
  const unsafe = {
    kubernetesVersion: 'v1.34.4',
    certificatesDir: '/root/pki',
    networking: { serviceSubnet: '10.100.0.0/16' },
  };
  const { error } = (await tkadmJson(cp1, 'apply', '--yes', '--config', await configWith(cp1, unsafe))).json;
  t.deepEqual(
    [error.code, ...error.problems.map(({ subject }: { subject: string }) => subject)],
    ['unsafe-change', 'kubernetesVersion', 'networking.serviceSubnet', 'certificatesDir'],
  );
  t.is(await nodeFiles(cp1), before);
});

clusterTest('an upgrade to 1.35 is refused on cgroup v1, unless a patch lets the kubelet run there', async (t, cp1) => {
  const isV1 = !(await cp1.sh('ls /sys/fs/cgroup')).includes('cgroup.controllers');
  const failedChecks = async (...flags: string[]) => {
    const ignored = '--ignore-preflight-errors=ControlPlaneNodesReady';
    const apply = { kubernetesVersion: 'v1.35.0', imagePullPolicy: 'Never' };
    const file = await writeConfig(cp1, { UpgradeConfiguration: { apply } });
    const { json } = await tkadmJson(cp1, 'upgrade', 'apply', '--config', file, '--dry-run', ignored, ...flags);
    return json.error ? json.error.problems.map(({ subject }: { subject: string }) => subject) : json.kubernetesVersion;
  };
  t.deepEqual(await failedChecks(), isV1 ? ['SystemVerification'] : 'v1.35.0');
  await cp1.writeFile('/root/allowing/kubeletconfiguration.yaml', 'failCgroupV1: false\n');
  t.is(await failedChecks('--patches=/root/allowing'), 'v1.35.0');
});

clusterTest('apply changes nothing without a difference, in a dry run, or without a yes', async (t, cp1) => {
  const before = await nodeFiles(cp1);
  t.deepEqual((await tkadmJson(cp1, 'apply')).json.changes, []);
  const file = await configWith(cp1, { scheduler: { extraArgs: [{ name: 'v', value: '2' }] } });
  t.regex(await cp1.tkadm('apply', '--config', file, '--dry-run'), /\+ +- --v=2/);
  const unanswered = await cp1.exec(['tkadm', 'apply', '--config', file], { input: '\n' });
  t.is(unanswered.code, 1);
  t.regex(unanswered.stderr, /not confirmed/);
  t.is(await nodeFiles(cp1), before);
});

clusterTest('apply adds a SAN that the API server serves, and init with the new file only verifies', async (t, cp1) => {
  const ask = () => cp1.kubectl('--tls-server-name=api.example.test', 'get', '--raw=/readyz');
  await t.throwsAsync(ask, { message: /not api.example.test/ });
  const before = await processIds(cp1);
  const file = await configWith(cp1, { apiServer: SANS });
  t.log(await cp1.tkadm('apply', '--config', file, '--yes'));
  t.is(await ask(), 'ok');
  const restarted = await restartedSince(cp1, before);
  t.true(
    restarted.includes('kube-apiserver') && !restarted.includes('etcd') && !restarted.includes('kubelet'),
    `${restarted}`,
  );
  t.regex(await storedConfig(cp1), /api\.example\.test/);

  const again = await tkadmJson(cp1, 'init', '--config', file, '--patches=/root/patches-moved');
  t.deepEqual(again.json.changes, [], again.stderr);
  t.notRegex(again.stderr, /not as this config/);
});

clusterTest('apply with a bad flag exits 1, names it, and leaves the old API server running', async (t, cp1) => {
  const [before, stored] = [await manifest(cp1, 'kube-apiserver'), await storedConfig(cp1)];
  const file = await configWith(cp1, { apiServer: { ...SANS, extraArgs: [{ name: 'no-such-flag', value: '1' }] } });
  const { code, stdout, stderr } = await cp1.exec(['tkadm', 'apply', '--config', file, '--yes']);
  t.log(stdout, stderr);
  t.is(code, 1);
  t.regex(stderr, /unknown flag: --no-such-flag.*apiServer\.extraArgs\[0\]/s);
  t.notRegex(stdout, /^ +-.*(patched|NO_PROXY)/m, 'the patch and the proxy variable are carried over');
  t.is(await cp1.kubectl('get', '--raw=/readyz'), 'ok');
  t.deepEqual([await manifest(cp1, 'kube-apiserver'), await storedConfig(cp1)], [before, stored]);
  t.false(await cp1.exists(JOURNAL));
});

clusterTest('a timer renews nothing that is not due, and restarts what an earlier renewal left', async (t, cp1) => {
  // A scheduler that lost its leadership while the API was away restarts by itself, and would read the new file.
  // One renewal may land just as it gives up, so it must be seen to renew twice.
  const renewal = () =>
    cp1.kubectl('get', 'lease', 'kube-scheduler', '-n=kube-system', '-o=jsonpath={.spec.renewTime}');
  for (const turn of ['once', 'again']) {
    const since = Date.now();
    await eventually(async () => Date.parse(await renewal()) > since, { what: `the scheduler to renew ${turn}` });
  }
  await cp1.tkadm('certs', 'renew', 'scheduler.conf');
  const timer = () => cp1.tkadm('certs', 'renew', 'all', '--restart', '--expiring-within=720h');
  const first = await timer();
  t.notRegex(first, /renewed/);
  t.deepEqual(first.match(/\S+ restarted/g), ['kube-scheduler restarted']);
  t.notRegex(await timer(), /renewed|restarted/);
});

clusterTest('reset forgets the patches', async (t, cp1) => {
  t.true(await cp1.exists('/etc/kubernetes/tkadm/patches.json'));
  await cp1.tkadm('reset', '--force');
  t.false(await cp1.exists('/etc/kubernetes/tkadm/patches.json'));
});
