import { X509Certificate } from 'node:crypto';
import { appendFile, readFile, rm } from 'node:fs/promises';
import { dirname } from 'node:path';
import test, { type ExecutionContext } from 'ava';
import { systemClock } from '../../../lib/base/time/clock.js';
import { withSession } from '../../../lib/engine/session.js';
import type { Host, TkadmEvent } from '../../../lib/index.js';
import { mergePod } from '../../../lib/node/desired/merge-pod.js';
import { type Backup, openBackup } from '../../../lib/operations/backup/verify.js';
import { ContainerState } from '../../../lib/ports/cri/api_pb.js';
import { type RestoreOptions, restore, verifyBackup } from '../../../phases/index.js';
import { revisionBump } from '../../../phases/restore/etcd-data.js';
import { restoredConfig } from '../../../phases/workflows/restore/node.js';
import { programTest } from '../../hosts/index.js';
import { imaginaryNode, type NodeDescription } from '../../support/imaginary-node.js';
import { API_FILES, FORMAT_1, PASSPHRASE, savedNode } from './support.js';

const { createdAt } = await verifyBackup({ file: FORMAT_1, passphrase: PASSPHRASE });
const DATABASE = '/var/lib/etcd/member/snap/db';
const EARLIER = {
  [DATABASE]: 'earlier data',
  '/etc/kubernetes/pki/ca.key': 'earlier key',
  '/etc/kubernetes/tkadm/state.json': 'earlier record',
  '/srv/api/encryption.yaml': 'earlier encryption',
  '/var/lib/kubelet/pki/kubelet-client-current.pem': 'earlier kubelet',
};

async function everything(host: Host, folder = ''): Promise<Record<string, string>> {
  const found = {};
  for (const name of (await host.list(folder || '/')) ?? []) {
    const content =
      (await host.stat(`${folder}/${name}`)).type === 'file' && (await host.readFile(`${folder}/${name}`));
    Object.assign(
      found,
      content ? { [`${folder}/${name}`]: `${Buffer.from(content)}` } : await everything(host, `${folder}/${name}`),
    );
  }
  return found;
}

/** A host with the archive, whose etcd image has these programs. It has no kubelet, so a run is stopped before that. */
async function hostToRestore(t: ExecutionContext, description: NodeDescription = {}, programs = ['etcdutl']) {
  t.timeout(120_000);
  const commands: string[] = [];
  const cri: NodeDescription['cri'] = {
    RunPodSandbox: () => ({ id: 'pod' }),
    CreateContainer(request) {
      commands.push(request.config?.command.at(-1) ?? '');
      return programs[commands.length - 1] === 'absent' ? [2, 'executable file not found'] : { id: 'container' };
    },
    StartContainer() {
      for (const file of ['snap/db', 'wal/0-0.wal']) {
        const path = `/var/lib/etcd/tkadm-restore/data/member/${file}`;
        void host.makeDirectory(dirname(path), 0o700).then(() => host.writeFile(path, Buffer.from('restored'), 0o600));
      }
      return {};
    },
    ContainerStatus: () => ({ status: { state: ContainerState.CONTAINER_EXITED } }),
    StopPodSandbox: () => ({}),
    RemovePodSandbox: () => ({}),
    ...description.cri,
  };
  const { host, calls } = await imaginaryNode(t, { ...description, cri });
  await host.writeFile('/archive', await readFile(FORMAT_1), 0o600);
  const source = { host, file: '/archive', passphrase: PASSPHRASE };
  const warnings: string[] = [];

  async function restoreFiles(options: Partial<RestoreOptions> = {}, days = 0) {
    const onEvent = (event: TkadmEvent) => {
      if (event.kind === 'warning') warnings.push(event.message);
      if (event.phase === 'wait-control-plane') throw new Error('far enough');
    };
    const clock = { ...systemClock, now: () => new Date(Date.parse(createdAt) + days * 86_400_000) };
    await restore({ ...source, clock, onEvent, ...options }).catch((error) => {
      if (error.message !== 'far enough') throw error;
    });
    return everything(host);
  }
  return { host, calls, commands, warnings, source, restoreFiles };
}

