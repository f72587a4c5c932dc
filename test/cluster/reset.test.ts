import { KUBERNETES_VERSION, sharedLab, type TestHost } from '../hosts/index.js';

const hostTest = sharedLab(async (lab) => (await lab.up({ node: 11 })).node);

const INIT = ['init', `--kubernetes-version=v${KUBERNETES_VERSION}`];
const VOLUMES = '/var/lib/kubelet/pods/uid/volumes';

async function filesLeft(node: TestHost): Promise<string[]> {
  const found = await node.sh('find /etc/kubernetes /var/lib/etcd /var/lib/kubelet/ ! -type d | sort');
  return found.split('\n').filter(Boolean);
}

/** Runs the body of a function on the host, with `runtime` as the CRI client. */
async function withRuntime(node: TestHost, body: string): Promise<Record<string, unknown>> {
  const script = `
    import { withSession } from '/src/dist/lib/engine/session.js';
    const use = async (runtime) => { ${body} };
    console.log(JSON.stringify(await withSession({}, ({ host }) => use(host.runtime('/run/containerd/containerd.sock')))));`;
  return JSON.parse(await node.run(['node', '--input-type=module', '-e', script]));
}

function containers(node: TestHost): Promise<string> {
  return node.run(['ctr', '-n', 'k8s.io', 'containers', 'list', '-q']);
}

/** Binds a folder with one file in it to a path, as the kubelet mounts a volume. */
async function mountVolume(node: TestHost, name: string, path: string): Promise<void> {
  const script = 'mkdir -p "/srv/$0" "$1"; echo precious >"/srv/$0/data"; mount --bind "/srv/$0" "$1"';
  await node.run(['sh', '-ec', script, name, path]);
}

hostTest('the CRI client reads and ends what a kubelet runs', async (t, node) => {
  await node.kubeadm(...INIT);
  const seen = await withRuntime(
    node,
    `const labels = { 'io.kubernetes.pod.name': 'kube-scheduler-node' };
    const [[sandbox], [container]] = await Promise.all([runtime.sandboxes(labels), runtime.containers(labels)]);
    await runtime.stopContainer(container);
    const stopped = await runtime.containerStatus(container.id);
    await runtime.removeContainer(container);
    await runtime.stopContainer(container);
    const status = await runtime.status();
    return {
      sandbox, container, stopped, status,
      version: await runtime.version(),
      isGone: (await runtime.containerStatus(container.id)) === undefined,
      isInSandbox: container.sandboxId === sandbox.id,
      timesRunForward: Date.now() - 120000 < stopped.createdAt && stopped.createdAt <= stopped.startedAt && stopped.startedAt < stopped.finishedAt,
      logIsThePods: stopped.logPath.endsWith(sandbox.uid + '/kube-scheduler/0.log'),
      hasPause: (await runtime.imageStatus(status.sandboxImage)).id.startsWith('sha256:'),
      lacksOther: (await runtime.imageStatus('registry.k8s.io/pause:0')) === undefined,
      driver: (await runtime.cgroupDriver()) ?? 'systemd',
    };`,
  );
  t.like(seen, {
    version: { name: 'containerd' },
    status: { conditions: [{ type: 'RuntimeReady', ok: true }], systemdCgroups: true },
    sandbox: {
      name: 'kube-scheduler-node',
      namespace: 'kube-system',
      state: 'ready',
      annotations: { 'kubernetes.io/config.source': 'file' },
    },
    container: { name: 'kube-scheduler', attempt: 0, state: 'running' },
    stopped: { state: 'exited', exitCode: 137, reason: 'Error' },
    driver: 'systemd',
  });
  for (const fact of ['isGone', 'isInSandbox', 'timesRunForward', 'logIsThePods', 'hasPause', 'lacksOther']) {
    t.true(seen[fact], fact);
  }
});

hostTest('without a yes, or in a dry run, nothing changes', async (t, node) => {
  const refused = await node.exec(['tkadm', 'reset']);
  t.is(refused.code, 1);
  t.regex(refused.stderr, /not confirmed/);
  const rehearsal = await node.tkadm('reset', '--dry-run');
  for (const target of ['/var/lib/etcd/member', 'etcd-node', '/etc/kubernetes/pki/ca.key']) {
    t.true(rehearsal.includes(target), target);
  }
  t.is((await node.exec(['tkadm', 'reset', '--dry-run'], { user: 1000 })).code, 0);
  t.is(await node.kubectl('get', '--raw=/readyz'), 'ok');
  t.true(await node.exists('/etc/kubernetes/pki/ca.key'));
});

