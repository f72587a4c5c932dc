// Every pod and container that tkadm ends goes through this file.

import { tryParseDuration } from '../../base/time/duration.js';
import type { PhaseContext } from '../../engine/phase.js';
import { podFlag } from '../../model/components/pods.js';
import type { Container, ContainerRuntime, Sandbox } from '../../ports/cri/runtime.js';
import { readManifest } from '../../ports/files/manifests.js';
import type { NodeOnHost } from '../diagnosis/kubelet.js';

/** Time to finish the requests in flight. An API server would spend the kubelet's whole 30 s on its watches. */
const API_SERVER_GRACE = 2_000;
/** The other components exit well within this time. etcd first hands over its leadership. */
const GRACE = 15_000;

/** Kills and removes these pods, one after the other, with all their containers. */
export async function endPods(context: NodeOnHost, pods: readonly Sandbox[]): Promise<void> {
  const runtime = runtimeOf(context);
  for (const pod of pods) {
    await runtime.stopSandbox(pod);
    await runtime.removeSandbox(pod);
  }
}

/** Stops the containers that are running, and gives each the time that it needs to shut down. */
export async function stopGently(context: NodeOnHost, containers: readonly Container[]): Promise<void> {
  for (const container of containers.filter(({ state }) => state === 'running')) {
    await runtimeOf(context).stopContainer(container, { grace: await graceOf(context, container.name) });
  }
}

/** Has the kubelet start a static pod that is not tkadm's anew. Nothing tells when such a pod is healthy, so it is not waited for. */
export async function restartOtherPod(context: NodeOnHost & Pick<PhaseContext, 'report'>, name: string): Promise<void> {
  context.report.info(`Restarting ${name}`, { topic: 'restarting', subject: name });
  const labels = { 'io.kubernetes.pod.name': `${name}-${context.config.node.name}` };
  await stopGently(context, await runtimeOf(context).containers(labels));
}

/** Stops a container at once. Use it only for one that is not serving yet. */
export function killContainer(context: NodeOnHost, container: Container): Promise<void> {
  return runtimeOf(context).stopContainer(container);
}

/** Removes stopped containers, so that the kubelet does not count them as crashes and back off. */
export async function forgetContainers(context: NodeOnHost, containers: readonly Container[]): Promise<void> {
  for (const container of containers) await runtimeOf(context).removeContainer(container);
}

function runtimeOf({ config, host }: NodeOnHost): ContainerRuntime {
  return host.runtime(config.node.criSocket);
}

async function graceOf({ host }: NodeOnHost, name: string): Promise<number> {
  if (name !== 'kube-apiserver') return GRACE;
  const pod = await readManifest(host, name);
  // These are how an operator asks for time to drain a load balancer, or to spread out reconnecting watches.
  const asked = ['shutdown-delay-duration', 'shutdown-watch-termination-grace-period'];
  return asked.reduce((sum, flag) => sum + (tryParseDuration(podFlag(pod, flag) ?? '') ?? 0), API_SERVER_GRACE);
}
