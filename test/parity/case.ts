import { KUBERNETES_VERSION } from '../hosts/index.js';

export const CONFIG_PATH = '/srv/input/config.yaml';
export const PATCHES_DIRECTORY = '/srv/input/patches';
/** Cases that move files out of their usual folders move them here. */
export const OTHER_DIRECTORY = '/srv/output';

type Document = Record<string, unknown>;

/** What both tools are given. */
export interface ParityCase {
  readonly title: string;
  /** A file's text, or its documents. */
  readonly config: string | readonly Document[];
  /** By file name. */
  readonly patches?: Readonly<Record<string, unknown>>;
  readonly env?: Record<string, string>;
}

export function initDocument(fields: Document): Document {
  return { apiVersion: 'kubeadm.k8s.io/v1beta4', kind: 'InitConfiguration', ...fields };
}

/** With the keys that are quickest to make, unless the fields say otherwise. */
export function clusterDocument(fields: Document = {}): Document {
  const basics = { kubernetesVersion: `v${KUBERNETES_VERSION}`, encryptionAlgorithm: 'ECDSA-P256' };
  return { apiVersion: 'kubeadm.k8s.io/v1beta4', kind: 'ClusterConfiguration', ...basics, ...fields };
}

export function kubeletDocument(fields: Document): Document {
  return { apiVersion: 'kubelet.config.k8s.io/v1beta1', kind: 'KubeletConfiguration', ...fields };
}

export function kubeProxyDocument(fields: Document): Document {
  return { apiVersion: 'kubeproxy.config.k8s.io/v1alpha1', kind: 'KubeProxyConfiguration', ...fields };
}

/** `extraArgs` from `name=value` texts. */
export function flags(...texts: string[]): { name: string; value: string }[] {
  return texts.map((text) => ({ name: text.slice(0, text.indexOf('=')), value: text.slice(text.indexOf('=') + 1) }));
}
