import { eventually, joinArguments, startLoadBalancer, type TestHost } from '../hosts/index.js';
import {
  ARCHIVE,
  carryArchive,
  ENCRYPTION_CONFIG,
  ENCRYPTION_FOLDER,
  oldAdmin,
  secretSeenByPod,
  writeEncryptionConfig,
} from '../support/backups.js';
import { inTurn, memberNames, slowPhases, VERSION_FLAG, writeAndRead } from '../support/control-planes.js';
import { nodeFiles, nodeNames, tkadmJson } from '../support/hosts.js';

const hostTest = inTurn();
const PASSPHRASE = '--passphrase-file=/root/passphrase';
const RESTORE = ['restore', '--file', ARCHIVE, '--yes'];

/** What people do by hand: the cluster's stored config knows nothing of it. */
const ENCRYPTION_PATCH = [
  { op: 'add', path: '/spec/containers/0/command/-', value: `--encryption-provider-config=${ENCRYPTION_CONFIG}` },
  { op: 'add', path: '/spec/containers/0/volumeMounts/-', value: { name: 'at-rest', mountPath: ENCRYPTION_FOLDER } },
  { op: 'add', path: '/spec/volumes/-', value: { name: 'at-rest', hostPath: { path: ENCRYPTION_FOLDER } } },
];

async function joinAsControlPlane(host: TestHost, through: TestHost): Promise<void> {
  const key = (await through.tkadm('init', 'phase', 'upload-certs', '--upload-certs')).trim().split('\n').at(-1);
  const command = await through.tkadm('token', 'create', '--print-join-command', `--certificate-key=${key}`);
  await host.writeFile(ENCRYPTION_CONFIG, await through.readFile(ENCRYPTION_CONFIG), 0o600);
  await host.writeFile('/root/patches/kube-apiserver+json.json', JSON.stringify(ENCRYPTION_PATCH));
  await host.tkadm(...command.trim().split(/\s+/).slice(1), '--patches=/root/patches');
}

hostTest(
  "kubeadm's two control planes are lost, one is restored from an encrypted archive, and another joins",
  async (t, lab) => {
    const { cp1, cp2, w1 } = await lab.up({ cp1: 11, cp2: 12, w1: 21 });
    const endpoint = await startLoadBalancer(w1, [cp1, cp2]);
    await writeEncryptionConfig(cp1);
    await cp1.writeFile('/root/patches/kube-apiserver+json.json', JSON.stringify(ENCRYPTION_PATCH));
    const printed = await cp1.kubeadm(
      'init',
      VERSION_FLAG,
      `--control-plane-endpoint=${endpoint}`,
      '--patches=/root/patches',
    );
    await Promise.all([w1.kubeadm(...joinArguments(printed)), joinAsControlPlane(cp2, cp1)]);
    const kubectl = await oldAdmin(cp1, w1);
    await kubectl('create', 'secret', 'generic', 'kept', '--from-literal=word=swordfish');
    await eventually(() => kubectl('get', 'pod', '-n=kube-system', 'etcd-cp2'), { what: "cp2's mirror pod" });
    await cp1.writeFile('/root/passphrase', 'correct horse\n');
    await cp1.tkadm('backup', '--file', ARCHIVE, PASSPHRASE);
    const bring = await carryArchive(cp1);
    await cp1.destroy();

    const { spare } = await lab.up({ spare: 11 });
    await bring(spare);
    await spare.writeFile('/root/passphrase', 'correct horse');
    t.like((await tkadmJson(spare, ...RESTORE, PASSPHRASE)).json.error, {
      problems: [{ subject: 'OtherControlPlanes' }],
    });
    await cp2.destroy();
    const { json } = await tkadmJson(spare, ...RESTORE, PASSPHRASE);
    t.like(json, { error: undefined, lostControlPlanes: ['cp2'] });
    t.log(slowPhases(json));
    t.false(await spare.exists('/etc/kubernetes/tkadm/state.json'));
    t.deepEqual(await eventually(() => nodeNames(w1), { what: 'the load balancer' }), ['cp1', 'w1']);
    t.is(await kubectl('get', 'pods', '-n=kube-system', '-l=component=etcd', '-o=name'), 'pod/etcd-cp1\n');
    t.is(await secretSeenByPod(w1), 'swordfish');

    const again = (await lab.up({ cp2: 12 })).cp2;
    await joinAsControlPlane(again, spare);
    t.deepEqual(await memberNames(again), ['cp1', 'cp2']);
    t.is(await writeAndRead(w1, 'after'), 'after');
  },
);

