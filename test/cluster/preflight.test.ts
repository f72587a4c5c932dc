import { eventually, KUBERNETES_VERSION, sharedLab, type TestHost } from '../hosts/index.js';
import { writeConfig } from '../support/hosts.js';

const hostTest = sharedLab(async (lab) => (await lab.up({ node: 11 })).node);

const PROXY = { HTTPS_PROXY: 'http://user:hunter2@127.0.0.1:3128' };

/** Each check's level and name, in the order of kubeadm's report: warnings, then errors. */
function kubeadmFindings(stderr: string): string[] {
  return [
    ...new Set([...stderr.matchAll(/\[(WARNING|ERROR) ([^\]]+)\]/g)].map(([, level, name]) => `${level} ${name}`)),
  ];
}

interface Outcome {
  findings: string[];
  text: string;
}

/** The same from the library, run on the host. */
async function tkadmFindings(node: TestHost, env: Record<string, string> = {}): Promise<Outcome> {
  const script = `
    import { loadConfig, run } from '/src/dist/lib/index.js';
    import { init } from '/src/dist/phases/index.js';
    const found = [];
    const onEvent = (event) => event.kind === 'warning' && event.subject && found.push({ level: 'WARNING', ...event });
    await run(init, { only: 'preflight', config: await loadConfig('/root/config.yaml'), onEvent }).catch((error) => {
      if (error.code !== 'preflight-failed') throw error;
      found.push(...error.problems.map((problem) => ({ level: 'ERROR', ...problem })));
    });
    console.log(JSON.stringify(found));`;
  const text = await node.run(['node', '--input-type=module', '-e', script], { env });
  const found: { level: string; subject: string }[] = JSON.parse(text);
  return { findings: [...new Set(found.map(({ level, subject }) => `${level} ${subject}`))], text };
}

function configure(node: TestHost, cluster: object, nodeRegistration: object = {}): Promise<string> {
  const ClusterConfiguration = { kubernetesVersion: `v${KUBERNETES_VERSION}`, ...cluster };
  return writeConfig(node, { InitConfiguration: { nodeRegistration }, ClusterConfiguration });
}

const PREFLIGHT = ['init', 'phase', 'preflight', '--config=/root/config.yaml'];

async function serve(node: TestHost, unit: string, port: number, body: string): Promise<void> {
  const server = `http.createServer((_, response) => response.end(${JSON.stringify(body)})).listen(${port})`;
  await node.run(['systemd-run', `--unit=${unit}`, '/opt/bin/node', '-e', server]);
  await eventually(() => node.sh(`ss -Hltn sport = :${port}`), { what: `a server on port ${port}` });
}

hostTest('a good host passes, with the warnings that kubeadm gives', async (t, node) => {
  await configure(node, {});
  const reference = await node.exec(['kubeadm', ...PREFLIGHT]);
  t.is(reference.code, 0);
  t.deepEqual((await tkadmFindings(node)).findings, kubeadmFindings(reference.stderr));
  t.is((await node.exec(['tkadm', ...PREFLIGHT])).code, 0);
});