test('a restore brings back the files that flags name, hand edits and the kubelet settings', async (t) => {
  const { host, restoreFiles } = await hostToRestore(t, { facts: { hostname: 'spare' } });
  const files = await restoreFiles();
  t.like(
    [await host.stat('/srv/api'), await host.stat('/etc/kubernetes/pki/ca.key')],
    [{ mode: 0o700 }, { mode: 0o600 }],
  );
  t.like(files, { ...API_FILES, [DATABASE]: 'restored' });
  t.regex(files['/etc/kubernetes/manifests/kube-apiserver.yaml'] ?? '', /--by-hand=true/);
  t.regex(files['/var/lib/kubelet/config.yaml'] ?? '', /maxPods: 42/);
  t.regex(files['/var/lib/kubelet/kubeadm-flags.env'] ?? '', /--hostname-override=cp1 --node-ip=192.0.2.11/);
  t.deepEqual(
    Object.keys(files).filter((path) => /tkadm-restore|before-restore/.test(path)),
    [],
  );
});

test('under another name and address, years later, nothing names the old ones and certificates are valid', async (t) => {
  const { restoreFiles, warnings } = await hostToRestore(t, { facts: { interfaces: { eth0: ['192.0.2.12/24'] } } });
  const files = await restoreFiles({ advertiseAddress: '192.0.2.12', nodeName: 'other' }, 800);
  // Random base64 may spell anything.
  const words = (path: string) => files[path]?.replace(/-----BEGIN[^-]+-----[^-]+|-data: \S+/g, '') ?? '';
  t.deepEqual(
    Object.keys(files).filter((path) => /192\.0\.2\.11|cp1/.test(words(path)) && path !== '/archive'),
    [],
  );
  t.regex(files['/etc/kubernetes/manifests/kube-apiserver.yaml'] ?? '', /--by-hand=true/);
  const serving = new X509Certificate(files['/etc/kubernetes/pki/apiserver.crt'] ?? '');
  t.truthy(serving.checkIP('192.0.2.12'));
  t.true(Date.parse(serving.validTo) > Date.parse(createdAt) + 801 * 86_400_000);
  t.deepEqual(warnings, ['The control plane moves from 192.0.2.11 to 192.0.2.12']);
});

test('a refusal, a dry run and a tool that fails all leave the host as it was', async (t) => {
  const cri = {
    ContainerStatus: () => ({
      status: { state: ContainerState.CONTAINER_EXITED, exitCode: 1, message: 'no space left on device' },
    }),
  };
  const { host, calls, source, restoreFiles } = await hostToRestore(t, { files: EARLIER, cri });
  const before = await everything(host);
  await t.throwsAsync(restoreFiles({ confirm: () => false }), { code: 'not-confirmed' });
  await t.throwsAsync(restoreFiles({ passphrase: 'wrong', confirm: () => t.fail('asked') }), {
    code: 'wrong-passphrase',
  });
  const { changes } = await restore({ ...source, dryRun: true, confirm: () => t.fail('asked') });
  t.true(changes.some(({ target }) => target.startsWith('move /var/lib/etcd/member to')));
  t.notRegex(JSON.stringify(changes), /PRIVATE KEY|EncryptionConfiguration/);
  t.false(calls.includes('RunPodSandbox'));
  await t.throwsAsync(restoreFiles(), { code: 'etcd-restore-failed', message: /no space left/ });
  t.is(calls.at(-1), 'RemovePodSandbox');
  t.deepEqual(await everything(host), before);
});

