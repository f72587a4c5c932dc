// The containers of this node's static pods.

import type { Container, Labels } from '../../ports/cri/runtime.js';

import type { NodeOnHost } from '../diagnosis/kubelet.js';
import { SYSTEM_PODS } from '../diagnosis/static-pods.js';
import type { RolloutContext } from './step.js';

/** A remote host's clock may be this far ahead of the one that this program reads. */
const MOST_SKEW = 130_000;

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

/** Whether a component was started before one of these files was last written. */
export async function predates(context: RolloutContext, name: string, paths: readonly string[]): Promise<boolean> {
  const [newest] = await containersOf(context, name);
  const stats = await Promise.all(paths.map((path) => context.host.stat(path)));
  const now = context.clock.now().getTime() + MOST_SKEW;
  // A time in the future is ignored: the clock has been set back since the file was written.
  const isLater = (time = 0): boolean => newest !== undefined && time > newest.createdAt && time <= now;
  return stats.some((stat) => isLater(stat?.modifiedAt));
}
