import { kubeconfigPath } from '../../lib/node/paths.js';
import type { PhaseContext } from '../../lib/workflow/phase.js';
import type { Workflow } from '../../lib/workflow/workflow.js';
import { joinPreflight } from '../preflight.js';
import { waitControlPlane } from '../wait-control-plane.js';
import { joinKubeletStart, joinSettings } from './kubelet-start.js';
import { kubeletWaitBootstrap } from './kubelet-wait-bootstrap.js';
import { prepareJoin } from './prepare.js';

/** What join returns. */
export interface JoinResult {
  readonly nodeName: string;
  readonly role: 'control-plane' | 'worker';
  /** The cluster's URL. */
  readonly server: string;
  /** The path of admin.conf on a control plane, and of kubelet.conf on a worker. */
  readonly kubeconfig: string;
}

/** Joins this host to a cluster. It returns once the Node exists. */
export const join: Workflow<JoinResult> = {
  name: 'join',
  phases: [joinPreflight, joinKubeletStart, kubeletWaitBootstrap, waitControlPlane],
  runSettings: (config) => config.join,
  prepare: prepareJoin,
  result(context: PhaseContext): JoinResult {
    const { name, role } = context.config.node;
    const kubeconfig = context.host.locate(kubeconfigPath(role === 'worker' ? 'kubelet' : 'admin'));
    return { nodeName: name, role, server: joinSettings(context).discovered.cluster.server, kubeconfig };
  },
};
