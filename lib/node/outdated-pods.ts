import { SYSTEM_PODS, unlessRuntimeIsDown } from '../diagnosis/static-pods.js';
import { CONTROL_PLANE_PODS } from '../diagnosis/wait.js';
import type { PhaseContext } from '../workflow/phase.js';

/**
 * Ends the pods that an unfinished run started with another config. A kubelet that has never reached its API server
 * would leave them running, on the ports that the corrected ones need. The kubelet stays stopped until its phase.
 */
export async function endOutdatedPods({ config, host, executor }: PhaseContext, earlierName: string): Promise<void> {
  if (executor.kind !== 'static-pod' || host.locate('/') !== '/') return;
  await host.services.stop('kubelet');
  const runtime = host.runtime(config.node.criSocket);
  const names = CONTROL_PLANE_PODS.map((component) => `${component}-${earlierName}`);
  for (const pod of await runtime.sandboxes(SYSTEM_PODS).catch(unlessRuntimeIsDown)) {
    if (!names.includes(pod.name)) continue;
    await runtime.stopSandbox(pod);
    await runtime.removeSandbox(pod);
  }
}
