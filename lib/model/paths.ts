// Where kubeadm keeps a node's files.

export const KUBERNETES_DIRECTORY = '/etc/kubernetes';
export const MANIFESTS_DIRECTORY = '/etc/kubernetes/manifests';
/** tkadm's own files. */
export const TKADM_DIRECTORY = '/etc/kubernetes/tkadm';
/** The kubeconfigs of callers' own components. */
export const OWN_KUBECONFIGS_DIRECTORY = '/etc/kubernetes/tkadm/kubeconfigs';
/** Where kubeadm keeps its backups, and what `reset --cleanup-tmp-dir` empties. */
export const TMP_DIRECTORY = '/etc/kubernetes/tmp';
/** Copies of the files whose edits were overwritten. */
export const REPLACED_DIRECTORY = '/etc/kubernetes/tmp/tkadm-replaced';
export const KUBELET_DIRECTORY = '/var/lib/kubelet';
export const KUBELET_CONFIG = '/var/lib/kubelet/config.yaml';
export const KUBELET_INSTANCE_CONFIG = '/var/lib/kubelet/instance-config.yaml';
export const KUBELET_FLAGS = '/var/lib/kubelet/kubeadm-flags.env';

export type KubeconfigName =
  'admin' | 'super-admin' | 'kubelet' | 'bootstrap-kubelet' | 'controller-manager' | 'scheduler';

export function kubeconfigPath(name: KubeconfigName | (string & {}), directory: string = KUBERNETES_DIRECTORY): string {
  return `${directory}/${name}.conf`;
}

export function manifestPath(component: string): string {
  return `${MANIFESTS_DIRECTORY}/${component}.yaml`;
}

/** The name of etcd's manifest while its data is deleted. The kubelet ignores it, and a later run still finds the folder. */
export const RETIRED_ETCD = '.etcd-retired';
