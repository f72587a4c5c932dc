// One cluster with a CA bundle, through the faults that must not cost it a key, a Secret or its quorum. Each test goes on
// from the one before, and follows the hints that it gets.

import { createCertificate, createCertificateAuthority } from '../../lib/index.js';
import {
  controlPlaneArguments,
  eventually,
  joinArguments,
  sharedLab,
  startLoadBalancer,
  type TestHost,
} from '../hosts/index.js';
import { ARCHIVE, ENCRYPTION_CONFIG, ENCRYPTION_FOLDER, writeEncryptionConfig } from '../support/backups.js';
import { etcdHealth, memberNames, VERSION_FLAG } from '../support/control-planes.js';
import { copyFiles, nodeFiles, tkadmJson, writeConfig } from '../support/hosts.js';
import { expectHeartbeat, statusProblems } from '../support/repairs.js';
import { killAfter, manifest, TARGET } from '../support/rollouts.js';

const MANIFESTS = '/etc/kubernetes/manifests';
const authority = (commonName: string) => createCertificateAuthority({ commonName, algorithm: 'ECDSA-P256' });
const [other, own, stranger] = await Promise.all(['other', 'own', 'stranger'].map(authority));

/** It keeps its rights when admin.conf loses them. */
const asRoot = (cp1: TestHost, ...args: string[]) =>
  cp1.run(['kubectl', '--kubeconfig=/etc/kubernetes/super-admin.conf', `--server=https://${cp1.ipv4}:6443`, ...args]);
const edit = async (host: TestHost, component: string, change: (text: string) => string) =>
  host.writeFile(`${MANIFESTS}/${component}.yaml`, change(await manifest(host, component)), 0o600);
const commandsIn = (hint: string) => [...hint.matchAll(/`(tkadm .*?)`/g)].map(([, command]) => command);
const follow = (host: TestHost, hint: string) =>
  host.sh(
    `cd /root; ${commandsIn(hint)
      .map((command) => `yes | ${command}`)
      .join(' && ')}`,
  );

/** Waits for status to find the problem, runs the commands in its hint, and expects the problem to be gone. */
async function expectRemedy(t, host: TestHost, check: string, pattern: RegExp) {
  const find = async () => (await statusProblems(host, check)).find(({ message }) => pattern.test(message));
  await follow(host, (await eventually(find, { what: `status to say ${pattern}` })).hint);
  t.is(await find(), undefined);
}

const clusterTest = sharedLab(async (lab) => {
  const hosts = await lab.up({ cp1: 11, cp2: 12, cp3: 13, w1: 21 });
  const { cp1, cp2, cp3, w1 } = hosts;
  const endpoint = await startLoadBalancer(w1, [cp1, cp2, cp3]);
  await cp1.writeFile('/etc/kubernetes/pki/ca.crt', other.certificate + own.certificate);
  await cp1.writeFile('/etc/kubernetes/pki/ca.key', own.key, 0o600);
  const init = ['init', VERSION_FLAG, `--control-plane-endpoint=${endpoint}`, '--upload-certs', '--skip-phases=addon'];
  const printed = await cp1.tkadm(...init);
  return { ...hosts, init, join: joinArguments(printed), joinPlane: controlPlaneArguments(printed) };
});

clusterTest('with a CA bundle the controller manager signs, so a worker joins', async (t, { cp1, w1, join }) => {
  await w1.tkadm(...join);
  await expectHeartbeat(cp1, w1);
  t.deepEqual(await statusProblems(cp1, 'kube-controller-manager'), []);
});

clusterTest('status reports a component that answers between its crashes', async (t, { cp1 }) => {
  const name = 'kube-controller-manager';
  await edit(cp1, name, (text) => text.replace('ca-signer.crt', 'ca.crt'));
  const isOnThirdRun = () =>
    cp1.sh(`ls /var/log/pods/*${name}*/${name}/2.log && ss -Hltn 'sport = :10257' | grep LISTEN`);
  await eventually(isOnThirdRun, { what: 'its third run', timeout: 150_000 });
  t.regex(`${(await statusProblems(cp1, name))[0]?.message}`, /exits: .*(certificate|csrsigning)/);
  await cp1.tkadm('apply', '--yes');
  t.deepEqual(await statusProblems(cp1, name), []);
});

