import { isRecord, valueAt } from '../../base/yaml/value.js';
import type { KubeconfigCluster, KubeconfigEntry, KubeconfigUser } from '../../model/kubeconfig/document.js';

const EXTENSION = 'client.authentication.k8s.io/exec';
const CLUSTER_FIELDS = [
  'server',
  'tls-server-name',
  'insecure-skip-tls-verify',
  'certificate-authority-data',
  'proxy-url',
  'disable-compression',
];

/**
 * The entry's user, whose credential plugin is given `KUBERNETES_EXEC_INFO` as by kubectl. Plugins read in it which
 * version of the API to answer in, and some refuse to run without it.
 */
export function withExecInfo({ cluster, user }: KubeconfigEntry): KubeconfigUser {
  const { exec } = user;
  if (!isRecord(exec)) return user;
  // The plugin's input is never the terminal.
  const spec = { cluster: exec.provideClusterInfo ? clusterInfo(cluster) : undefined, interactive: false };
  const value = JSON.stringify({ kind: 'ExecCredential', apiVersion: exec.apiVersion, spec });
  const env = [...(Array.isArray(exec.env) ? exec.env : []), { name: 'KUBERNETES_EXEC_INFO', value }];
  return { ...user, exec: { ...exec, env } };
}

function clusterInfo(cluster: KubeconfigCluster): object {
  const extensions = valueAt(cluster, ['extensions']);
  const own = Array.isArray(extensions)
    ? extensions.find((entry) => valueAt(entry, ['name']) === EXTENSION)
    : undefined;
  const fields = Object.entries(cluster).filter(([name, value]) => CLUSTER_FIELDS.includes(name) && value);
  return { ...Object.fromEntries(fields), config: valueAt(own, ['extension']) ?? null };
}