hostTest("without etcd's manifest, its folder comes from the cluster's configuration", async (t, node) => {
  // Only tkadm misses the manifest, so that the cluster stays up.
  const script = `
    import { createHost, run } from '/src/dist/lib/index.js';
    import { reset } from '/src/dist/phases/index.js';
    const host = createHost({ ...createHost(), readFile: async (path) => (path.endsWith('/etcd.yaml') ? undefined : createHost().readFile(path)) });
    const { changes } = await run(reset, { host, only: 'remove-etcd-member', dryRun: true });
    console.log(changes.map(({ target }) => target).filter((target) => !target.includes('/manifests/')).join());`;
  t.is(await node.run(['node', '--input-type=module', '-e', script]), '/var/lib/etcd/member\n');
});

hostTest('reset clears a node that kubeadm made, and init then works, twice', async (t, node) => {
  await node.run(['tkadm', 'reset'], { input: 'y\n' });
  t.deepEqual(await filesLeft(node), []);
  t.is(await containers(node), '');

  await node.tkadm(...INIT);
  const again: { phases: { path: string; milliseconds: number }[] } = JSON.parse(await node.tkadm(...INIT, '-o=json'));
  t.log('preflight on a finished node:', again.phases[0]);
  t.is(again.phases[0]?.path, 'preflight');
});

hostTest('reset needs no API server, kubeconfig or etcd manifest, and keeps what is not its own', async (t, node) => {
  await node.sh(`
    rm /etc/kubernetes/manifests/etcd.yaml
    : >/etc/kubernetes/admin.conf
    echo 'kind: Config' >/etc/kubernetes/kubelet.conf
    touch /etc/kubernetes/tkadm/snapshot.db`);
  const { code, stderr } = await node.exec(['tkadm', 'reset', '-f']);
  t.is(code, 0, stderr);
  t.regex(stderr, /admin\.conf/);
  t.regex(stderr, /\/var\/lib\/etcd was kept/);
  t.is(await containers(node), '');
  await node.sh('rm -r /var/lib/etcd/member');
  t.deepEqual(await filesLeft(node), ['/etc/kubernetes/tkadm/snapshot.db']);
  await node.sh('rm /etc/kubernetes/tkadm/snapshot.db');
});

hostTest('a busy volume is named and keeps its data, while odd and nested ones are unmounted', async (t, node) => {
  await mountVolume(node, 'busy', `${VOLUMES}/busy one`);
  await mountVolume(node, 'odd', `${VOLUMES}/a b\\c\td\ne`);
  await mountVolume(node, 'inner', `${VOLUMES}/a b\\c\td\ne/inner`);
  await mountVolume(node, 'beside', '/var/lib/kubelet-other');
  await node.writeFile('/var/lib/kubelet/pods/uid/etc-hosts', '');
  const user = node.spawn(['sh', '-c', 'echo in; exec sleep 600'], { cwd: `${VOLUMES}/busy one` });
  await user.waitForOutput('in');

  const { code, stderr } = await node.exec(['tkadm', 'reset', '-f']);
  t.is(code, 1);
  t.regex(stderr, /volumes\/busy one.*busy/);
  t.deepEqual(await filesLeft(node), [`${VOLUMES}/busy one/data`]);
  t.true(await node.exists('/var/lib/kubelet-other/data'));

  const config = { apiVersion: 'kubeadm.k8s.io/v1beta4', kind: 'ResetConfiguration', unmountFlags: ['MNT_DETACH'] };
  await node.writeFile('/root/reset.yaml', JSON.stringify({ ...config, force: true }));
  await node.tkadm('reset', '--config=/root/reset.yaml');
  t.deepEqual(await filesLeft(node), []);
  t.is(await node.sh('cat /srv/busy/data /srv/odd/data /srv/inner/data'), 'precious\n'.repeat(3));
  await user.kill();
});

hostTest('with no umount, and the kubelet folder a link to a mount, volumes and that mount stay', async (t, node) => {
  await node.sh(`
    mkdir /srv/disk
    mount -t tmpfs disk /srv/disk
    ! mountpoint -q /var/lib/kubelet || umount /var/lib/kubelet
    rmdir /var/lib/kubelet
    ln -s /srv/disk /var/lib/kubelet
    touch /var/lib/kubelet/config.yaml`);
  await mountVolume(node, 'kept', `${VOLUMES}/kept`);

  const { code, stderr } = await node.exec(['tkadm', 'reset', '-f'], { env: { PATH: '/opt/bin' } });
  t.is(code, 1);
  t.regex(stderr, /\/srv\/disk\/pods\/uid\/volumes\/kept.*umount: not found/);
  t.deepEqual(await filesLeft(node), [`${VOLUMES}/kept/data`]);

  await node.tkadm('reset', 'phase', 'cleanup-node');
  t.is(await node.sh('mountpoint -q /srv/disk; ls -A /var/lib/kubelet/; cat /srv/kept/data'), 'precious\n');
});