hostTest('a user who is not root hears only that, and may still do a dry run', async (t, node) => {
  const command = ['tkadm', 'init', 'phase', 'preflight'];
  const refused = await node.exec([...command, '-o=json'], { user: 1000 });
  t.is(refused.code, 2);
  t.deepEqual(refused.stdout.match(/"subject": "[^"]*"/g), ['"subject": "IsPrivilegedUser"']);
  const rehearsed = await node.exec([...command, '--dry-run'], { user: 1000 });
  t.is(rehearsed.code, 0, rehearsed.stderr);
  t.regex(rehearsed.stderr, /may not use the container runtime/);
});

hostTest('images that cannot be had fail ImagePull within seconds, unless the policy is Never', async (t, node) => {
  // Nothing listens there.
  const cluster = { imageRepository: '127.0.0.1:5000' };
  await configure(node, cluster);
  const started = Date.now();
  const { findings, text } = await tkadmFindings(node);
  t.true(Date.now() - started < 20_000);
  t.deepEqual(findings.slice(-2), ['WARNING ImagePull', 'ERROR ImagePull']);
  t.regex(text, /starts pods with registry.k8s.io\/pause/);
  t.regex(text, /Cannot pull 127.0.0.1:5000\/kube-apiserver.*connection refused/);
  await configure(node, cluster, { imagePullPolicy: 'Never' });
  t.is((await node.exec(['tkadm', ...PREFLIGHT])).code, 0);
});

hostTest('external etcd is held to the version and files that kubeadm asks for', async (t, node) => {
  await serve(node, 'old-etcd', 12379, '{"etcdserver":"3.5.23","etcdcluster":"3.5.0"}');
  await serve(node, 'new-etcd', 22379, '{"etcdserver":"3.5.24","etcdcluster":"3.5.0"}');
  const files = { caFile: '/root/no-ca.crt', certFile: '/root/no.crt', keyFile: '/root/no.key' };
  const cases = [
    [{ endpoints: ['http://127.0.0.1:22379'] }, []],
    [{ endpoints: ['http://127.0.0.1:12379'] }, ['ERROR ExternalEtcdVersion']],
    [
      { endpoints: ['https://127.0.0.1:22379'], ...files },
      ['ERROR ExternalEtcdVersion', 'ERROR ExternalEtcdClientCertificates'],
    ],
  ] as const;
  for (const [external, errors] of cases) {
    await configure(node, { etcd: { external } });
    const { findings } = await tkadmFindings(node);
    t.deepEqual(findings, kubeadmFindings((await node.exec(['kubeadm', ...PREFLIGHT])).stderr));
    t.deepEqual(
      findings.filter((finding) => finding.startsWith('ERROR')),
      [...errors],
    );
  }
});

hostTest(
  'a load balancer on port 6443 of a VIP is in the way only of an API server that binds every address',
  async (t, node) => {
    const vip = '192.0.2.100';
    await node.sh(`ip address add ${vip}/32 dev lo`);
    await node.writeFile(
      '/root/haproxy.cfg',
      `listen api\n  maxconn 10\n  bind ${vip}:6443\n  bind ${vip}:2379\n  bind 127.0.0.1:2380\n`,
    );
    await node.sh('systemd-run --unit=balancer /usr/sbin/haproxy -db -n 10 -f /root/haproxy.cfg');
    await eventually(() => node.sh('ss -Hltn sport = :2380'), { what: 'HAProxy to listen' });
    const errorsWith = async (address?: string, etcd: object[] = []) => {
      const extraArgs = address ? [{ name: 'bind-address', value: address }] : [];
      await configure(node, { apiServer: { extraArgs }, etcd: { local: { extraArgs: etcd } } });
      return (await tkadmFindings(node)).findings.filter((finding) => finding.startsWith('ERROR'));
    };
    t.deepEqual(await errorsWith(node.ipv4), []);
    t.deepEqual(await errorsWith(), ['ERROR Port-6443']);
    const everywhere = [{ name: 'listen-client-urls', value: 'https://0.0.0.0:2379' }];
    t.deepEqual(await errorsWith(vip, everywhere), ['ERROR Port-6443', 'ERROR Port-2379']);
    await node.sh(`systemctl stop balancer; ip address del ${vip}/32 dev lo`);
  },
);

hostTest('from 1.35, a containerd before 2.0 gets a warning', async (t, node) => {
  await configure(node, { kubernetesVersion: 'v1.35.0' }, { imagePullPolicy: 'Never' });
  const isOld = / v?1\.\d+\./.test(await node.sh('containerd --version'));
  t.is((await tkadmFindings(node)).findings.includes('WARNING ContainerRuntimeVersion'), isOld);
});

hostTest('a read-only or full /etc/kubernetes is named as such, as kubeadm names it', async (t, node) => {
  await configure(node, {});
  for (const [options, cause] of [
    ['ro', /read-only file system/],
    ['nr_inodes=1', /no space left on device/],
  ] as const) {
    await node.sh(`mkdir -p /etc/kubernetes; mount -t tmpfs -o ${options} none /etc/kubernetes`);
    for (const program of ['kubeadm', 'tkadm']) {
      const { code, stderr } = await node.exec([program, 'init', '--config=/root/config.yaml']);
      t.is(code, 1, stderr);
      t.regex(stderr, cause);
    }
    await node.sh('umount /etc/kubernetes');
  }
});

hostTest('many faults at once get the names, levels and order that kubeadm gives them', async (t, node) => {
  await serve(node, 'squatter', 6443, '');
  // kubeadm asks the kubelet on the PATH, and tkadm the one that the service starts.
  const oldKubelet = '/etc/systemd/system/kubelet.service.d/99-old.conf';
  await node.writeFile(oldKubelet, '[Service]\nExecStart=\nExecStart=/root/bin/kubelet\n');
  await node.sh(`
    mkdir -p /etc/kubernetes/manifests /var/lib/etcd/member
    touch /etc/kubernetes/manifests/etcd.yaml /etc/kubernetes/manifests/kube-vip.yaml
    echo 0 >/proc/sys/net/ipv4/ip_forward
    echo 0 >/proc/sys/net/ipv6/conf/default/forwarding
    systemctl disable kubelet
    mkdir /root/bin
    printf '#!/bin/sh\\necho Kubernetes v1.30.0\\n' >/root/bin/kubelet
    chmod +x /root/bin/kubelet
    ln -s "$(command -v systemctl)" "$(command -v uname)" /opt/bin/node /opt/bin/kubeadm /root/bin`);
  await configure(node, { networking: { podSubnet: '10.244.0.0/16,fd00:244::/56' } }, { name: 'nowhere.invalid' });
  const env = { ...PROXY, PATH: '/root/bin' };

  const { findings, text } = await tkadmFindings(node, env);
  t.deepEqual(findings, kubeadmFindings((await node.exec(['kubeadm', ...PREFLIGHT], { env })).stderr));
  t.true(findings.length >= 13, findings.join());
  t.regex(text, /held by node \(process \d+\)/);
  t.notRegex(text, /hunter2/);

  const command = ['/opt/bin/tkadm', ...PREFLIGHT];
  const failed = await node.exec(command, { env });
  t.is(failed.code, 2);
  const [ignore = ''] = /--ignore-preflight-errors=\S+/.exec(failed.stderr) ?? [];
  t.is((await node.exec([...command, ignore], { env })).code, 0);
  await node.run(['rm', oldKubelet]);
});

hostTest('a runtime that is stopped fails CRI, and `tkadm prepare` mends each check that names it', async (t, node) => {
  await node.run(['systemctl', 'stop', 'containerd']);
  const { findings, text } = await tkadmFindings(node);
  t.true(findings.includes('ERROR CRI'));
  t.regex(text, /Cannot reach the container runtime at unix:.*containerd\.sock/);

  const naming = (found: string): string[] =>
    JSON.parse(found).flatMap(({ subject, hint }) => (hint?.includes('`tkadm prepare') ? [subject] : []));
  t.true(naming(text).length >= 3, text);
  await node.tkadm('prepare', '--yes', '--config=/root/config.yaml');
  t.deepEqual(naming((await tkadmFindings(node)).text), []);
});