clusterTest('a control plane that could not read the Secrets is stopped before etcd', async (t, fixture) => {
  const { cp1, cp2, cp3, joinPlane } = fixture;
  await writeEncryptionConfig(cp1);
  await edit(cp1, 'kube-apiserver', (text) =>
    text
      .replace('    - kube-apiserver\n', `$&    - --encryption-provider-config=${ENCRYPTION_CONFIG}\n`)
      .replace('    volumeMounts:\n', `$&    - { name: at-rest, mountPath: ${ENCRYPTION_FOLDER} }\n`)
      .replace('  volumes:\n', `$&  - { name: at-rest, hostPath: { path: ${ENCRYPTION_FOLDER} } }\n`),
  );
  await eventually(() => cp1.run(['pgrep', '-f', '^kube-apiserver .*encryption-provider']), { what: 'the API server' });
  await eventually(() => cp1.kubectl('create', 'secret', 'generic', 'kept', '--from-literal=word=swordfish'), {
    what: 'a Secret',
  });

  const before = await nodeFiles(cp2);
  const unaware = (await tkadmJson(cp2, ...joinPlane)).json.error;
  t.like(unaware, { code: 'encryption-in-use', phase: 'check-etcd' });
  await follow(cp1, unaware.hint);
  const lacking = (await tkadmJson(cp2, ...joinPlane)).json.error;
  t.like(lacking, { code: 'preflight-failed', problems: [{ subject: 'FlagFiles' }] });
  t.true(lacking.problems[0].message.includes(ENCRYPTION_CONFIG));
  t.deepEqual([await nodeFiles(cp2), await memberNames(cp1)], [before, ['cp1']]);

  for (const host of [cp2, cp3]) {
    await copyFiles(cp1, host, [ENCRYPTION_CONFIG]);
    await host.tkadm(...joinPlane);
  }
  const word = await cp2.kubectl(
    `--server=https://${cp2.ipv4}:6443`,
    'get',
    'secret',
    'kept',
    '-o=jsonpath={.data.word}',
  );
  t.is(atob(word), 'swordfish');
});

clusterTest(
  'status reports another CA in cluster-info, a pending apply and a stopped rollout',
  async (t, { cp1, cp2 }) => {
    const published = JSON.parse(await cp1.kubectl('get', 'cm', 'cluster-info', '-n=kube-public', '-o=json'));
    published.data.kubeconfig = published.data.kubeconfig.replace(
      /(authority-data: ).*/,
      `$1${btoa(stranger.certificate)}`,
    );
    await cp1.apply(published);
    await expectRemedy(t, cp2, 'cluster-info', /another CA/);

    const ClusterConfiguration = { kubernetesVersion: TARGET, scheduler: { extraArgs: [{ name: 'v', value: '2' }] } };
    await cp1.tkadm('apply', '--yes', '--config', await writeConfig(cp1, { ClusterConfiguration }));
    t.regex(JSON.stringify(await statusProblems(cp2, 'node')), /has yet to follow it.*`tkadm apply`/);
    await killAfter(cp2, `Updated ${MANIFESTS}/kube-scheduler.yaml`, 'apply', '--yes');
    await expectRemedy(t, cp2, 'setup', /rollout .* kube-scheduler/);
    t.notRegex(JSON.stringify(await statusProblems(cp2, 'node')), /has yet to follow/);
    t.regex(await manifest(cp2, 'kube-scheduler'), /--v=2/);
  },
);

