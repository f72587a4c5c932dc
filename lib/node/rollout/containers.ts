// The containers of this node's static pods.

import { tryParseDuration } from '../../base/time/duration.js';
import { podFlag } from '../../model/components/pods.js';
import type { Container, Labels } from '../../ports/cri/runtime.js';
import { readManifest } from '../../ports/files/manifests.js';
import type { NodeOnHost } from '../diagnosis/kubelet.js';
import { SYSTEM_PODS } from '../diagnosis/static-pods.js';
import type { RolloutContext } from './step.js';

/** Time to finish the requests in flight. An API server would spend the kubelet's whole 30 s on its watches. */
const API_SERVER_GRACE = 2_000;
/** The others exit by themselves well within this, etcd after handing over its leadership. */
const GRACE = 15_000;

function labelsOf({ config }: NodeOnHost, name: string): Labels {
  return { ...SYSTEM_PODS, 'io.kubernetes.pod.name': `${name}-${config.node.name}` };
}

/** A component's containers, newest first, without any that a patch has put beside them. */
export function containersOf(context: NodeOnHost, name: string): Promise<Container[]> {
  const labels = { ...labelsOf(context, name), 'io.kubernetes.container.name': name };
  return context.host.runtime(context.config.node.criSocket).containers(labels);
}

/** The UID of the last pod that the kubelet made for a component. It is a hash of the manifest. */
export async function newestPod(context: NodeOnHost, name: string): Promise<string | undefined> {
  return (await context.host.runtime(context.config.node.criSocket).sandboxes(labelsOf(context, name)))[0]?.uid;
}

/** Whether any pod of a component is up, old or new. */
export async function hasPod(context: NodeOnHost, name: string): Promise<boolean> {
  const sandboxes = await context.host.runtime(context.config.node.criSocket).sandboxes(labelsOf(context, name));
  return sandboxes.some(({ state }) => state === 'ready');
}

export function podOf({ labels }: Container): string | undefined {
  return labels['io.kubernetes.pod.uid'];
}

/** Stops those that run, each with the time that it needs. */
export async function stopGently(context: NodeOnHost, containers: readonly Container[]): Promise<void> {
  const runtime = context.host.runtime(context.config.node.criSocket);
  for (const container of containers.filter(({ state }) => state === 'running')) {
    await runtime.stopContainer(container, { grace: await graceOf(context, container.name) });
  }
}

async function graceOf({ host }: NodeOnHost, name: string): Promise<number> {
  if (name !== 'kube-apiserver') return GRACE;
  const pod = await readManifest(host, name);
  // These are how an operator asks for time to drain a load balancer, or to spread out reconnecting watches.
  const asked = ['shutdown-delay-duration', 'shutdown-watch-termination-grace-period'];
  return asked.reduce((sum, flag) => sum + (tryParseDuration(podFlag(pod, flag) ?? '') ?? 0), API_SERVER_GRACE);
}

/** Whether a component was started before one of these files was last written. */
export async function predates(context: RolloutContext, name: string, paths: readonly string[]): Promise<boolean> {
  const [newest] = await containersOf(context, name);
  const stats = await Promise.all(paths.map((path) => context.host.stat(path)));
  const now = context.clock.now().getTime();
  // A time in the future comes from a clock that has been set back since, and says nothing.
  const isLater = (time = 0): boolean => newest !== undefined && time > newest.createdAt && time <= now;
  return stats.some((stat) => isLater(stat?.modifiedAt));
}
