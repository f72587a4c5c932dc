import { createPrivateKey, X509Certificate } from 'node:crypto';
import { issueCertificate } from '../../lib/model/pki/issue.js';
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
export async function startExternalEtcd(host: TestHost, controlPlane: TestHost, { isServerOnly = false } = {}) {
  for (const name of ['etcd-ca', 'etcd-server', 'apiserver-etcd-client'])
    await host.tkadm('init', 'phase', 'certs', name);
  if (isServerOnly) await dropClientAuth(host);
  const url = `https://${host.ipv4}:2379`;
  const tls = `--cert-file=${PKI}/etcd/server.crt --key-file=${PKI}/etcd/server.key --trusted-ca-file=${PKI}/etcd/ca.crt`;
  await host.sh(
    `systemd-run ${onHost(await programPath('etcd'))} --data-dir=/root/etcd --listen-client-urls=${url} --advertise-client-urls=${url} --client-cert-auth ${tls}`,
  );
  await copyFiles(host, controlPlane, Object.values(CLIENT_FILES));
  return { endpoints: [url], ...CLIENT_FILES };
}

async function dropClientAuth(host: TestHost): Promise<void> {
  const read = (name: string) => host.readFile(`${PKI}/etcd/${name}`);
  const signer = {
    certificate: new X509Certificate(await read('ca.crt')),
    key: createPrivateKey(await read('ca.key')),
  };
  const identity = { commonName: 'etcd', addresses: [host.ipv4], usages: ['server'] } as const;
  const terms = { key: createPrivateKey(await read('server.key')), now: new Date(), lifetime: 3_600_000 };
  await host.writeFile(`${PKI}/etcd/server.crt`, issueCertificate(identity, signer, terms).toString());
}
