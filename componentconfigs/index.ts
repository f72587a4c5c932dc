export {
  type ComponentConfig,
  type ComponentConfigDefinition,
  defineComponentConfig,
  type FetchOptions,
  type FetchResult,
} from './handler.js';
export { fetchKubeProxyConfig, kubeProxyConfig } from './kube-proxy.js';
export { fetchKubeletConfig, kubeletConfig } from './kubelet.js';
