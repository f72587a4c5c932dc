import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import type { ExecutionContext } from 'ava';
import { run } from '../../../lib/index.js';
import { backup, controlPlane, etcd, kubeconfig, kubeletStart } from '../../../phases/index.js';
import { SELF_CONTAINED } from '../../support/scratch.js';
import { loopbackEtcd } from '../etcd/support.js';

/** What `backup` made of a `savedNode` with the key "kept" in etcd. Its keys were made for it, and open nothing. */
export const FORMAT_1 = resolve('test/fixtures/backups/format-1.backup');
export const PASSPHRASE = 'only for tests';

/** By their paths on the host. The API server sees /srv/api as /config. */
export const API_FILES = {
  '/srv/api/encryption.yaml': 'kind: EncryptionConfiguration\n',
  '/srv/api/admission.yaml': 'plugins:\n- name: A\n  path: webhook/a.yaml\n',
  '/srv/api/webhook/a.yaml': '{"kubeConfigFile": "/config/webhook/kubeconfig"}',
  '/srv/api/webhook/kubeconfig': 'users:\n- user:\n    client-key: a.key\n',
  '/srv/api/webhook/a.key': 'key',
};

/** A control plane's files under a root, with a real etcd on loopback and no API server. */
export async function savedNode(t: ExecutionContext) {
  const { root, first, etcdctl } = await loopbackEtcd(t);
  const extraArgs = [
    { name: 'encryption-provider-config', value: '/config/encryption.yaml' },
    { name: 'admission-control-config-file', value: '/config/admission.yaml' },
    { name: 'audit-log-path', value: '/config/audit.log' },
  ];
  const cluster = {
    ...SELF_CONTAINED.cluster,
    controlPlaneEndpoint: 'api.example.test',
    apiServer: { extraArgs, extraVolumes: [{ name: 'config', hostPath: '/srv/api', mountPath: '/config' }] },
    etcd: { local: { extraArgs: [{ name: 'advertise-client-urls', value: first.clientUrl }] } },
  };
  const nodeRegistration = { name: 'cp1', kubeletExtraArgs: [{ name: 'node-ip', value: '192.0.2.11' }] };
  const config = { cluster, init: { ...SELF_CONTAINED.init, nodeRegistration }, kubelet: { maxPods: 42 } };
  await run([kubeconfig, etcd, controlPlane, kubeletStart], { root, config });
  const put = async (path: string, text: string) => {
    await mkdir(dirname(root + path), { recursive: true });
    await writeFile(root + path, text);
  };
  const others = { '/srv/api/audit.log': 'log', '/srv/api/unrelated': 'x' };
  for (const [path, text] of Object.entries({ ...API_FILES, ...others })) await put(path, text);
  const manifest = '/etc/kubernetes/manifests/kube-apiserver.yaml';
  const written = await readFile(root + manifest, 'utf8');
  await put(manifest, written.replace(/^( +- )kube-apiserver$/m, '$&\n$1--by-hand=true'));
  return { root, config, etcdctl, put, save: (options = {}) => backup({ root, config, file: '/saved', ...options }) };
}
