import type { Workflow } from '../../lib/engine/workflow.js';
import { addon } from '../addon/index.js';
import { bootstrapToken } from '../bootstrap-token.js';
import { certs } from '../certs/index.js';
import { controlPlane } from '../control-plane.js';
import { etcd } from '../etcd.js';
import { kubeconfig } from '../kubeconfig/index.js';
import { kubeletFinalize } from '../kubelet-finalize.js';
import { kubeletStart } from '../kubelet-start.js';
import { markControlPlane } from '../mark-control-plane.js';
import { preflight } from '../preflight.js';
import { showJoinCommand } from '../show-join-command.js';
import { uploadCerts } from '../upload-certs.js';
import { uploadConfig } from '../upload-config.js';
import { waitControlPlane } from '../wait-control-plane.js';
import { type InitResult, initResult, prepareInit } from './init/prepare.js';
import { prepareProcesses } from './init/processes.js';
import { builtIn } from './shared/built-in.js';
import type { PhasePaths } from './shared/paths.js';

/** Makes this host the first control plane of a new cluster. It returns once the API is ready and the addons exist. */
export const init: Workflow<InitResult, PhasePaths['init']> = builtIn({
  name: 'init',
  phases: [
    preflight,
    certs,
    kubeconfig,
    etcd,
    controlPlane,
    kubeletStart,
    waitControlPlane,
    uploadConfig,
    uploadCerts,
    markControlPlane,
    bootstrapToken,
    kubeletFinalize,
    addon,
    showJoinCommand,
  ],
  runSettings: (config) => config.init,
  planned: async (context, own) => (await import('./planned/choose.js')).choosePlanned(context, own),
  prepare: prepareInit,
  prepareProcesses,
  result: initResult,
});
