// Every start and stop of the kubelet goes through this file.

import { KUBELET_CONFIG, KUBELET_DIRECTORY } from '../../model/paths.js';
import type { HostPort } from '../../ports/host/port.js';
import { ensureDropIn, lacksConfig } from '../kubelet/service.js';

/** A kubelet refuses to start if these files name other policies than its config does. */
const POLICY_CHECKPOINTS = ['cpu_manager_state', 'memory_manager_state'];

/** Starts or restarts the kubelet with this node's config. It adds the drop-in that passes the config, if needed. */
export async function startKubeletService(host: HostPort): Promise<void> {
  await ensureDropIn(host);
  await host.services.restart('kubelet');
}

/**
 * Restarts the kubelet and leaves its service as it is. A new kubelet reads its kubeconfig again and forgets its
 * back-offs, so it retries a crashed container or the API server at once.
 */
export function wakeKubelet(host: HostPort): Promise<void> {
  return host.services.restart('kubelet', { reload: false });
}

/** Stops the kubelet. Its pods keep running. */
export function stopKubelet(host: HostPort): Promise<void> {
  return host.services.stop('kubelet');
}

/** On a host that is not a node yet, stops a kubelet that ran without a config and removes its checkpoints. */
export async function clearStandaloneKubelet(host: HostPort): Promise<void> {
  if ((await host.stat(KUBELET_CONFIG)) || !(await lacksConfig(host))) return;
  await stopKubelet(host);
  for (const name of POLICY_CHECKPOINTS) await host.remove(`${KUBELET_DIRECTORY}/${name}`);
}
