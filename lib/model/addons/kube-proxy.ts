import type { KubernetesObject, V1Container, V1DaemonSet, V1EnvVar } from '@kubernetes/client-node';
import { componentImage } from '../components/images.js';
import type { ResolvedCluster } from '../config/resolved.js';
import { BOOTSTRAPPERS_GROUP, group, readAccess } from '../objects/rbac.js';
import { configMapRef, SYSTEM_NAMESPACE } from '../objects/refs.js';
import { addonIdentity } from './service-account.js';

const NAME = 'kube-proxy';
const CONFIG_DIRECTORY = '/var/lib/kube-proxy';
const IPTABLES_LOCK = '/run/xtables.lock';
const KERNEL_MODULES = '/lib/modules';

/** kube-proxy's ServiceAccount and its rights, and the right of joining nodes to read its config. */
export function kubeProxyRbac(): KubernetesObject[] {
  return [
    ...addonIdentity(NAME, { binding: 'kubeadm:node-proxier', role: 'system:node-proxier' }),
    ...readAccess(NAME, configMapRef(NAME), [group(BOOTSTRAPPERS_GROUP)]),
  ];
}

/** The DaemonSet, before any patches. */
export function kubeProxyDaemonSet(cluster: ResolvedCluster, proxyVariables: readonly V1EnvVar[]): V1DaemonSet {
  const labels = { 'k8s-app': NAME };
  const container: V1Container = {
    name: NAME,
    image: componentImage(cluster, NAME),
    imagePullPolicy: 'IfNotPresent',
    command: [
      '/usr/local/bin/kube-proxy',
      `--config=${CONFIG_DIRECTORY}/config.conf`,
      '--hostname-override=$(NODE_NAME)',
    ],
    env: [{ name: 'NODE_NAME', valueFrom: { fieldRef: { fieldPath: 'spec.nodeName' } } }, ...proxyVariables],
    securityContext: { privileged: true },
    volumeMounts: [
      { name: NAME, mountPath: CONFIG_DIRECTORY },
      { name: 'xtables-lock', mountPath: IPTABLES_LOCK },
      { name: 'lib-modules', mountPath: KERNEL_MODULES, readOnly: true },
    ],
  };
  return {
    apiVersion: 'apps/v1',
    kind: 'DaemonSet',
    metadata: { name: NAME, namespace: SYSTEM_NAMESPACE, labels },
    spec: {
      selector: { matchLabels: labels },
      updateStrategy: { type: 'RollingUpdate' },
      template: {
        metadata: { labels },
        spec: {
          serviceAccountName: NAME,
          priorityClassName: 'system-node-critical',
          hostNetwork: true,
          nodeSelector: { 'kubernetes.io/os': 'linux' },
          tolerations: [{ operator: 'Exists' }],
          containers: [container],
          volumes: [
            { name: NAME, configMap: { name: NAME } },
            { name: 'xtables-lock', hostPath: { path: IPTABLES_LOCK, type: 'FileOrCreate' } },
            { name: 'lib-modules', hostPath: { path: KERNEL_MODULES } },
          ],
        },
      },
    },
  };
}
