import { programPath, type TestHost } from '../hosts/index.js';
import { onHost } from '../hosts/places.js';
import { copyFiles } from './hosts.js';

const PKI = '/etc/kubernetes/pki';
const CLIENT_FILES = {
  caFile: `${PKI}/etcd/ca.crt`,
  certFile: `${PKI}/apiserver-etcd-client.crt`,
  keyFile: `${PKI}/apiserver-etcd-client.key`,
};

/** Runs an etcd that no kubelet manages, gives a control plane its credentials, and returns `etcd.external`. */
export async function startExternalEtcd(host: TestHost, controlPlane: TestHost) {
  for (const name of ['etcd-ca', 'etcd-server', 'apiserver-etcd-client'])
    await host.tkadm('init', 'phase', 'certs', name);
  const url = `https://${host.ipv4}:2379`;
  const tls = `--cert-file=${PKI}/etcd/server.crt --key-file=${PKI}/etcd/server.key --trusted-ca-file=${PKI}/etcd/ca.crt`;
  await host.sh(
    `systemd-run ${onHost(await programPath('etcd'))} --data-dir=/root/etcd --listen-client-urls=${url} --advertise-client-urls=${url} --client-cert-auth ${tls}`,
  );
  await copyFiles(host, controlPlane, Object.values(CLIENT_FILES));
  return { endpoints: [url], ...CLIENT_FILES };
}
