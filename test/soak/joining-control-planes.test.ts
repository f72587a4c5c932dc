import { controlPlaneArguments, eventually, hostTest, KUBERNETES_VERSION, type TestHost } from '../hosts/index.js';
import { etcdHealth } from '../support/control-planes.js';
import { startExternalEtcd } from '../support/external-etcd.js';
import { writeConfig } from '../support/hosts.js';

/** The first patch of 1.34 whose kubeadm gives the kubelet client a binding in place of the admin group. */
const WITH_BINDING = 'v1.34.8';
const BINDING = ['clusterrolebinding', 'kubeadm:apiserver-kubelet-client'];

async function retagImages(host: TestHost): Promise<void> {
  for (const name of ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler', 'kube-proxy']) {
    const image = `registry.k8s.io/${name}`;
    await host.sh(`ctr -n k8s.io images tag ${image}:v${KUBERNETES_VERSION} ${image}:${WITH_BINDING}`);
  }
}

hostTest("a control plane that joins an older kubeadm's cluster can read logs from kubelets", async (t, lab) => {
  const { cp1, cp2 } = await lab.up({ cp1: 11, cp2: 12 });
  for (const host of [cp1, cp2]) await retagImages(host);
  const flags = [`--kubernetes-version=${WITH_BINDING}`, `--control-plane-endpoint=${cp1.ipv4}`, '--upload-certs'];
  const printed = await cp1.kubeadm('init', ...flags);
  t.is(await cp1.kubectl('get', ...BINDING, '--ignore-not-found'), '');
  await cp2.tkadm(...controlPlaneArguments(printed));
  const logs = () => cp2.kubectl(`--server=https://${cp2.ipv4}:6443`, 'logs', '-n=kube-system', 'etcd-cp1', '--tail=1');
  t.not(await logs(), '');

  // A node that joined without the binding is mended by `upgrade node`.
  await cp1.kubectl('delete', ...BINDING);
  await cp2.sh('systemctl restart kubelet');
  await cp1.sh('systemctl restart kubelet');
  await eventually(
    () =>
      logs().then(
        () => false,
        ({ message }) => /Forbidden/.test(message),
      ),
    { what: 'the kubelet to refuse' },
  );
  await cp2.tkadm('upgrade', 'node', 'phase', 'post-upgrade');
  t.truthy(await eventually(logs, { what: 'the logs', timeout: 60_000 }));
});

hostTest('a control plane joins an external etcd without clientAuth, once it can reach it', async (t, lab) => {
  const { db, cp1, cp2 } = await lab.up({ db: 31, cp1: 11, cp2: 12 });
  const external = await startExternalEtcd(db, cp1, { isServerOnly: true });
  const config = await writeConfig(cp1, {
    ClusterConfiguration: { controlPlaneEndpoint: cp1.ipv4, etcd: { external } },
  });
  const printed = await cp1.tkadm(
    'init',
    '--config',
    config,
    '--upload-certs',
    '--ignore-preflight-errors=ExternalEtcdVersion',
  );

  const block = `OUTPUT -p tcp -d ${db.ipv4} --dport 2379 -j DROP`;
  await cp2.sh(`iptables -A ${block}`);
  const joining = cp2.exec(['tkadm', ...controlPlaneArguments(printed)]);
  await cp2.sh(`sleep 30; iptables -D ${block}`);
  const { code, stdout, stderr } = await joining;
  t.is(code, 0, stderr);
  t.regex(stdout + stderr, /no member answers/);
  t.notRegex(stderr, /was not checked/);
  t.like(await etcdHealth(cp2), { hasQuorum: true, members: [{ isHealthy: true }] });
  await cp2.tkadm('etcd', 'defrag');
  t.regex((await cp2.exec(['tkadm', 'status'])).stdout, /^etcd members +ok/m);
});

hostTest('a control plane joins after admin.conf is revoked, and does not give its rights back', async (t, lab) => {
  const { cp1, cp2 } = await lab.up({ cp1: 11, cp2: 12 });
  const printed = await cp1.tkadm('init', `--control-plane-endpoint=${cp1.ipv4}`, '--upload-certs');
  await cp1.kubectl('delete', 'clusterrolebinding/kubeadm:cluster-admins');
  await cp2.tkadm(...controlPlaneArguments(printed));
  const asSuperAdmin = '--kubeconfig=/etc/kubernetes/super-admin.conf';
  t.regex(await cp1.kubectl(asSuperAdmin, 'get', 'nodes', '--selector=node-role.kubernetes.io/control-plane'), /cp2/);
  t.regex((await cp2.exec(['kubectl', '--kubeconfig=/etc/kubernetes/admin.conf', 'get', 'nodes'])).stderr, /Forbidden/);
});
