// A rollout that fails, is told to stop or is killed. Each test goes on with the cluster that the one before left.

import { setTimeout } from 'node:timers/promises';
import { eventually, sharedLab, type TestHost } from '../hosts/index.js';
import { ENCRYPTION_CONFIG, ENCRYPTION_FOLDER, writeEncryptionConfig } from '../support/backups.js';
import { writeAndRead } from '../support/control-planes.js';
import { writeConfig } from '../support/hosts.js';
import {
  applying,
  etcdLogging,
  giveLeaseTo,
  JOURNAL,
  killAfter,
  manifest,
  processIds,
  restartedSince,
  storedConfig,
  TARGET,
} from '../support/rollouts.js';

const BASE = { kubernetesVersion: TARGET, proxy: { disabled: true } };
const ENCRYPTED = {
  extraArgs: [{ name: 'encryption-provider-config', value: ENCRYPTION_CONFIG }],
  extraVolumes: [{ name: 'keys', hostPath: ENCRYPTION_FOLDER, mountPath: ENCRYPTION_FOLDER }],
};
/** An API server that runs, and never gets ready. */
const STALLING = {
  apiServer: { extraArgs: [{ name: 'etcd-servers-overrides', value: '/secrets#https://127.0.0.1:1' }] },
};

const clusterTest = sharedLab(async (lab) => {
  const { cp1 } = await lab.up({ cp1: 11 });
  await writeEncryptionConfig(cp1);
  const config = await writeConfig(cp1, { ClusterConfiguration: { ...BASE, apiServer: ENCRYPTED } });
  await cp1.tkadm('init', '--config', config, '--skip-phases=bootstrap-token');
  return cp1;
});

const stateOf = (host: TestHost) =>
  Promise.all([manifest(host, 'etcd'), manifest(host, 'kube-apiserver'), storedConfig(host), host.exists(JOURNAL)]);
const secretOf = async (host: TestHost) =>
  atob(await host.kubectl('get', 'secret', 'late', '-o=jsonpath={.data.word}'));

clusterTest('an API server that cannot decrypt is put back within seconds', async (t, cp1) => {
  const before = await stateOf(cp1);
  await giveLeaseTo(cp1, 'a-dead-node');
  const running = cp1.spawn(['tkadm', ...(await applying(cp1, BASE)), '--prune']);
  // No Secret exists yet, so the check of etcd's data passes. The first is made while tkadm waits for its turn.
  await running.waitForOutput('a-dead-node');
  await cp1.kubectl('create', 'secret', 'generic', 'late', '--from-literal=word=swordfish');
  await running.waitForOutput('Restarting kube-apiserver');
  const restartedAt = Date.now();
  const { code, stderr } = await running.result;
  const seconds = (Date.now() - restartedAt) / 1000;
  t.log(`${seconds} s`, stderr);
  t.is(code, 1);
  t.regex(stderr, /cannot decrypt the cluster's secrets.*Put back as before: kube-apiserver/);
  t.true(seconds < 30);
  t.deepEqual(await stateOf(cp1), before);
  t.is(await secretOf(cp1), 'swordfish');
});

clusterTest('new certificates do not restart the API server with a key that cannot decrypt', async (t, cp1) => {
  const [key, before] = [await cp1.readFile(ENCRYPTION_CONFIG), await processIds(cp1)];
  await writeEncryptionConfig(cp1);
  await t.throwsAsync(cp1.tkadm('certs', 'renew', 'all', '--restart'), { message: /could no longer read \S+\/late/ });
  t.deepEqual(await restartedSince(cp1, before), []);
  await cp1.writeFile(ENCRYPTION_CONFIG, key, 0o600);
  await cp1.tkadm('certs', 'renew', 'all', '--restart');
  t.is(await secretOf(cp1), 'swordfish');
});

for (const [signal, change, component] of [
  ['SIGINT', STALLING, 'kube-apiserver'],
  ['SIGTERM', etcdLogging('warn'), 'etcd'],
] as const) {
  clusterTest(`${signal} undoes the change to ${component}`, async (t, cp1) => {
    const before = await stateOf(cp1);
    const running = cp1.spawn(['tkadm', ...(await applying(cp1, change))]);
    await running.waitForOutput(`Updated /etc/kubernetes/manifests/${component}.yaml`);
    if (change === STALLING) await eventually(() => cp1.run(['pgrep', '-f', '^kube-apiserver .*overrides']));
    const stoppedAt = Date.now();
    await running.kill(signal);
    const { code, stderr } = await running.result;
    const seconds = (Date.now() - stoppedAt) / 1000;
    t.log(`${seconds} s`, stderr);
    t.is(code, 1);
    t.true(seconds < 45);
    t.is(await cp1.kubectl('get', '--raw=/readyz'), 'ok');
    t.deepEqual(await stateOf(cp1), before);
  });
}

clusterTest('a run with another config undoes a killed step, and does not wait it out', async (t, cp1) => {
  const before = await manifest(cp1, 'kube-apiserver');
  await killAfter(cp1, 'Ran stop container kube-apiserver', ...(await applying(cp1, STALLING)));
  await eventually(() => cp1.run(['pgrep', '-f', '^kube-apiserver .*overrides']));
  const other = await applying(cp1, { scheduler: { extraArgs: [{ name: 'v', value: '1' }] } });
  const { code, stderr, seconds } = await cp1.exec(['tkadm', ...other]);
  t.log(`${seconds} s`, stderr);
  t.is(code, 0);
  t.true(seconds < 45);
  t.is(await manifest(cp1, 'kube-apiserver'), before);
  t.regex(await manifest(cp1, 'kube-scheduler'), /--v=1/);
});

clusterTest('a run that was killed while the API server stopped for etcd is finished by the next', async (t, cp1) => {
  const args = await applying(cp1, etcdLogging('error'));
  const running = cp1.spawn(['tkadm', ...args]);
  await running.waitForOutput('Restarting etcd');
  await setTimeout(500);
  await running.kill('SIGKILL');
  await running.result;
  const { code, stderr, seconds } = await cp1.exec(['tkadm', ...args]);
  t.log(`${seconds} s`, stderr);
  t.is(code, 0);
  t.regex(await cp1.run(['pgrep', '-ax', 'etcd']), /--log-level=error/);
  t.is(await writeAndRead(cp1, 'finished'), 'finished');
});