clusterTest('status reports a kubelet that the API server rejects', async (t, { cp1, cp3, w1, join }) => {
  for (const host of [cp3, w1]) {
    const { certificate, key } = await createCertificate({
      authority: stranger,
      commonName: `system:node:${host.name}`,
      organizations: ['system:nodes'],
      usages: ['client'],
      algorithm: 'ECDSA-P256',
    });
    await host.writeFile('/var/lib/kubelet/pki/kubelet-client-current.pem', certificate + key, 0o600);
    await host.sh('systemctl restart kubelet');
  }
  await expectRemedy(t, cp3, 'kubelet', /rejects the kubelet/);
  const [{ message, hint }] = await statusProblems(w1, 'kubelet');
  t.regex(message, /rejects the kubelet/);
  await follow(w1, hint);
  await w1.tkadm(...join);
  for (const host of [cp3, w1]) await expectHeartbeat(cp1, host);
});

clusterTest('tokens, status and backups work after admin.conf is revoked', async (t, { cp1, cp2 }) => {
  await cp2.sh('mkdir -p ~/.kube; cp /etc/kubernetes/admin.conf ~/.kube/config');
  await cp1.kubectl('delete', 'clusterrolebinding/kubeadm:cluster-admins');
  await eventually(async () => (await cp2.exec(['kubectl', 'get', 'nodes'])).stderr.includes('Forbidden'), {
    what: 'the rights to go',
  });
  t.false(await cp2.exists('/etc/kubernetes/super-admin.conf'));
  const token = (await cp2.tkadm('token', 'create')).trim();
  t.true((await cp2.tkadm('token', 'list')).includes(token));
  await cp2.tkadm('token', 'delete', token);
  t.deepEqual([await statusProblems(cp2, 'cluster API'), await statusProblems(cp2, 'CSRs')], [[], []]);
  t.like((await tkadmJson(cp2, 'backup', '--file', ARCHIVE)).json, { hadQuorum: true });
  await cp2.writeFile('/root/nobody.conf', await cp2.tkadm('kubeconfig', 'user', '--client-name=nobody'));
  t.regex((await cp2.exec(['tkadm', 'token', 'list', '--kubeconfig=/root/nobody.conf'])).stderr, /403/);
});

clusterTest("the next backup removes a killed one's draft", async (t, { cp2 }) => {
  await cp2.sh('mkdir /backups');
  await cp2.sh(
    `tkadm backup --file /backups/monday & until [ -e /backups/.monday.tkadm-new ]; do :; done; kill -KILL $!; wait`,
  );
  t.is(await cp2.sh('ls -A /backups'), '.monday.tkadm-new\n');
  await cp2.tkadm('backup', '--file', '/backups/tuesday');
  t.is(await cp2.sh('ls -A /backups'), 'tuesday\n');
});

clusterTest('the first control plane is not reset while the quorum waits for its data', async (t, { cp1, cp3 }) => {
  for (const host of [cp1, cp3]) await host.sh('systemctl stop kubelet; pkill -KILL -x "etcd|kube-apiserver"');
  t.like((await tkadmJson(cp1, 'reset', '--force')).json.error, { code: 'etcd-quorum-at-risk' });
  t.true(await cp1.exists('/var/lib/etcd/member/wal'));
  for (const host of [cp1, cp3]) await host.sh('systemctl start kubelet');
  const isWhole = async () => (await etcdHealth(cp1)).members.every(({ isHealthy }) => isHealthy);
  await eventually(isWhole, { what: 'all members', timeout: 180_000 });
  await eventually(() => asRoot(cp1, 'get', '--raw=/readyz'), { what: 'the API', timeout: 180_000 });
});

