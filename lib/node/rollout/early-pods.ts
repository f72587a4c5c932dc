// A kubelet that has not reached its API server yet starts static pods, but never stops one whose manifest has
// changed or gone, and starts no other in its place. These do that for it.

import type { PhaseContext } from '../../engine/phase.js';
import { manifestPath } from '../../model/paths.js';
import type { Sandbox } from '../../ports/cri/runtime.js';
import { newestContainer, SYSTEM_PODS } from '../diagnosis/static-pods.js';

/** By now an API server's pauses between tries are longer than it takes to start. */
const LONG_PAUSES_AFTER = 8_000;

async function etcdPods({ config: { node }, host }: PhaseContext): Promise<Sandbox[]> {
  const sandboxes = await host.runtime(node.criSocket).sandboxes(SYSTEM_PODS);
  return sandboxes.filter(({ name }) => name === `etcd-${node.name}`);
}

async function removePods({ config, host }: PhaseContext, pods: readonly Sandbox[]): Promise<void> {
  const runtime = host.runtime(config.node.criSocket);
  for (const pod of pods) {
    await runtime.stopSandbox(pod);
    await runtime.removeSandbox(pod);
  }
}

/** When it returns, nothing writes to etcd's data folder any more. */
export async function stopEtcd(context: PhaseContext): Promise<void> {
  await context.executor.remove('etcd');
  await context.host.services.restart('kubelet');
  await removePods(context, await etcdPods(context));
}

/** Writes etcd's manifest, and ends the pod of an earlier one that differs. */
export async function replacingEtcdPod(context: PhaseContext, write: () => Promise<void>): Promise<void> {
  const { host } = context;
  const before = await host.readText(manifestPath('etcd'));
  if (before === undefined) return write();
  const pods = await etcdPods(context);
  await write();
  if ((await host.readText(manifestPath('etcd'))) === before) return;
  await host.services.restart('kubelet');
  await removePods(context, pods);
}

/** While this node waited its turn, its API server tried etcd with ever longer pauses. A new one tries at once. */
export async function wakeApiServer({ config: { node }, host, clock }: PhaseContext): Promise<void> {
  const runtime = host.runtime(node.criSocket);
  const container = newestContainer(await runtime.containers(SYSTEM_PODS), 'kube-apiserver', node.name);
  if (!container) return;
  if (container.state !== 'exited') {
    if (clock.now().getTime() - container.createdAt < LONG_PAUSES_AFTER) return;
    await runtime.stopContainer(container);
  }
  // After a second exit the kubelet backs off, which starting it again clears.
  if (container.attempt > 0) await host.services.restart('kubelet', { reload: false });
}
