import test, { type ExecutionContext } from 'ava';
import type { TkadmError } from '../../../lib/base/errors/error.js';
import { parseMountPoints } from '../../../lib/ports/host/mounts.js';
import { reset } from '../../../phases/workflows/reset/index.js';
import { type RunOptions, run } from '../../../phases/workflows/run/run.js';
import { imaginaryNode, type NodeDescription } from '../../support/imaginary-node.js';

const VOLUME = '/var/lib/kubelet/pods/a/volume';
const CONTROL_PLANE = {
  '/etc/kubernetes/manifests/etcd.yaml': 'spec: { volumes: [{ name: etcd-data, hostPath: { path: /data/etcd } }] }',
  '/etc/kubernetes/pki/ca.key': '',
  '/etc/kubernetes/tkadm/state.json': 'damaged',
  '/etc/kubernetes/tmp/backup': '',
  '/data/etcd/member/wal': '',
  '/var/lib/etcd/member/wal': '',
  [`${VOLUME}/data`]: '',
};
const NOT_RESETS = ['/etc/kubernetes/tmp/backup', '/var/lib/etcd/member/wal'];

const tableOf = (...points: string[]) => points.map((point) => `2 1 0:1 / ${point} rw - tmpfs tmpfs rw\n`).join('');

async function resetNode(t: ExecutionContext, description: NodeDescription = {}, options: RunOptions = {}) {
  const { host } = await imaginaryNode(t, { ...description, files: { ...CONTROL_PLANE, ...description.files } });
  const outcome = await run(reset, { host, ...options }).then(
    ({ changes }) => ({ targets: changes.map(({ target }) => target), error: undefined }),
    (error: TkadmError) => ({ targets: [], error }),
  );
  const left: string[] = [];
  for (const path of Object.keys(CONTROL_PLANE)) if (await host.stat(path)) left.push(path);
  return { ...outcome, left };
}

test("the mount table's escapes are undone once", (t) => {
  t.deepEqual(parseMountPoints(tableOf('/a\\040b\\011\\012', '/c\\134040')), ['/a b\t\n', '/c\\040']);
});

test("etcd's data is where the manifest says, and no other folder is guessed", async (t) => {
  t.like(await resetNode(t), { error: undefined, left: NOT_RESETS });
  const { left } = await resetNode(t, { files: { '/etc/kubernetes/manifests/etcd.yaml': '{ damaged' } });
  t.true(left.includes('/data/etcd/member/wal') && left.includes('/var/lib/etcd/member/wal'));
});

test("skipping remove-etcd-member keeps etcd's data, and cleanupTmpDir empties tmp", async (t) => {
  const { left } = await resetNode(
    t,
    {},
    { config: { reset: { skipPhases: ['remove-etcd-member'], cleanupTmpDir: true } } },
  );
  t.deepEqual(left, ['/data/etcd/member/wal', '/var/lib/etcd/member/wal']);
});

test('an API server that is down costs only a moment', async (t) => {
  const admin = {
    clusters: [{ name: 'c', cluster: { server: 'https://192.0.2.11:6443' } }],
    users: [{ name: 'u', user: { token: 'token' } }],
    contexts: [{ name: 'x', context: { cluster: 'c', user: 'u' } }],
    'current-context': 'x',
  };
  const files = {
    '/etc/kubernetes/manifests/etcd.yaml': undefined,
    '/etc/kubernetes/manifests/kube-apiserver.yaml': '',
    '/etc/kubernetes/admin.conf': JSON.stringify(admin),
  };
  const warnings: string[] = [];
  const onEvent: RunOptions['onEvent'] = (event) => event.kind === 'warning' && warnings.push(event.message);
  const { error } = await resetNode(t, { files }, { onEvent });
  t.is(error, undefined);
  t.regex(warnings[0] ?? '', /after 1\.5s/);
});

test('a dead runtime does not stop it', async (t) => {
  t.like(await resetNode(t, { cri: { ListPodSandbox: () => 'hang up' } }), { error: undefined, left: NOT_RESETS });
});

test('an umount that claims success is not believed', async (t) => {
  const { error, left } = await resetNode(t, {
    files: { '/proc/self/mountinfo': tableOf(VOLUME) },
    overrides: { exec: async () => ({ code: 0, stdout: '', stderr: '' }) },
  });
  t.like(error, { code: 'reset-incomplete', problems: [{ subject: VOLUME }] });
  t.deepEqual(left, [...NOT_RESETS, `${VOLUME}/data`]);
});

test('without a mount table no folder is emptied', async (t) => {
  const { error, left } = await resetNode(t, { files: { '/proc/self/mountinfo': undefined } });
  t.is(error?.code, 'no-mount-table');
  t.deepEqual(left, Object.keys(CONTROL_PLANE).slice(1));
});

test("etcd's manifest goes before its data, and a run that stopped in between still finds the folder", async (t) => {
  const { host } = await imaginaryNode(t, { files: CONTROL_PLANE });
  const stop = new AbortController();
  const onEvent: RunOptions['onEvent'] = ({ kind }) => kind === 'change' && stop.abort();
  await t.throwsAsync(run(reset, { host, onEvent, signal: stop.signal }), { code: 'cancelled' });
  t.falsy(await host.stat('/etc/kubernetes/manifests/etcd.yaml'));
  t.truthy(await host.stat('/data/etcd/member/wal'));
  await run(reset, { host, only: 'remove-etcd-member' });
  t.deepEqual([await host.list('/etc/kubernetes/manifests'), await host.list('/data/etcd')], [[], []]);
});

