// The kubeconfigs of a control plane.

import { controlPlaneUrl, featureGate, localApiUrl } from '../config/derived.js';
import type { ResolvedConfig } from '../config/resolved.js';
import type { KubeconfigName } from '../paths.js';
import { ADMIN_GROUP, clientIdentity, type LeafSpec } from './certificates.js';

export interface KubeconfigSpec extends Pick<LeafSpec, 'purpose' | 'subjectVaries' | 'identity'> {
  readonly name: KubeconfigName;
  /** A joining node gets it in another way, or not at all. */
  readonly onlyOnInit?: boolean;
  server(config: ResolvedConfig): string;
}

export const KUBECONFIGS: readonly KubeconfigSpec[] = [
  {
    name: 'admin',
    purpose: "the administrator's kubeconfig",
    identity: () => clientIdentity('kubernetes-admin', [ADMIN_GROUP]),
    server: controlPlaneUrl,
  },
  {
    name: 'super-admin',
    purpose: 'the emergency kubeconfig that bypasses RBAC',
    onlyOnInit: true,
    identity: () => clientIdentity('kubernetes-super-admin', ['system:masters']),
    server: controlPlaneUrl,
  },
  {
    name: 'kubelet',
    purpose: "the kubelet's first kubeconfig",
    onlyOnInit: true,
    subjectVaries: true,
    identity: ({ node }) => clientIdentity(`system:node:${node.name}`, ['system:nodes']),
    server: (config) =>
      featureGate(config.cluster, 'ControlPlaneKubeletLocalMode') ? localApiUrl(config) : controlPlaneUrl(config),
  },
  {
    name: 'controller-manager',
    purpose: "the controller manager's kubeconfig",
    identity: () => clientIdentity('system:kube-controller-manager'),
    server: localApiUrl,
  },
  {
    name: 'scheduler',
    purpose: "the scheduler's kubeconfig",
    identity: () => clientIdentity('system:kube-scheduler'),
    server: localApiUrl,
  },
];

/** Those that this node writes for itself. */
export function kubeconfigsFor({ node }: ResolvedConfig): KubeconfigSpec[] {
  return KUBECONFIGS.filter(({ onlyOnInit }) => !(onlyOnInit && node.join));
}
