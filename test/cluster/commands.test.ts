import { sign } from '../../lib/model/bootstrap/cluster-info.js';
import { KUBERNETES_VERSION, sharedLab, type TestHost } from '../hosts/index.js';

const TOKEN = 'abcdef.0123456789abcdef';
const NOBODY = 65534;

const onHost = sharedLab(async (lab) => (await lab.up({ cp1: 11 })).cp1);

onHost('a dry run needs no root, changes nothing and shows no secret', async (t, host) => {
  // A standalone kubelet writes files of its own.
  await host.sh('systemctl stop kubelet');
  const files = () => host.sh('find /etc /var/lib/kubelet /var/lib/etcd /tmp -xdev -printf "%p %T@\\n" 2>&1 | sort');
  const before = await files();
  const output = await host.run(['tkadm', 'init', '--dry-run', '--token', TOKEN], { user: NOBODY });
  t.regex(output, /Would create \/etc\/kubernetes\/manifests\/etcd\.yaml\n {4}@@.*\n {4}\+apiVersion: v1/);
  t.notRegex(output, /0123456789abcdef|PRIVATE KEY|client-key-data: [\w+/]{20}/);
  t.false(output.includes(Buffer.from('0123456789abcdef').toString('base64')));
  t.is(await files(), before);
});

onHost('a failed preflight check exits with 2', async (t, host) => {
  const { code, stderr } = await host.exec(['tkadm', 'init'], { user: NOBODY });
  t.is(code, 2);
  t.regex(stderr, /IsPrivilegedUser/);
});

onHost("init ends with the join command in kubeadm's shape", async (t, host) => {
  const output = await host.tkadm('init', '--token', TOKEN);
  t.regex(output, /\ntkadm join \S+:6443 --token abcdef\.\w{16} \\\n\t--discovery-token-ca-cert-hash sha256:\w{64}\n$/);
  t.false(
    (await host.tkadm('init', 'phase', 'show-join-command', '--token', TOKEN, '--skip-token-print')).includes(TOKEN),
  );
});

onHost('each tool lists and deletes the tokens that the other made', async (t, host) => {
  const options = ['--ttl=0', '--description=for a "test"'];
  const ours = (await host.tkadm('token', 'create', ...options)).trimEnd();
  const { data } = JSON.parse(await host.kubectl('-n', 'kube-public', 'get', 'cm', 'cluster-info', '-o', 'json'));
  t.is(data[`jws-kubeconfig-${ours.slice(0, 6)}`], sign(data.kubeconfig, ours));
  const theirs = (await host.kubeadm('token', 'create', '--ttl=90m', '--usages=authentication')).trimEnd();

  const cells = (table: string) => table.split('\n').map((row) => row.split(/ {3,}/));
  t.deepEqual(cells(await host.tkadm('token', 'list')), cells(await host.kubeadm('token', 'list')));
  for (const format of ['json', 'yaml', 'jsonpath={.token}{"\\n"}']) {
    t.is(await host.tkadm('token', 'list', '-o', format), await host.kubeadm('token', 'list', '-o', format));
  }

  t.like(await host.exec(['tkadm', 'token', 'create', theirs]), { code: 1, stdout: '' });
  const said = await host.kubeadm('token', 'delete', ours);
  t.is(await host.tkadm('token', 'delete', theirs), said.replace(ours.slice(0, 6), theirs.slice(0, 6)));
  t.is(await host.kubeadm('token', 'list', '-o', 'jsonpath={.token}'), TOKEN);
  t.like(await host.exec(['tkadm', 'token', 'delete', ours]), { code: 1, stdout: '' });
  await host.tkadm('token', 'delete', TOKEN);
  t.is(await host.tkadm('token', 'list'), await host.kubeadm('token', 'list'));
});

onHost("the printed join command has kubeadm's words", async (t, host) => {
  const line = ['token', 'create', '--print-join-command', `--certificate-key=${'ab'.repeat(32)}`];
  const words = (command: string) =>
    command
      .replace(/--token \S+/, '')
      .trim()
      .split(/\s+/)
      .slice(1);
  t.deepEqual(words(await host.tkadm(...line)), words(await host.kubeadm(...line)));
});

onHost('config images pull reaches the runtime, also through --rootfs', async (t, host) => {
  await host.sh('mkdir -p /mnt/host; mount --rbind / /mnt/host; mount --make-rslave /mnt/host');
  // Nothing listens there, so the runtime's own refusal shows that it was asked.
  const pull = ['config', 'images', 'pull', '--rootfs=/mnt/host', '--image-repository=127.0.0.1:1'];
  const { code, stdout, stderr } = await host.exec(['tkadm', ...pull]);
  await host.run(['umount', '--lazy', '/mnt/host']);
  t.is(code, 1);
  t.is(stdout, '');
  t.regex(stderr, /the installed kubelet's/);
  t.regex(stderr, /127\.0\.0\.1:1\/kube-apiserver.*connection refused/s);
});

type Tool = 'tkadm' | 'kubeadm';

async function renewsCertificates(host: TestHost, tool: Tool) {
  const digests = async () =>
    (await host.sh('cd /etc/kubernetes; sha256sum admin.conf pki/apiserver.crt')).split('\n', 2);
  const before = await digests();
  await host[tool]('certs', 'renew', 'all');
  await host.kubectl('get', 'nodes');
  return (await digests()).every((digest) => !before.includes(digest));
}

async function leftByReset(host: TestHost, tool: Tool) {
  await host[tool]('reset', '--force');
  return host.sh('find /etc/kubernetes /var/lib/etcd /var/lib/kubelet -type f ! -path "/etc/kubernetes/tkadm/*"');
}

onHost('kubeadm renews and resets what tkadm made', async (t, host) => {
  t.true(await renewsCertificates(host, 'kubeadm'));
  t.is(await leftByReset(host, 'kubeadm'), '');
});

onHost('tkadm renews and resets what kubeadm made', async (t, host) => {
  await host.kubeadm('init', `--kubernetes-version=${KUBERNETES_VERSION}`);
  t.true(await renewsCertificates(host, 'tkadm'));
  t.is(await leftByReset(host, 'tkadm'), '');
});
