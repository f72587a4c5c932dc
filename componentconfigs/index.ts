export type { KubeProxyConfiguration } from '../lib/model/schema/generated/kube-proxy.js';
export type { KubeletConfiguration } from '../lib/model/schema/generated/kubelet.js';
export {
  type ComponentConfig,
  type ComponentConfigDefinition,
  defineComponentConfig,
  type FetchOptions,
  type FetchResult,
} from './handler.js';
export { fetchKubeProxyConfig, kubeProxyConfig } from './kube-proxy.js';
export { fetchKubeletConfig, kubeletConfig } from './kubelet.js';