clusterTest("reset --force keeps the quorum, and the last survivor's backup restores", async (t, { cp1, cp2, cp3 }) => {
  await asRoot(cp1, 'taint', 'node', 'cp1', 'own=yes:NoSchedule');
  await cp3.destroy();
  const refused = (await tkadmJson(cp2, 'reset', '--force', '--ignore-preflight-errors=all')).json.error;
  t.like(refused, { code: 'etcd-quorum-at-risk' });
  await eventually(() => asRoot(cp1, 'create', 'configmap', 'last'), { what: 'a write' });
  await cp2.tkadm('reset', '--force', /--ignore-preflight-errors=\w+/.exec(refused.hint)[0]);

  const { json, stderr } = await eventually(
    async () => {
      const outcome = await tkadmJson(cp1, 'backup', '--file', ARCHIVE, '--overwrite');
      return outcome.json.hadQuorum === false && outcome;
    },
    { what: 'a backup without quorum' },
  );
  t.like(json, { kubernetesVersion: TARGET });
  t.regex(stderr, /no quorum.* may lack the last writes/);
  t.regex(await cp1.sh(`tar xzOf ${ARCHIVE} backup.json`), /"key": ?"own"/);
  t.like((await tkadmJson(cp1, 'restore', '--file', ARCHIVE, '--yes')).json, {
    error: undefined,
    lostControlPlanes: ['cp2', 'cp3'],
  });
  t.is(await asRoot(cp1, 'get', 'configmap', 'last', '-o=name'), 'configmap/last\n');
  t.is(atob(await asRoot(cp1, 'get', 'secret', 'kept', '-o=jsonpath={.data.word}')), 'swordfish');
  await t.throwsAsync(asRoot(cp1, 'get', 'clusterrolebinding/kubeadm:cluster-admins'), { message: /NotFound/ });
});

clusterTest('reset leaves no key or snapshot, and keeps the archive that was asked for', async (t, { cp1 }) => {
  const ClusterConfiguration = { etcd: { local: { extraArgs: [{ name: 'log-level', value: 'warn' }] } } };
  await cp1.tkadm('apply', '--yes', '--config', await writeConfig(cp1, { ClusterConfiguration }));
  await cp1.sh(`mv ${ARCHIVE} /etc/kubernetes/tmp/mine.backup`);
  const { code, stderr } = await cp1.exec(['tkadm', 'reset'], { input: 'y\n' });
  t.is(code, 0, stderr);
  t.regex(stderr, /tmp\/before-restore-\w+\n.*tmp\/tkadm-etcd-.*\.db\nReset it\?/s);
  t.is(
    await cp1.sh('find /etc/kubernetes /var/lib/etcd /var/lib/kubelet -type f'),
    '/etc/kubernetes/tmp/mine.backup\n',
  );
});

clusterTest('a whole healthy cluster is torn down at once', async (t, { cp1, cp2, init }, lab) => {
  const { cp3 } = await lab.up({ cp3: 13 });
  const join = controlPlaneArguments(await cp1.tkadm(...init));
  for (const host of [cp2, cp3]) await host.tkadm(...join);
  const results = await Promise.all([cp1, cp2, cp3].map((host) => host.exec(['tkadm', 'reset', '-f'])));
  t.log(results.map(({ seconds, stderr }) => `${seconds} s ${stderr}`));
  t.deepEqual(
    results.map(({ code }) => code),
    [0, 0, 0],
  );
  for (const host of [cp1, cp2, cp3]) t.false(await host.exists('/var/lib/etcd/member'));
});

clusterTest(
  'a survivor that was restarted without quorum is backed up after the step in the hint',
  async (t, { cp1, cp2, init }) => {
    await cp2.tkadm(...controlPlaneArguments(await cp1.tkadm(...init)));
    await cp2.destroy();
    await cp1.sh('kill -KILL $(pgrep -x etcd)');
    const { error } = (await tkadmJson(cp1, 'backup', '--file', ARCHIVE)).json;
    t.regex(`${error?.hint}`, /add `--force-new-cluster`/);
    await edit(cp1, 'etcd', (text) => text.replace('    - etcd\n', '$&    - --force-new-cluster\n'));
    await eventually(() => cp1.tkadm('backup', '--file', ARCHIVE), { what: 'a backup', timeout: 180_000 });
    await eventually(() => asRoot(cp1, 'get', '--raw=/readyz'), { what: 'the API', timeout: 180_000 });
    await cp1.tkadm('apply', '--yes');
    t.notRegex(await manifest(cp1, 'etcd'), /force-new-cluster/);
    t.deepEqual(await memberNames(cp1), ['cp1']);
  },
);
