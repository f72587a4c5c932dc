import type { PhaseContext } from '../../../lib/engine/phase.js';
import type { Workflow } from '../../../lib/engine/workflow.js';
import { kubeconfigPath } from '../../../lib/model/paths.js';
import { joinSettings } from '../../../lib/node/join/settings.js';
import { checkEtcd } from '../../join/check-etcd.js';
import { controlPlaneJoin, controlPlanePrepare, etcdJoin, preflight } from '../../join/control-plane.js';
import { joinKubeletStart } from '../../join/kubelet-start.js';
import { kubeletWaitBootstrap } from '../../join/kubelet-wait-bootstrap.js';
import { waitControlPlane } from '../../wait-control-plane.js';
import { adminText } from '../shared/admin-text.js';
import { builtIn } from '../shared/built-in.js';
import type { PhasePaths } from '../shared/paths.js';
import { checkOwnFile } from './own-file.js';
import { prepareJoin } from './prepare.js';

/** What join returns. */
export interface JoinResult {
  readonly nodeName: string;
  readonly role: 'control-plane' | 'worker';
  /** The cluster's URL. */
  readonly server: string;
  /** The path of admin.conf on a control plane, and of kubelet.conf on a worker. */
  readonly kubeconfig: string;
  /** On a control plane, the text of admin.conf. It holds a key. */
  readonly kubeconfigText?: string;
}

/** Joins this host to a cluster. It returns once the Node exists, and on a control plane once that is healthy. */
export const join: Workflow<JoinResult, PhasePaths['join']> = builtIn({
  name: 'join',
  phases: [
    preflight,
    checkEtcd,
    controlPlanePrepare,
    joinKubeletStart,
    etcdJoin,
    kubeletWaitBootstrap,
    controlPlaneJoin,
    waitControlPlane,
  ],
  runSettings: (config) => config.join,
  planned: async (context) => void (await checkOwnFile(context, 'join')),
  prepare: prepareJoin,
  async result(context: PhaseContext): Promise<JoinResult> {
    const { name } = context.config.node;
    const role = context.config.node.role === 'worker' ? 'worker' : 'control-plane';
    const kubeconfig = context.host.locate(kubeconfigPath(role === 'worker' ? 'kubelet' : 'admin'));
    const { server } = joinSettings(context).discovered.cluster;
    return { nodeName: name, role, server, kubeconfig, kubeconfigText: await adminText(context) };
  },
});