test('a host without the old address is refused, unless the cluster has a shared one or another is chosen', async (t) => {
  const { host } = await imaginaryNode(t, { facts: { interfaces: { eth0: ['192.0.2.12/24'] } } });
  const saved = await withSession({}, (session) =>
    openBackup(session.host, { file: FORMAT_1, passphrase: PASSPHRASE }),
  );
  const alone = { ...saved, cluster: { ...saved.cluster, controlPlaneEndpoint: undefined } };
  const keyless = {
    ...saved,
    archive: { ...saved.archive, files: saved.archive.files.filter(({ path }) => !path.endsWith('ca.key')) },
  };
  await withSession({ host }, async (session) => {
    const configFor = (backup: Backup, choices = {}) =>
      restoredConfig(session.host, session.gate.report, backup, choices);
    const elsewhere = { advertiseAddress: '192.0.2.12' };
    await t.throwsAsync(configFor(alone), { code: 'address-not-here' });
    t.like((await configFor(alone, elsewhere)).node.localAPIEndpoint, elsewhere);
    await t.throwsAsync(configFor(keyless, elsewhere), { code: 'external-ca' });
    await t.throwsAsync(configFor(saved, { advertiseAddress: 'nonsense' }), { code: 'invalid-config' });
  });
});

test('an image without etcdutl is asked for etcdctl', async (t) => {
  const { restoreFiles, commands } = await hostToRestore(t, {}, ['absent', 'etcdctl']);
  t.like(await restoreFiles(), { [DATABASE]: 'restored' });
  t.is(commands.length, 2);
});

test('wherever a restore dies, the next finishes and all that was on the host is still there', async (t) => {
  for (const last of [3, 6, 9, 12, 30, 50, 51]) {
    const { host, restoreFiles } = await hostToRestore(t, { files: EARLIER });
    let writes = 0;
    const dying = { ...host };
    for (const name of ['writeFile', 'writeStream', 'rename', 'remove'] as const) {
      const write = (...args) => {
        // As if the kubelet's folder were on a disk of its own.
        if (name === 'rename' && args[0].startsWith('/var/lib/kubelet'))
          return Promise.reject(Object.assign(new Error('other disk'), { code: 'EXDEV' }));
        return ++writes > last ? Promise.reject(new Error('dead')) : Reflect.apply(host[name], host, args);
      };
      dying[name] = write;
    }
    await t.throwsAsync(restoreFiles({ host: dying }), { message: /dead/ }, `after ${last} writes`);
    const files = await restoreFiles({}, 1);
    t.like(files, { ...API_FILES, [DATABASE]: 'restored' });
    for (const text of Object.values(EARLIER))
      t.regex(
        Object.keys(files).find((path) => files[path] === text) ?? '',
        /before-restore-/,
        `${text}, after ${last} writes`,
      );
  }
});

test('once etcd may have started, running again keeps its data', async (t) => {
  const { host, restoreFiles } = await hostToRestore(t);
  await restoreFiles();
  await host.writeFile(DATABASE, Buffer.from('newer'), 0o600);
  t.like(await restoreFiles(), { [DATABASE]: 'newer' });
});

test('a later restore ends at a higher revision, even from an older backup', (t) => {
  const after = (revision: number, minute: number) =>
    revision + revisionBump(`${revision}`, new Date(1.8e12 + minute * 60_000));
  const first = after(5_000, 0);
  t.true(after(5_000, 1) > first + 1_000_000);
  t.true(after(100, 10) > after(first + 50, 5) + 1_000_000);
});

test('edits are carried by name: added, changed, removed and repeated', (t) => {
  const plain = { command: ['x', '--ip=1', '--a=1', '--b=1', '--i=1'], env: [{ name: 'ip', value: '1' }] };
  const fresh = { command: ['x', '--ip=2', '--a=1', '--b=1', '--i=1', '--new=1'], env: [{ name: 'ip', value: '2' }] };
  const edited = { command: ['x', '--i=0', '--i=1', '--ip=1', '--a=9'], env: [{ name: 'e' }, ...plain.env], more: 1 };
  const [written, present, wanted] = [plain, edited, fresh].map((own) => ({
    spec: { containers: [{ name: 'x', ...own }] },
  }));
  t.like(mergePod({ written: [written], present, wanted }).document.spec.containers[0], {
    command: ['x', '--i=0', '--i=1', '--ip=2', '--a=9', '--new=1'],
    env: [{ name: 'e' }, ...fresh.env],
    more: 1,
  });
});

