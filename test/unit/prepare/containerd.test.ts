import test from 'ava';
import type { Config } from '../../../lib/index.js';
import { imaginarySystem } from './support.js';

const CONFIG = '/etc/containerd/config.toml';
const CRI = 'plugins."io.containerd.grpc.v1.cri"';

async function preview(files: Record<string, string>, config: Config = {}) {
  const { runPhase } = await imaginarySystem({ files, programs: ['containerd', 'runc'] });
  return runPhase('containerd', { dryRun: true, config });
}

test("a mirror's pause image stays, unless the config names a repository", async (t) => {
  const files = { [CONFIG]: `version = 2\n[${CRI}]\nsandbox_image = "mirror.test/pause:3.9"\n` };
  t.notRegex((await preview(files)).diff, /[-+]sandbox_image/);
  const { diff } = await preview(files, { cluster: { imageRepository: 'other.test/k8s' } });
  t.regex(diff, /\+sandbox_image = "other.test\/k8s\/pause:3.10.1"/);
});

test("the kubelet's cgroup driver goes to every runtime of runc's kind, and to no other", async (t) => {
  const runtime = (name, type) => `[${CRI}.containerd.runtimes.${name}]\nruntime_type = "io.containerd.${type}.v2"\n`;
  const files = { [CONFIG]: `version = 2\n${runtime('nvidia', 'runc')}${runtime('kata', 'kata')}` };
  const { diff } = await preview(files);
  t.deepEqual(diff.match(/\w+(?=\.options]\n\+ *SystemdCgroup = true)/g), ['runc', 'nvidia']);
  t.notRegex((await preview(files, { kubelet: { cgroupDriver: 'cgroupfs' } })).diff, /SystemdCgroup/);
});

test('a packaged folder of plugins is replaced, unless it serves the pod network of a node', async (t) => {
  const withFolder = (folder) => ({ [CONFIG]: `version = 2\n[${CRI}.cni]\nbin_dir = "${folder}"\n` });
  const node = {
    ...withFolder('/usr/lib/cni'),
    '/etc/kubernetes/kubelet.conf': '',
    '/etc/cni/net.d/10.conflist': '{"plugins": [{"type": "flannel"}]}',
  };
  t.regex((await preview(node)).diff, /\+bin_dir = "\/opt\/cni\/bin"/);
  t.notRegex((await preview({ ...node, '/usr/lib/cni/flannel': '' })).diff, /\+bin_dir/);
  t.notRegex((await preview(withFolder('/srv/cni'))).diff, /\+bin_dir/);
});

test('the file that the service names is the one that is edited', async (t) => {
  const unit = '[Service]\nExecStart=/usr/bin/containerd --config /srv/c.toml\n';
  const { changed } = await preview({ '/etc/systemd/system/containerd.service': unit });
  t.is(changed[0], '/srv/c.toml');
});

test("a registry's password is in no preview", async (t) => {
  const text = `version = 2\n[${CRI}.registry.configs.a.auth]\npassword = "hunter2"\n`;
  const { changed, diff } = await preview({ [CONFIG]: text });
  t.is(changed[0], CONFIG);
  t.false(diff.includes('hunter2'));
});

test('a config that cannot be edited is refused, with its place', async (t) => {
  const refused = (text: string, message: RegExp) =>
    t.throwsAsync(preview({ [CONFIG]: text }), { code: 'invalid-runtime-config', message });
  await refused('version = 2\nroot = /var\n', /config.toml:2: /);
  await refused('imports = ["gone.toml"]\n', /\/etc\/containerd\/gone.toml: it is imported, but missing/);
  await refused('[plugins.cri]\nsandbox_image = "a"\n', /version 1, which containerd 2 may ignore/);
});

test('a host with CRI-O, or with a socket of its own, gets no containerd', async (t) => {
  const crio = await imaginarySystem({ programs: ['apt-get', 'crio'] });
  t.deepEqual((await crio.runPhase('containerd')).changed, []);
  const plain = await imaginarySystem({ programs: ['apt-get'] });
  const config = { join: { nodeRegistration: { criSocket: '/run/other.sock' } } };
  t.deepEqual((await plain.runPhase('containerd', { config })).changed, []);
  t.regex((await plain.runPhase('containerd', { dryRun: true })).changed.join(), /apt-get install .* containerd$/);
});
