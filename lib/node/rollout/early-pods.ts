// A kubelet that has not reached its API server yet starts static pods, but does not stop one whose manifest has
// changed or gone. The old pod keeps the ports that the new one needs, so tkadm ends it.

import type { PhaseContext } from '../../engine/phase.js';
import { COMPONENT_NAMES } from '../../model/components/catalog.js';
import { manifestPath } from '../../model/paths.js';
import type { Sandbox } from '../../ports/cri/runtime.js';
import { newestContainer, SYSTEM_PODS, unlessRuntimeIsDown } from '../diagnosis/static-pods.js';
import { endPods, killContainer } from './end-pods.js';
import { startKubeletService, stopKubelet, wakeKubelet } from './kubelet-service.js';

/** After this long, an API server pauses between its tries for longer than a new one takes to start. */
const LONG_PAUSES_AFTER = 5_000;

export function runsPods({ host, executor }: PhaseContext): boolean {
  return executor.kind === 'static-pod' && host.locate('/') === '/';
}

/** Ends the control plane that runs under this node name, and leaves the kubelet stopped. */
export async function endControlPlanePods(context: PhaseContext, nodeName: string | undefined): Promise<void> {
  if (!runsPods(context)) return;
  await stopKubelet(context.host);
  const pods = await systemPods(context).catch(unlessRuntimeIsDown);
  for (const name of COMPONENT_NAMES) await endPods(context, named(pods, name, nodeName));
}

/** Ends the control plane if a manifest is newer than its pod. Another timeout or version of tkadm can cause that. */
export async function endOutdatedPods(context: PhaseContext): Promise<void> {
  const { config, host } = context;
  if (!runsPods(context)) return;
  const pods = await systemPods(context).catch(unlessRuntimeIsDown);
  for (const name of COMPONENT_NAMES) {
    const { modifiedAt = 0 } = (await host.stat(manifestPath(name))) ?? {};
    if (named(pods, name, config.node.name).some(({ state, createdAt }) => state === 'ready' && modifiedAt > createdAt))
      return endControlPlanePods(context, config.node.name);
  }
}

/** When it returns, nothing writes to etcd's data folder any more. */
export async function stopEtcd(context: PhaseContext): Promise<void> {
  await context.executor.remove('etcd');
  await startKubeletService(context.host);
  await endPods(context, await etcdPods(context));
}

/** Writes etcd's manifest. If that changes an earlier manifest, it ends the earlier pod. */
export async function replacingEtcdPod(context: PhaseContext, write: () => Promise<void>): Promise<void> {
  const { host } = context;
  const before = await host.readText(manifestPath('etcd'));
  if (before === undefined) return write();
  const pods = await etcdPods(context);
  await write();
  if ((await host.readText(manifestPath('etcd'))) === before) return;
  await startKubeletService(host);
  await endPods(context, pods);
}

/** While this node waited to join etcd, its API server tried etcd with ever longer pauses. A new one tries at once. */
export async function wakeApiServer(context: PhaseContext): Promise<void> {
  const { config, host, clock } = context;
  const containers = await host.runtime(config.node.criSocket).containers(SYSTEM_PODS);
  const container = newestContainer(containers, 'kube-apiserver', config.node.name);
  if (!container) return;
  if (container.state !== 'exited') {
    if (clock.now().getTime() - container.createdAt < LONG_PAUSES_AFTER) return;
    await killContainer(context, container);
  }
  // The kubelet backs off after a container's second exit.
  if (container.attempt > 0) await wakeKubelet(host);
}

function systemPods({ config, host }: PhaseContext): Promise<Sandbox[]> {
  return host.runtime(config.node.criSocket).sandboxes(SYSTEM_PODS);
}

async function etcdPods(context: PhaseContext): Promise<Sandbox[]> {
  return named(await systemPods(context), 'etcd', context.config.node.name);
}

function named(pods: readonly Sandbox[], component: string, nodeName: string | undefined): Sandbox[] {
  return pods.filter(({ name }) => name === `${component}-${nodeName}`);
}
