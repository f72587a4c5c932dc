import { connectHost, run } from 'tkadm';
import { prepare as workflow } from 'tkadm/phases';
import { runc } from '../hosts/container.js';
import { KUBERNETES_VERSION, sharedLab, type TestHost } from '../hosts/index.js';
import { checkEditsWith, FOR_CONTAINERD_1 } from '../support/containerd-configs.js';

const CONFIG = '/etc/containerd/config.toml';

const prepareTest = sharedLab((lab) => lab.up({ a: 11 }));

const prepare = async (host: TestHost, ...flags: string[]): Promise<string[]> =>
  JSON.parse(await host.tkadm('prepare', '-o=json', ...flags)).changes.map(({ target }) => target);
const started = (host: TestHost) => host.run(['systemctl', 'show', '--property=InvocationID', 'containerd']);

prepareTest('prepare shows its changes, and makes none without a yes', async (t, { a }) => {
  const before = [await a.readFile(CONFIG), await started(a)];
  const refused = await a.exec(['tkadm', 'prepare'], { input: 'n\n' });
  t.is(refused.code, 1);
  t.regex(refused.stdout, /\+cni.bin_dir = "\/opt\/cni\/bin"/);
  t.regex(refused.stderr, /not confirmed/);
  t.regex((await a.exec(['tkadm', 'prepare', '--yes'], { user: 1000 })).stderr, /not root/);
  t.deepEqual([await a.readFile(CONFIG), await started(a)], before);
  t.false(await a.exists('/opt/cni'));
});

prepareTest('prepare passes on a container, and a second run changes nothing', async (t, { a }) => {
  const before = await a.readFile(CONFIG);
  const previewed = await prepare(a, '--dry-run');
  t.deepEqual(await prepare(a, '--yes'), previewed);
  t.is(await a.readFile(CONFIG), before.replace('/usr/lib/cni', '/opt/cni/bin'));
  t.is(await a.sh('diff -r /usr/lib/cni /opt/cni/bin'), '');
  t.deepEqual(await prepare(a), []);
  await a.tkadm('init', 'phase', 'preflight', `--kubernetes-version=${KUBERNETES_VERSION}`);
});

prepareTest("Docker's config gets the CRI, and keeps its comments", async (t, { a }) => {
  await a.writeFile(CONFIG, '# from Docker\ndisabled_plugins = ["cri"]\n');
  await a.run(['systemctl', 'restart', 'containerd']);
  t.deepEqual(await prepare(a, '--yes'), [CONFIG, 'systemctl daemon-reload', 'systemctl restart containerd']);
  t.regex(await a.readFile(CONFIG), /^# from Docker\ndisabled_plugins = \[]\n/);
  t.notRegex((await a.exec(['tkadm', 'init', 'phase', 'preflight'])).stderr, /CRI|pause|error/i);
});

prepareTest('a restart that a killed run owed is made by the next', async (t, { a }) => {
  // The running containerd does not tell its folder of plugins, so only the note can say that it is behind.
  await a.sh(`printf '[plugins."io.containerd.grpc.v1.cri".cni]\\nbin_dir = "/usr/lib/cni"\\n' >>${CONFIG}`);
  await a.writeFile(
    '/tmp/bin/systemctl',
    '#!/bin/sh\n[ $1 != restart ] || exec kill -KILL $PPID\nexec /bin/systemctl "$@"\n',
    0o755,
  );
  const before = await started(a);
  t.like(await a.exec(['sh', '-c', 'PATH=/tmp/bin:$PATH tkadm prepare --yes']), { code: 137 });
  t.is(await started(a), before);
  t.deepEqual(await prepare(a, '--yes'), ['systemctl daemon-reload', 'systemctl restart containerd']);
  t.deepEqual(await prepare(a), []);
});

prepareTest('a config that was corrected by hand, but not read yet, gets its restart', async (t, { a }) => {
  await a.sh(`
    sed -i 's/SystemdCgroup = true/SystemdCgroup = false/' ${CONFIG}
    systemctl restart containerd
    sed -i 's/SystemdCgroup = false/SystemdCgroup = true/' ${CONFIG}`);
  t.deepEqual(await prepare(a, '--yes'), ['systemctl daemon-reload', 'systemctl restart containerd']);
});

prepareTest('the old config is put back at once when the CRI does not start with the new', async (t, { a }) => {
  const config = `version = 2
disabled_plugins = ["io.containerd.grpc.v1.cri"]
plugins."io.containerd.grpc.v1.cri".containerd.snapshotter = "none"
`;
  await a.writeFile(CONFIG, config);
  await a.sh('systemctl reset-failed');
  const { code, stderr, seconds } = await a.exec(['tkadm', 'prepare', '--yes']);
  t.is(code, 1);
  t.true(seconds < 20);
  t.regex(stderr, /containerd did not come up, so its config was put back.*snapshotter \\"none/s);
  t.is(await a.readFile(CONFIG), config);
  t.is(await a.run(['systemctl', 'is-active', 'containerd']), 'active\n');
});

prepareTest('a remote host is prepared, and its containerd gets a unit and a config', async (t, _hosts, lab) => {
  const { b } = await lab.up({ b: 12 }, { images: false });
  await b.sh(`
    systemctl stop containerd
    rm ${CONFIG} /etc/systemd/system/containerd.service
    cp -a /usr/lib/systemd/system /tmp/units
    rm -f /tmp/units/containerd.service
    mount --bind /tmp/units /usr/lib/systemd/system
    systemctl daemon-reload`);
  await using host = await connectHost({ shell: runc('exec', 'b', 'sh', '-c') });
  const targets = (await run(workflow, { host })).changes.map(({ target }) => target);
  t.true(targets.includes('/etc/systemd/system/containerd.service'));
  t.is(await b.sh('systemctl is-enabled containerd; diff -r /usr/lib/cni /opt/cni/bin'), 'enabled\n');
  t.deepEqual((await run(workflow, { host })).changes, []);
});

prepareTest('containerd 1 reads the edited configs as they are meant', (t) =>
  checkEditsWith(t, '/usr/bin/containerd', FOR_CONTAINERD_1),
);