hostTest('a running node is rolled back through kills, and then moves to another name and address', async (t, lab) => {
  const { cp1, cp2, w1 } = await lab.up({ cp1: 11, cp2: 12, w1: 21 });
  const endpoint = await startLoadBalancer(w1, [cp1, cp2]);
  await w1.tkadm(...joinArguments(await cp1.tkadm('init', VERSION_FLAG, `--control-plane-endpoint=${endpoint}`)));
  const kubectl = await oldAdmin(cp1, w1);
  const probe = () =>
    eventually(() => kubectl('get', 'configmap', 'probe', '-o=jsonpath={.data.value}'), { what: 'the API' });
  await kubectl('create', 'secret', 'generic', 'kept', '--from-literal=word=swordfish');
  await writeAndRead(w1, 'saved');
  await cp1.tkadm('backup', '--file', ARCHIVE);
  await writeAndRead(w1, 'mistake');

  const before = await nodeFiles(cp1);
  t.regex(await cp1.tkadm('restore', '--file', ARCHIVE, '--dry-run'), /etcdutl snapshot restore .*--mark-compacted/);
  t.regex((await cp1.exec(['tkadm', 'restore', '--file', ARCHIVE], { input: '\n' })).stderr, /not confirmed/);
  await cp1.sh('mount -t tmpfs -o size=64k none /var/lib/etcd');
  t.regex((await cp1.exec(['tkadm', ...RESTORE])).stderr, /disk is full/);
  await cp1.sh('umount /var/lib/etcd');
  t.deepEqual([await nodeFiles(cp1), await probe()], [before, 'mistake']);

  for (const moment of ['systemctl stop kubelet', '[set-aside]', '[put-back]', '[wait-control-plane]']) {
    const running = cp1.spawn(['tkadm', ...RESTORE]);
    await running.waitForOutput(moment);
    await running.kill('SIGKILL');
    t.not((await running.result).code, 0);
  }
  t.regex((await cp1.exec(['tkadm', 'status'])).stdout, /`tkadm restore` has not finished/);
  t.is(await probe(), 'saved');
  await writeAndRead(w1, 'meanwhile');
  const { json } = await tkadmJson(cp1, ...RESTORE);
  t.is(json.error, undefined);
  t.is(await probe(), 'meanwhile');
  const [files, data] = json.setAside;
  await cp1.sh(
    `grep -q mistake ${data}/member/wal/*.wal; cmp ${files}/etc/kubernetes/pki/ca.key /etc/kubernetes/pki/ca.key`,
  );
  t.notRegex(await cp1.run(['ctr', '-n', 'k8s.io', 'containers', 'list', 'labels."tkadm/job"']), /runc/);

  await (await carryArchive(cp1))(cp2);
  await cp1.destroy();
  const moved = await tkadmJson(cp2, ...RESTORE, '--node-name=cp2');
  t.like(moved.json, { error: undefined, nodeName: 'cp2', lostControlPlanes: ['cp1'] });
  t.deepEqual([await probe(), await nodeNames(w1), await memberNames(cp2)], ['saved', ['cp2', 'w1'], ['cp2']]);
  t.regex(await kubectl('get', 'node', 'cp2', '-o=jsonpath={.spec.taints}'), /node-role.kubernetes.io\/control-plane/);
  t.is(await secretSeenByPod(w1), 'swordfish');
});