test('a dry run lists unmounts deepest first, beneath the kubelet folder alone, with their flags', async (t) => {
  const table = tableOf('/var/lib/kubelet', VOLUME, `${VOLUME}/inner`, '/var/lib/kubelet2/x');
  const { targets, left } = await resetNode(
    t,
    { files: { '/proc/self/mountinfo': table } },
    { dryRun: true, config: { reset: { unmountFlags: ['MNT_FORCE', 'MNT_DETACH'] } } },
  );
  t.deepEqual(
    targets.filter((target) => target.includes('kubelet')),
    [`umount -f -l ${VOLUME}/inner`, `umount -f -l ${VOLUME}`, '/var/lib/kubelet/pods'],
  );
  t.deepEqual(left, Object.keys(CONTROL_PLANE));
});

test('a system folder given for the certificates is not emptied', async (t) => {
  const { error, left } = await resetNode(t, {}, { config: { reset: { certificatesDir: '/var/lib' } } });
  t.regex(error?.problems[0]?.message ?? '', /is a system folder/);
  t.true(left.includes('/var/lib/etcd/member/wal'));
});

test('MNT_EXPIRE and a user who is not root are refused before anything changes', async (t) => {
  const left = Object.keys(CONTROL_PLANE);
  const expiring = await resetNode(t, {}, { config: { reset: { unmountFlags: ['MNT_EXPIRE'] } } });
  t.like(expiring, { error: { code: 'invalid-config' }, left });
  t.like(await resetNode(t, { facts: { isRoot: false } }), { error: { code: 'preflight-failed' }, left });
});

test("what tkadm has saved is named in the question and deleted, and users' own files stay", async (t) => {
  const saved = [
    '/etc/kubernetes/tmp/.tkadm-etcd-2030-01-02T00-00-00.db.tkadm-new',
    '/etc/kubernetes/tmp/before-restore-20300101T000000Z/etc/kubernetes/pki/ca.key',
    '/etc/kubernetes/tmp/tkadm-before-etcd-upgrade.backup',
    '/etc/kubernetes/tmp/tkadm-etcd-2030-01-01T00-00-00.db',
    '/etc/kubernetes/tmp/tkadm-replaced/etcd.yaml.0',
    '/etc/kubernetes/.admin.conf.tkadm-new',
    '/backups/.monday.tkadm-new',
    '/srv/pki/ca.key',
    '/srv/pki/etcd/peer.key',
    '/srv/pki/hardening/encryption.yaml',
  ];
  const own = [
    '/etc/kubernetes/tmp/tkadm-mine.backup',
    '/etc/kubernetes/tmp/before-restore-notes',
    '/etc/kubernetes/tkadm/node-password.json',
    '/backups/sunday',
    '/srv/pki/web.key',
    '/wal/notes',
  ];
  const pod = (command: string[], ...volumes: [string, string][]) =>
    JSON.stringify({
      spec: {
        containers: [
          { image: 'any', command, volumeMounts: volumes.map(([name, mountPath]) => ({ name, mountPath })) },
        ],
        volumes: volumes.map(([name, path]) => ({ name, hostPath: { path } })),
      },
    });
  const files = {
    ...Object.fromEntries([...saved, ...own, '/wal/0.wal'].map((path) => [path, ''])),
    '/etc/kubernetes/manifests/kube-apiserver.yaml': pod(['kube-apiserver'], ['k8s-certs', '/srv/pki']),
    '/etc/kubernetes/manifests/etcd.yaml': pod(['etcd', '--wal-dir=/wal'], ['etcd-data', '/data'], ['wal', '/wal']),
    '/etc/kubernetes/tkadm/backup-draft.json': '{"formatVersion":2,"file":"/backups/monday"}',
  };
  const { host } = await imaginaryNode(t, { files });
  const asked: string[] = [];
  await run(reset, { host, confirm: ({ question }) => asked.push(question) > 0 });
  const named = asked.join().match(/\/\S+/g);
  t.deepEqual(
    saved.filter((path) => !named.some((listed) => path.startsWith(listed))),
    [],
  );
  t.is(named.length, saved.length);
  const left: string[] = [];
  for (const path of Object.keys(files)) if (await host.stat(path)) left.push(path);
  t.deepEqual(left, own);
});

test("an external etcd's keys in the node's own certificates folder stay", async (t) => {
  const container = { image: 'any', command: ['kube-apiserver', '--etcd-servers=https://192.0.2.40:2379'] };
  const volumes = [{ name: 'k8s-certs', hostPath: { path: '/srv/pki' } }];
  const manifest = JSON.stringify({ spec: { containers: [container], volumes } });
  const files = {
    '/etc/kubernetes/manifests/kube-apiserver.yaml': manifest,
    '/srv/pki/ca.key': '',
    '/srv/pki/etcd/server.key': '',
  };
  const { host } = await imaginaryNode(t, { files });
  await run(reset, { host, only: 'cleanup-node' });
  t.deepEqual([await host.list('/srv/pki'), await host.list('/srv/pki/etcd')], [['etcd'], ['server.key']]);
});