const KUBELET_PAIR = {
  '/var/lib/kubelet/pki/kubelet.crt': 'serving certificate',
  '/srv/kubelet/serving.key': 'serving key',
};

/** Backs up a node as it is now, and restores that on a host with these files. */
async function roundTrip(t: ExecutionContext, node: Awaited<ReturnType<typeof savedNode>>, files = {}) {
  await node.save({ passphrase: PASSPHRASE, overwrite: true });
  const { host, restoreFiles, warnings } = await hostToRestore(t, { files });
  await host.writeFile('/archive', await readFile(`${node.root}/saved`), 0o600);
  return { files: await restoreFiles({ clock: systemClock }), warnings };
}

programTest("the kubelet's own serving pair comes back, and is no longer named if the backup lacks it", async (t) => {
  const node = await savedNode(t);
  const [config, flags] = ['/var/lib/kubelet/config.yaml', '/var/lib/kubelet/kubeadm-flags.env'] as const;
  await appendFile(node.root + config, 'tlsCertFile: pki/kubelet.crt\n');
  await node.put(flags, 'KUBELET_KUBEADM_ARGS="--tls-private-key-file=/srv/kubelet/serving.key"\n');
  for (const [path, text] of Object.entries(KUBELET_PAIR)) await node.put(path, text);
  const whole = await roundTrip(t, node, KUBELET_PAIR);
  t.like(whole.files, KUBELET_PAIR);
  t.regex(`${whole.files[config]}${whole.files[flags]}`, /tlsCertFile.*--tls-private-key-file/s);

  await rm(`${node.root}/srv/kubelet/serving.key`);
  const { files, warnings } = await roundTrip(t, node);
  t.notRegex(`${files[config]}${files[flags]}`, /tls/);
  t.regex(warnings.join(), /has no \/srv\/kubelet\/serving\.key/);
});

programTest(
  "etcd's log goes where --wal-dir says, and the log and a manifest's copy from before go aside",
  async (t) => {
    const node = await savedNode(t);
    const manifest = '/etc/kubernetes/manifests/etcd.yaml';
    const plain = await readFile(node.root + manifest, 'utf8');
    await node.put(manifest, plain.replace(/^( +- )etcd$/m, '$&\n$1--wal-dir=/var/lib/etcd/wal'));
    const { files } = await roundTrip(t, node, {
      '/var/lib/etcd/wal/5-9.wal': 'earlier log',
      [`${manifest}.bak`]: plain,
    });
    t.regex(files[manifest] ?? '', /--wal-dir=\/var\/lib\/etcd\/wal/);
    t.deepEqual(
      Object.keys(files)
        .filter((path) => /\.(wal|bak)$/.test(path))
        .map((path) => path.replace(/before-restore-[^/]+/, 'ASIDE'))
        .sort(),
      [`/etc/kubernetes/tmp/ASIDE${manifest}.bak`, '/var/lib/etcd/ASIDE/wal/5-9.wal', '/var/lib/etcd/wal/0-0.wal'],
    );
  },
);

programTest('a file among the manifests that a pod mounts comes back', async (t) => {
  const node = await savedNode(t);
  const path = '/etc/kubernetes/manifests/haproxy.cfg';
  const spec = { containers: [{}], volumes: [{ hostPath: { path } }] };
  await node.put('/etc/kubernetes/manifests/haproxy.yaml', JSON.stringify({ metadata: { name: 'haproxy' }, spec }));
  await node.put(path, 'frontend api');
  t.like((await roundTrip(t, node)).files, { [path]: 'frontend api' });
});
