import type { Phase } from '../../lib/engine/phase.js';
import { coreDns } from './coredns.js';
import { kubeProxy } from './kube-proxy.js';

export { coreDns, coreDnsObjects } from './coredns.js';
export { kubeProxy, kubeProxyObjects } from './kube-proxy.js';

/** Installs CoreDNS and kube-proxy. */
export const addon: Phase = {
  name: 'addon',
  summary: 'Install the addons',
  children: [coreDns, kubeProxy],
};
