// A kubelet that has never reached its API server leaves a pod running when its manifest changes, on the ports that the
// new one needs. These end such pods for it, and leave it stopped.

import type { PhaseContext } from '../../engine/phase.js';
import { COMPONENT_NAMES } from '../../model/components/catalog.js';
import { manifestPath } from '../../model/paths.js';
import type { Sandbox } from '../../ports/cri/runtime.js';
import { SYSTEM_PODS, unlessRuntimeIsDown } from '../diagnosis/static-pods.js';

export function runsPods({ host, executor }: PhaseContext): boolean {
  return executor.kind === 'static-pod' && host.locate('/') === '/';
}

/** Ends the control plane that runs under this node name. */
export async function endControlPlanePods(context: PhaseContext, nodeName: string | undefined): Promise<void> {
  if (!runsPods(context)) return;
  await context.host.services.stop('kubelet');
  const runtime = context.host.runtime(context.config.node.criSocket);
  for (const { pod } of await controlPlanePods(context, nodeName)) {
    await runtime.stopSandbox(pod);
    await runtime.removeSandbox(pod);
  }
}

/** Ends the control plane if a manifest is newer than its pod, which takes no more than another timeout or tkadm. */
export async function endOutdatedPods(context: PhaseContext): Promise<void> {
  const { config, host } = context;
  if (!runsPods(context)) return;
  for (const { component, pod } of await controlPlanePods(context, config.node.name)) {
    const { modifiedAt = 0 } = (await host.stat(manifestPath(component))) ?? {};
    if (pod.state === 'ready' && modifiedAt > pod.createdAt) return endControlPlanePods(context, config.node.name);
  }
}

async function controlPlanePods(
  { config, host }: PhaseContext,
  nodeName: string | undefined,
): Promise<{ component: string; pod: Sandbox }[]> {
  const pods = await host.runtime(config.node.criSocket).sandboxes(SYSTEM_PODS).catch(unlessRuntimeIsDown);
  return COMPONENT_NAMES.flatMap((component) =>
    pods.filter(({ name }) => name === `${component}-${nodeName}`).map((pod) => ({ component, pod })),
  );
}
